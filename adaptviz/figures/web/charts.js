// The charts. Each is built once; show(step) only moves what depends on the step.

function card(chart, ...body) {
  const formula = el("div", { class: "formula" });
  const node = el(
    "section",
    { class: `card ${chart.name}` },
    el("h3", {}, chart.title),
    el("p", { class: "caption" }, chart.caption),
    ...body,
    el("details", {}, el("summary", {}, "Formula"), formula),
  );
  return { node, explain: (step) => formula.replaceChildren(...withSubscripts(chart.formulas[step])) };
}

function answerBars(chart) {
  const rows = chart.series.flatMap((series, i) => {
    if (series.style !== "line") return [];
    const own = chart.series[i + 1]?.style === "dot" ? chart.series[i + 1] : null;
    const bar = (kind) => el("i", { class: kind });
    return [{ series, own, thick: bar("thick"), thin: own && bar("thin"), number: el("span", { class: "number" }) }];
  });
  const cells = rows.flatMap((row) => [
    el("span", { class: "name", title: row.series.name }, row.series.name),
    el("span", { class: "track" }, row.thick, row.thin),
    row.number,
  ]);
  const { node, explain } = card(chart, el("div", { class: "bars" }, cells));
  function show(step) {
    for (const { series, own, thick, thin, number } of rows) {
      thick.style.width = `${100 * series.values[step]}%`;
      if (own) thin.style.width = `${100 * own.values[step]}%`;
      number.replaceChildren(percent(series.values[step]), own ? el("small", {}, percent(own.values[step])) : "");
    }
    explain(step);
  }
  return { node, show };
}

function stepChart(chart, panel, go) {
  const count = chart.formulas.length;
  const [left, right, top, bottom] = [26, 296, 8, 112];
  const slot = (right - left) / count;
  const x = (step) => left + slot * (step + 0.5);
  const y = (value) => bottom - ((bottom - top) * value) / chart.top;
  const column = (from, to, kind) =>
    svg("rect", { class: kind, x: left + slot * from, width: slot * (to - from), y: top, height: bottom - top });

  function marks({ values, style, color }) {
    const points = values.flatMap((value, step) => (value === null ? [] : [[x(step), y(value)]]));
    if (style === "bar") {
      return points.map(([at, high]) =>
        svg("rect", { x: at - slot * 0.34, width: slot * 0.68, y: high, height: bottom - high, fill: color }),
      );
    }
    const dots = points.map(([cx, cy]) => svg("circle", { cx, cy, r: style === "dot" ? 2.8 : 2, fill: color }));
    const line = svg("polyline", { class: style, points: points.join(" "), stroke: color });
    return { line: [line, ...dots], dash: [line], dot: dots }[style];
  }

  const cursor = column(0, 1, "cursor");
  const ticks = chart.top === 1.5 ? [0, 0.5, 1, 1.5] : [0, chart.top / 2, chart.top];
  const every = Math.ceil(count / 12);
  const inner = { y: top - 3, height: bottom - top + 7, width: 300 };
  const marksLayer = svg(
    "svg",
    { ...inner, viewBox: `0 ${inner.y} 300 ${inner.height}` },
    chart.series.flatMap(marks),
  );
  const pick = (event) => {
    const box = plot.getBoundingClientRect();
    go(Math.floor((((event.clientX - box.left) / box.width) * 300 - left) / slot));
  };
  const plot = svg(
    "svg",
    { class: "plot", viewBox: "0 0 300 130", role: "img", "aria-label": chart.title, onclick: pick },
    column(panel.stop, count, "unused"),
    cursor,
    ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 4, y: y(tick) + 3, "text-anchor": "end" }, String(+tick.toFixed(2))),
    ]),
    chart.formulas.map((_, step) =>
      (step + 1) % every
        ? null
        : svg("text", { x: x(step), y: 126, class: step + 1 === panel.stop ? "stop" : null }, String(step + 1)),
    ),
    marksLayer,
  );
  const readouts = chart.series.map(() => el("b"));
  const legend = el(
    "p",
    { class: "legend" },
    chart.series.map((series, i) =>
      el("span", {}, el("i", { class: series.style, style: `color: ${series.color}` }), series.name, readouts[i]),
    ),
  );
  const flips = chart.name === "prior" && panel.draws && coinFlips(panel, marksLayer, x, y, slot, go);
  const { node, explain } = card(chart, plot, legend, flips);
  function show(step) {
    cursor.setAttribute("x", left + slot * step);
    chart.series.forEach((series, i) => (readouts[i].textContent = series.values[step]?.toFixed(2) ?? "–"));
    explain(step);
  }
  return { node, show };
}

// Reveals further PonderNet draws as a histogram over p.
function coinFlips(panel, layer, x, y, slot, go) {
  const counts = panel.guesses.map(() => 0);
  const bars = counts.map((_, step) => svg("rect", { class: "draws", x: x(step) - slot * 0.16, width: slot * 0.32 }));
  const status = el("span", { class: "caption", role: "status" });
  let done = 0;
  layer.append(...bars);

  function flip(times) {
    let stop;
    for (let i = 0; i < times && done < panel.draws.length; i++) counts[(stop = panel.draws[done++] - 1)]++;
    bars.forEach((bar, step) => {
      const high = y(counts[step] / done);
      fill(bar, { y: high, height: y(0) - high }, []);
    });
    const mean = counts.reduce((sum, n, step) => sum + n * (step + 1), 0) / done;
    status.textContent = `${done} flips, mean ${mean.toFixed(2)} steps.`;
    for (const button of buttons) button.disabled = done === panel.draws.length;
    return stop;
  }

  function once() {
    const stop = flip(1);
    status.textContent = `Stopped at step ${stop + 1} and said “${panel.guesses[stop]}”.`;
    go(stop);
  }

  function thousand(left = 1000) {
    flip(20);
    if (left > 20) requestAnimationFrame(() => thousand(left - 20));
  }

  const buttons = [
    el("button", { type: "button", onclick: once }, "Flip again"),
    el("button", { type: "button", onclick: () => thousand() }, "Flip 1,000 times"),
  ];
  return el("p", { class: "flips" }, buttons, status);
}
