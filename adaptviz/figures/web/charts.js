// The charts. They are laid out in percentages, so they fill any box while their text keeps its size.

// Draws a chart's series over the steps. Returns its node, and a function that moves the cursor.
function stepPlot(chart, stop, go) {
  const count = chart.series[0].values.length;
  const slot = 100 / count;
  const x = (step) => slot * (step + 0.5);
  const y = (value) => (100 * (chart.top - value)) / (chart.top - chart.bottom);
  const floor = clamp(y(0), 0, 100);
  const pc = (share) => `${+share.toFixed(3)}%`;
  const column = (from, to, kind) => svg("rect", { class: kind, x: pc(slot * from), width: pc(slot * (to - from)), height: "100%" });

  function marks({ values, style, color, dash }) {
    const points = values.flatMap((value, step) => (value === null ? [] : [[x(step), y(value)]]));
    if (style === "bar" || style === "tally") {
      const width = slot * (style === "bar" ? 0.68 : 0.28);
      return points.map(([at, end]) => {
        const [top, bottom] = [clamp(Math.min(end, floor), 0, 100), clamp(Math.max(end, floor), 0, 100)];
        return svg("rect", { class: style, x: pc(at - width / 2), width: pc(width), y: pc(top), height: pc(bottom - top), fill: color });
      });
    }
    const dots = points
      .filter(([, high]) => high >= -0.5 && high <= 100.5)
      .map(([cx, cy]) => svg("circle", { class: style, cx: pc(cx), cy: pc(cy), r: count > 40 ? 1.6 : 3, color }));
    // The pen lifts over a step that has no value.
    const strokes = values.map((value, step) => (value === null ? "" : `${(values[step - 1] ?? null) === null ? "M" : "L"}${x(step)},${y(value)}`));
    const line = svg(
      "svg",
      { y: "-2%", height: "104%", viewBox: "0 -2 100 104", preserveAspectRatio: "none" },
      svg("path", { class: style, d: strokes.join(""), stroke: color, "stroke-dasharray": dash }),
    );
    return { line: dash ? [line] : [line, dots], dash: [line], dot: dots }[style];
  }

  function pick(event) {
    const box = plot.getBoundingClientRect();
    go({ step: Math.floor(((event.clientX - box.left) / box.width) * count) });
  }

  const cursor = column(0, 1, "cursor");
  const every = [1, 2, 5, 10, 20, 50].find((gap) => count / gap <= (gap > 2 ? 8 : 12));
  const steps = Array.from({ length: count }, (_, step) => step).filter((step) => (step + 1) % every === 0);
  const levels = chart.top === 1.5 && !chart.bottom ? [0, 0.5, 1, 1.5] : [chart.bottom, (chart.bottom + chart.top) / 2, chart.top];
  const plot = svg(
    "svg",
    { role: "img", "aria-label": `${chart.title} (stops at step ${stop})`, onclick: pick },
    column(stop, count, "unused"),
    cursor,
    levels.map((level) => [
      svg("line", { class: "rule", x2: "100%", y1: pc(y(level)), y2: pc(y(level)) }),
      svg("text", { x: -5, y: pc(y(level)), dy: "0.35em", "text-anchor": "end" }, String(+level.toPrecision(2))),
    ]),
    steps.map((step) => svg("text", { x: pc(x(step)), y: "100%", dy: "1.25em" }, String(step + 1))),
    svg("text", { x: -2, y: "100%", dy: "1.35em", "text-anchor": "end" }, "step"),
    svg("line", { class: "stop", x1: pc(x(stop - 1)), x2: pc(x(stop - 1)), y2: "100%" }),
    svg("text", { class: "stop", x: pc(x(stop - 1)), dy: "-0.45em" }, "stop"),
    chart.series.flatMap(marks),
  );
  return { node: el("div", { class: "plot" }, plot), move: (step) => cursor.setAttribute("x", pc(slot * step)) };
}

const swatch = ({ style, color }) => el("i", { class: style, style: `color: ${color}` });

function reading(value) {
  if (value === null) return "–";
  if (!value || Math.abs(value) >= 0.01) return value.toFixed(2);
  return Math.abs(value) < 1e-4 ? value.toExponential(0) : value.toPrecision(1);
}

function lineChart(chart, stop, go) {
  const plot = stepPlot(chart, stop, go);
  const readings = chart.series.map(() => el("b"));
  const keys = chart.series.map((series, i) => el("span", {}, swatch(series), series.name, readings[i]));
  function show(step) {
    plot.move(step);
    chart.series.forEach((series, i) => write(readings[i], reading(series.values[step])));
  }
  return { nodes: [plot.node, el("p", { class: "legend" }, keys)], show };
}

// The leading answers over the steps, beside their bars at this step. Rivals are told apart by
// dashes, because answers are often colours, and an amber line named "cyan" misleads.
function answerChart(chart, stop, go) {
  const rows = chart.series
    .filter((series) => series.style === "line")
    .map((series, i) => {
      const own = chart.series[chart.series.indexOf(series) + 1];
      const look = i ? { color: "var(--muted)", dash: ["7 3", "2 3", "8 3 2 3"][(i - 1) % 3] } : {};
      const [thick, thin, number, small] = [el("i", { class: "thick" }), el("i", { class: "thin" }), el("b"), el("small", { title: "This step’s own guess" })];
      return { line: { ...series, ...look }, own: own?.style === "dot" ? own : null, thick, thin, number, small };
    });
  const series = [...rows.map((row) => row.line).reverse(), rows[0].own].filter(Boolean);
  const plot = stepPlot({ ...chart, series }, stop, go);
  const bars = rows.map(({ line, own, thick, thin, number, small }) =>
    el(
      "div",
      {},
      svg("svg", { "aria-hidden": true }, svg("line", { x2: 20, y1: 3, y2: 3, stroke: line.color, "stroke-dasharray": line.dash })),
      el("span", { class: "name", title: line.name }, line.name),
      el("span", { class: "number" }, number, own && small),
      el("span", { class: "track" }, thick, own && thin),
    ),
  );
  function show(step) {
    plot.move(step);
    for (const { line, own, thick, thin, number, small } of rows) {
      thick.style.width = `${100 * line.values[step]}%`;
      write(number, line.values[step] === null ? "–" : percent(line.values[step]));
      if (!own) continue;
      thin.style.width = `${100 * own.values[step]}%`;
      write(small, own.values[step] === null ? "–" : percent(own.values[step]));
    }
  }
  return { nodes: [el("div", { class: "beside" }, plot.node, el("div", { class: "bars" }, bars))], show };
}

// `choose(now)` gives the chart, its stop and its position's name, which change with the position and with new coins.
function chartPanel(first, choose, viewer) {
  const [body, formula] = [el("div", { class: "chart" }), el("p", { class: "formula" })];
  let drawn;
  const draw = whenNew((chart, stop, subject) => {
    drawn = (chart.name === "answers" ? answerChart : lineChart)(chart, stop, viewer.go);
    body.replaceChildren(subject ? el("p", { class: "subject" }, subject) : "", ...drawn.nodes);
  });
  function show(now) {
    const [chart, stop, subject] = choose(now);
    draw(chart, stop, subject);
    drawn.show(now.step);
    formula.replaceChildren(...withSubscripts(chart.formulas[now.step] ?? ""));
  }
  return { ...first, body, formula: first.formulas.length > 0 && formula, show };
}

const chartPanels = (side, viewer) =>
  side.charts.map((chart, i) =>
    chartPanel(chart, ({ outcome }) => [outcome.charts[i], outcome.chartStop ?? outcome.stop, outcome.subject], viewer),
  );
