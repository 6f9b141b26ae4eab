// Training runs on one scrubber, whose places are updates.

import { card, enlarger } from "./card.js";
import { clamp, el, tint, whenNew, write } from "./dom.js";
import { keys, plot } from "./plot.js";
import { scrubber } from "./scrubber.js";

/** @import { Chart, Options, Run } from "./types.js" */

// The last of the rising `updates` that has been reached, or else the first.
const recordAt = (updates, update) => Math.max(0, updates.findLastIndex((made) => made <= update));

const counted = (number) => number.toLocaleString("en");

const short = (value) => (value === null ? "–" : String(+value.toPrecision(3)));

/** @param {Run} side */
function runHeadline(side) {
  const [steps, rest] = [el("b", { class: "answer" }), el("span")];
  const node = el(
    "div",
    { style: `--method: ${side.color}` },
    el("p", { class: "verdict" }, el("span", { class: "title" }, side.name), steps, rest),
    el("p", { class: "caption" }, [side.about, ...side.notes].join(" ")),
  );
  function show(update) {
    const record = recordAt(side.updates, update);
    const accuracy = side.accuracy[record];
    const when = side.updates[record] === update ? "" : `, at update ${counted(side.updates[record])}`;
    write(steps, side.meanSteps[record].toFixed(2));
    write(rest, `mean steps${accuracy === null ? "" : `, ${(100 * accuracy).toFixed(1)}% right`}${when}`);
  }
  return { node, show };
}

/** One pixel a cell, so that a hundred rows still change within a frame. @param {Run} side */
function stopsPanel(side) {
  const { groups, sizes, gates } = side;
  const steps = gates.x.places.length;
  const canvas = el("canvas", { width: steps, height: groups.length, role: "img", "aria-label": `Where each group stops, for ${side.name}`, onpointermove: point, onpointerleave: () => write(readout, "") });
  const [pen, means, readout] = [canvas.getContext("2d"), groups.map(() => el("span")), el("span", { class: "readout" })];
  let shares;

  function point(event) {
    const row = clamp(Math.floor((event.offsetY / canvas.clientHeight) * groups.length), 0, groups.length - 1);
    const step = clamp(Math.floor((event.offsetX / canvas.clientWidth) * steps), 0, steps - 1);
    write(readout, `${groups[row]}: ${Math.round(shares[row][step] / 10)}% stop at step ${step + 1}`);
  }

  const draw = whenNew((record) => {
    shares = side.stops[record];
    pen.clearRect(0, 0, steps, groups.length);
    pen.fillStyle = side.color;
    shares.forEach((row, y) => row.forEach((share, x) => share && ((pen.globalAlpha = Math.sqrt(share / 1000)), pen.fillRect(x, y, 1, 1))));
    means.forEach((mean, row) => write(mean, side.groupMeans[record][row].toFixed(1)));
    write(readout, "");
  });
  const scale = [0, 0.25, 0.5, 0.75, 1].map((root) => `${tint(side.color, root)} ${100 * root ** 2}%`);
  const body = [
    el(
      "div",
      { class: "stops-grid", style: `--rows: ${groups.length}` },
      el("div", { class: "names" }, groups.map((group) => el("span", { title: group }, group))),
      el("div", {}, canvas),
      el("div", { class: "means" }, means),
      el("div", { class: "sizes" }, sizes.map((size) => el("span", {}, counted(size)))),
      el("span", { class: "foot" }, "step"),
      el("div", { class: "ticks" }, gates.x.ticks.map(([step, label]) => el("span", { style: `left: ${(100 * (step - 0.5)) / steps}%` }, label))),
      el("span", { class: "foot" }, "mean"),
      el("span", { class: "foot" }, "n"),
    ),
    el("p", { class: "legend" }, el("span", {}, "0%", el("i", { class: "scale", style: `background: linear-gradient(to right, ${scale})` }), "100% of the row"), readout),
  ];
  const caption = "The same examples at every update. Where rows differ, steps depend on the example.";
  return { name: "stops", title: "Where each group stops", caption, body, show: (update) => draw(recordAt(side.updates, update)) };
}

/** @param {Run} side */
function gatePanel({ gates, series, updates, medianStop }) {
  if (!series.length) return null;
  const holder = el("div", { class: "chart" });
  const draw = whenNew((record) => {
    const chart = { ...gates, series: gates.series.map((one, i) => ({ ...one, values: series[record][i] })) };
    holder.replaceChildren(plot(chart, { stop: medianStop[record] }).node);
  });
  return { ...gates, body: [holder, el("p", { class: "legend" }, keys(gates))], show: (update) => draw(recordAt(updates, update)) };
}

/** @param {Chart} chart */
function curvePanel(chart, onPick) {
  const [drawing, readings] = [plot({ ...chart, title: `${chart.title} over training` }, { onPick }), chart.series.map(() => el("b"))];
  function show(update) {
    drawing.moveTo(update);
    chart.series.forEach((line, i) => write(readings[i], short(line.values[recordAt(line.x, update)])));
  }
  return { ...chart, body: [drawing.node, el("p", { class: "legend" }, keys(chart, readings))], show };
}

/**
 * Takes the step viewer's options, so that one script puts either into the app. Its `step` counts the scrubber's places.
 * @param {{ updates: number[], sides: Run[], curves: Chart[] }} data
 * @param {Options} [options]
 */
export function mountTraining(root, data, options = {}) {
  const { updates, sides, curves } = data;

  function show(place) {
    slider.show(place);
    parts.forEach((part) => part.show(updates[place]));
  }

  const slider = scrubber({
    label: "Update",
    count: updates.length,
    describe: (place) => `Update ${counted(updates[place])} of ${counted(updates.at(-1))}`,
    onMove(place) {
      show(place);
      // At the end it keeps no place, and so stays at the end of a run that is still being written.
      options.onChange?.({ step: place + 1 < updates.length ? place + 1 : null });
    },
  });
  const { dialog, enlarge } = enlarger(slider.node);
  const headlines = sides.map(runHeadline);
  const framed = (panel, side) => panel && card(panel, side, { enlarge });
  const cards = [stopsPanel, gatePanel].flatMap((make) => sides.map((side) => framed(make(side), side)));
  const overTime = curves.map((curve) => card(curvePanel(curve, (update) => slider.go(recordAt(updates, update))), { ...sides[0], name: "" }, { enlarge }));
  const parts = [...headlines, ...cards, ...overTime].filter(Boolean);
  const view = el(
    "div",
    { class: `adaptviz training ${sides.length > 1 ? "several" : "single"}`, style: `--method: ${sides.at(-1).color}; --sides: ${sides.length}` },
    el("div", { class: "row" }, headlines.map(({ node }) => node)),
    slider.node,
    el("div", { class: "panels" }, cards.map((one) => one?.node ?? el("div", { class: "absent" }))),
    el("div", { class: "curves" }, overTime.map(({ node }) => node)),
    dialog,
  );
  root.replaceChildren(view);
  show(clamp((options.state?.step || Infinity) - 1, 0, updates.length - 1));
  return slider.listen(view, options.arrowsFree);
}
