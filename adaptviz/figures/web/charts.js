// The charts. They are laid out in percentages, so they fill any box while their text keeps its size.

import { clamp, el, percent, svg, withSubscripts, write } from "./dom.js";

// Draws a chart's series along `axis`. Returns its node, and a function that moves the cursor.
export function stepPlot(chart, axis, stop, go) {
  const count = axis.places.length;
  const along = (value) => (100 * (value - axis.edges[0])) / (axis.edges[count] - axis.edges[0]);
  const [places, edges] = [axis.places.map(along), axis.edges.map(along)];
  const y = (value) => (100 * (chart.top - value)) / (chart.top - chart.bottom);
  const floor = clamp(y(0), 0, 100);
  const pc = (share) => `${+share.toFixed(3)}%`;

  function marks({ values, style, color, dash }) {
    const points = values.flatMap((value, step) => (value === null ? [] : [[places[step], y(value), step]]));
    if (style === "bar" || style === "tally") {
      return points.map(([at, end, step]) => {
        const width = 2 * Math.min(at - edges[step], edges[step + 1] - at) * (style === "bar" ? 0.68 : 0.28);
        const [top, bottom] = [clamp(Math.min(end, floor), 0, 100), clamp(Math.max(end, floor), 0, 100)];
        return svg("rect", { class: style, x: pc(at - width / 2), width: pc(width), y: pc(top), height: pc(bottom - top), fill: color });
      });
    }
    const dots = points
      .filter(([, high]) => high >= -0.5 && high <= 100.5)
      .map(([cx, cy]) => svg("circle", { class: style, cx: pc(cx), cy: pc(cy), r: count > 24 ? 1.6 : 3, color }));
    const above = points
      .filter(([, high]) => high < -0.5)
      .map(([at]) => svg("svg", { class: "above", x: pc(at) }, svg("path", { d: "M-3.5,3L0,-3L3.5,3Z", color })));
    // The pen lifts over a step that has no value.
    const strokes = values.map((value, step) => (value === null ? "" : `${(values[step - 1] ?? null) === null ? "M" : "L"}${places[step]},${y(value)}`));
    const line = svg(
      "svg",
      { y: "-2%", height: "104%", viewBox: "0 -2 100 104", preserveAspectRatio: "none" },
      svg("path", { class: style, d: strokes.join(""), stroke: color, "stroke-dasharray": dash }),
    );
    return [above, { line: dash ? [line] : [line, ...dots], dash: [line], dot: dots }[style]].flat();
  }

  function pick(event) {
    const box = plot.getBoundingClientRect();
    go({ step: edges.findLastIndex((edge) => edge <= (100 * (event.clientX - box.left)) / box.width) });
  }

  // Outside the drawing, so that moving it leaves the drawing as it is.
  const cursor = el("i");
  const move = (step) => (cursor.style.transform = `translateX(${pc(edges[step])}) scaleX(${(edges[step + 1] - edges[step]) / 100})`);
  const plot = svg(
    "svg",
    { role: "img", "aria-label": `${chart.title} (stops at step ${stop})`, onclick: pick },
    svg("rect", { class: "unused", x: pc(edges[stop]), width: pc(100 - edges[stop]), height: "100%" }),
    chart.levels.map(([level, label]) => [
      svg("line", { class: "rule", x2: "100%", y1: pc(y(level)), y2: pc(y(level)) }),
      svg("text", { x: -5, y: pc(y(level)), dy: "0.35em", "text-anchor": "end" }, label),
    ]),
    axis.ticks.map(([value, label]) => {
      const anchor = along(value) < 4 && label.length > 2 ? "start" : null; // clear of the axis' title
      return svg("text", { class: "tick", x: pc(along(value)), y: "100%", dy: "1.35em", "text-anchor": anchor }, label);
    }),
    svg("text", { x: -4, y: "100%", dy: "1.35em", "text-anchor": "end" }, axis.title.toLowerCase()),
    svg("line", { class: "stop", x1: pc(places[stop - 1]), x2: pc(places[stop - 1]), y2: "100%" }),
    svg("text", { class: "stop", x: pc(places[stop - 1]), dy: "-0.45em" }, "stop"),
    chart.series.flatMap(marks),
  );
  return { node: el("div", { class: "plot" }, el("div", { class: "cursor" }, cursor), plot), move };
}

export const swatch = ({ style, color }) => el("i", { class: style, style: `color: ${color}` });

function reading(value) {
  if (value === null) return "–";
  if (value > 0.995 && value < 1) return ">0.99"; // 1.00 would look like a threshold reached
  if (!value || Math.abs(value) >= 0.01) return value.toFixed(2);
  return Math.abs(value) < 1e-4 ? value.toExponential(0) : value.toPrecision(1);
}

function lineChart(chart, axis, stop, go) {
  const plot = stepPlot(chart, axis, stop, go);
  const readings = chart.series.map(() => el("b"));
  const keys = chart.series.map((series, i) => el("span", {}, swatch(series), series.name, readings[i]));
  const overflows = chart.series.some(({ values }) => values.some((value) => value > 1.005 * chart.top));
  function show(step) {
    plot.move(step);
    chart.series.forEach((series, i) => write(readings[i], reading(series.values[step])));
  }
  return { nodes: [plot.node, el("p", { class: "legend" }, keys, overflows && el("span", { class: "caption" }, "▴ off the chart"))], show };
}

// The leading answers over the steps, beside their bars at this step. Rivals are told apart by
// dashes, because answers are often colours, and an amber line named "cyan" misleads.
function answerChart(chart, axis, stop, go) {
  const rows = chart.series
    .filter((series) => series.style === "line")
    .map((series, i) => {
      const own = chart.series[chart.series.indexOf(series) + 1];
      const look = i ? { color: "var(--muted)", dash: ["7 3", "2 3", "8 3 2 3"][(i - 1) % 3] } : {};
      const [thick, thin, number, small] = [el("i", { class: "thick" }), el("i", { class: "thin" }), el("b"), el("small", { title: "This step’s own guess" })];
      return { line: { ...series, ...look }, own: own?.style === "dot" ? own : null, thick, thin, number, small };
    });
  const series = [...rows.map((row) => row.line).reverse(), rows[0].own].filter(Boolean);
  const plot = stepPlot({ ...chart, series }, axis, stop, go);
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
      thick.style.scale = `${line.values[step] ?? 0} 1`;
      write(number, line.values[step] === null ? "–" : percent(line.values[step]));
      if (!own) continue;
      thin.style.scale = `${own.values[step] ?? 0} 1`;
      write(small, own.values[step] === null ? "–" : percent(own.values[step]));
    }
  }
  return { nodes: [el("div", { class: "beside" }, plot.node, el("div", { class: "bars" }, bars))], show };
}

// `choose(now)` gives the chart, its stop and its position's name, which change with the position and with new coins.
export function chartPanel(first, choose, viewer) {
  const [body, formula] = [el("div", { class: "chart" }), el("p", { class: "formula" })];
  let drawn;
  function draw(chart, axis, stop, subject) {
    drawn = { chart, axis, ...(chart.name === "answers" ? answerChart : lineChart)(chart, axis, stop, viewer.go) };
    body.replaceChildren(subject ? el("p", { class: "subject" }, subject) : "", ...drawn.nodes);
  }
  function show(now) {
    const [chart, stop, subject] = choose(now);
    if (chart !== drawn?.chart || now.axis !== drawn.axis) draw(chart, now.axis, stop, subject);
    drawn.show(now.step);
    formula.replaceChildren(...withSubscripts(chart.formulas[now.step] ?? ""));
  }
  return { ...first, body, formula: first.formulas.length > 0 && formula, show };
}

export const chartPanels = (side, viewer) =>
  side.charts.map((chart, i) =>
    chartPanel(chart, ({ outcome }) => [outcome.charts[i], outcome.chartStop ?? outcome.stop, outcome.subject], viewer),
  );
