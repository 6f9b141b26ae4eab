// The panels that chart a trace's steps.

import { el, percent, withSubscripts, write } from "./dom.js";
import { keys, plot, swatch } from "./plot.js";

/** @import { Chart, Side } from "./types.js" */

function reading(value) {
  if (value === null) return "–";
  if (value > 0.995 && value < 1) return ">0.99"; // 1.00 would look like a threshold reached
  if (Math.abs(value) < 1e-12) return "0.00"; // never "-0"
  if (Math.abs(value) >= 0.01) return value.toFixed(2);
  return Math.abs(value) < 1e-4 ? value.toExponential(0) : value.toPrecision(1);
}

/** @param {Chart} chart */
function lineChart(chart, options) {
  const drawing = plot(chart, options);
  const readings = chart.series.map(() => el("b"));
  const overflows = chart.series.some(({ values }) => values.some((value) => value > 1.005 * chart.y.range[1]));
  function show(step) {
    drawing.moveToStep(step);
    chart.series.forEach((series, i) => write(readings[i], reading(series.values[step])));
  }
  const legend = el("p", { class: "legend" }, keys(chart, readings), overflows && el("span", { class: "caption" }, "▴ off the chart"));
  return { nodes: [drawing.node, legend], show };
}

/** The leading answers over the steps, beside their bars at this step. @param {Chart} chart */
function answerChart(chart, options) {
  const rows = chart.series
    .filter((series) => series.style !== "dot")
    .map((line) => {
      const own = chart.series[chart.series.indexOf(line) + 1];
      const [thick, thin, number, small] = [el("i", { class: "thick" }), el("i", { class: "thin" }), el("b"), el("small", { title: "This step’s own guess" })];
      return { line, own: own?.style === "dot" ? own : null, thick, thin, number, small };
    });
  const drawing = plot({ ...chart, series: [...rows.map((row) => row.line).reverse(), rows[0].own].filter(Boolean) }, options);
  const bars = rows.map(({ line, own, thick, thin, number, small }) =>
    el(
      "div",
      {},
      swatch(line),
      el("span", { class: "name", title: line.name }, line.name),
      el("span", { class: "number" }, number, own && small),
      el("span", { class: "track" }, thick, own && thin),
    ),
  );
  function show(step) {
    drawing.moveToStep(step);
    for (const { line, own, thick, thin, number, small } of rows) {
      thick.style.scale = `${line.values[step] ?? 0} 1`;
      write(number, line.values[step] === null ? "–" : percent(line.values[step]));
      if (!own) continue;
      thin.style.scale = `${own.values[step] ?? 0} 1`;
      write(small, own.values[step] === null ? "–" : percent(own.values[step]));
    }
  }
  return { nodes: [el("div", { class: "beside" }, drawing.node, el("div", { class: "bars" }, bars))], show };
}

// `choose(now)` gives the chart, its stop and its position's name, which change with the position and with new coins.
export function chartPanel(first, choose, viewer) {
  const [body, formula] = [el("div", { class: "chart" }), el("p", { class: "formula" })];
  const onPick = (_, step) => viewer.go({ step });
  let drawn;
  function draw(chart, axis, stop, subject) {
    drawn = { chart, axis, ...(chart.name === "answers" ? answerChart : lineChart)(chart, { axis, stop, onPick }) };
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

/** @param {Side} side */
export const chartPanels = (side, viewer) =>
  side.charts.map((chart, i) =>
    chartPanel(chart, ({ outcome }) => [outcome.charts[i], outcome.chartStop ?? outcome.stop, outcome.subject], viewer),
  );
