// Training runs on one scrubber, whose places are updates.

import { card, enlarger } from "./card.js";
import { stepPlot, swatch } from "./charts.js";
import { clamp, el, svg, tint, whenNew, write } from "./dom.js";

// The last of the rising `updates` that has been reached, or else the first.
const recordAt = (updates, update) => Math.max(0, updates.findLastIndex((made) => made <= update));

const counted = (number) => number.toLocaleString("en");

const short = (value) => (value === null ? "–" : String(+value.toPrecision(3)));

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

// One pixel a cell, so that a hundred rows still change within a frame.
function stopsPanel(side) {
  const { groups, steps } = side;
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
      el("span", { class: "foot" }, "step"),
      el("div", { class: "ticks" }, side.axis.ticks.map(([step, label]) => el("span", { style: `left: ${(100 * (step - 0.5)) / steps}%` }, label))),
      el("span", { class: "foot" }, "mean"),
    ),
    el("p", { class: "legend" }, el("span", {}, "0%", el("i", { class: "scale", style: `background: linear-gradient(to right, ${scale})` }), "100% of the row"), readout),
  ];
  const caption = "The same examples at every update. Where rows differ, steps depend on the example.";
  return { name: "stops", title: "Where each group stops", caption, body, show: (update) => draw(recordAt(side.updates, update)) };
}

function gatePanel(side) {
  if (!side.series.length) return null;
  const title = side.series.some(({ style }) => style === "line") ? "The gate at each step" : "Accuracy at each step";
  const [holder, series] = [el("div", { class: "chart" }), side.series.map((one) => ({ ...one, color: one.color ?? side.color }))];
  const draw = whenNew((record) => {
    const chart = { title, top: 1, bottom: 0, levels: side.levels, series: series.map((one) => ({ ...one, values: one.records[record] })) };
    holder.replaceChildren(stepPlot(chart, side.axis, side.medianStop[record], () => {}).node);
  });
  const body = [holder, el("p", { class: "legend" }, series.map((one) => el("span", {}, swatch(one), one.name)))];
  return { name: "gates", title, caption: side.seriesCaption, body, show: (update) => draw(recordAt(side.updates, update)) };
}

function curvePanel({ title, caption, lines, bottom, top, levels }, updates, goToUpdate) {
  const [first, last] = [updates[0], updates.at(-1)];
  const x = (update) => (100 * (update - first)) / (last - first || 1);
  const y = (value) => (100 * (top - value)) / (top - bottom);
  // A stroke begins with a dot, so that a value between two gaps still shows.
  const path = (line) => line.y.map((value, i) => (value === null ? "" : (line.y[i - 1] ?? null) === null ? `M${x(line.x[i])},${y(value)}h0` : `L${x(line.x[i])},${y(value)}`)).join("");
  function pick(event) {
    const box = plot.getBoundingClientRect();
    goToUpdate(first + ((event.clientX - box.left) / box.width) * (last - first));
  }
  const [cursor, readings] = [svg("line", { class: "now", y2: "100%" }), lines.map(() => el("b"))];
  const plot = svg(
    "svg",
    { role: "img", "aria-label": `${title} over training`, onclick: pick },
    levels.map(([level, label]) => [
      svg("line", { class: "rule", x2: "100%", y1: `${y(level)}%`, y2: `${y(level)}%` }),
      svg("text", { x: -5, y: `${y(level)}%`, dy: "0.35em", "text-anchor": "end" }, label),
    ]),
    svg("text", { y: "100%", dy: "1.25em", "text-anchor": "start" }, counted(first)),
    svg("text", { x: "50%", y: "100%", dy: "1.25em" }, "update"),
    svg("text", { x: "100%", y: "100%", dy: "1.25em", "text-anchor": "end" }, counted(last)),
    cursor,
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, lines.map((line) => svg("path", { d: path(line), stroke: line.color }))),
  );
  const legend = lines.map((line, i) => el("span", {}, swatch(line), line.name, readings[i]));
  function show(update) {
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${x(update)}%`);
    lines.forEach((line, i) => write(readings[i], short(line.y[recordAt(line.x, update)])));
  }
  return { name: "curve", title, caption, body: [el("div", { class: "plot" }, plot), el("p", { class: "legend" }, legend)], show };
}

// Takes the step viewer's options, so that one script puts either into the app. Its `step` counts the scrubber's places.
export function mountTraining(root, { updates, sides, curves }, options = {}) {
  const last = updates.length - 1;
  let [place, timer] = [last, null];

  function show(wanted) {
    place = clamp(wanted, 0, last);
    const text = `Update ${counted(updates[place])} of ${counted(updates[last])}`;
    slider.value = place;
    slider.setAttribute("aria-valuetext", text);
    rail.style.setProperty("--done", place / Math.max(1, last));
    write(position, text);
    parts.forEach((part) => part.show(updates[place]));
  }

  function move(wanted) {
    show(wanted);
    options.onChange?.({ step: place + 1 });
  }

  function pause() {
    timer = clearInterval(timer);
    write(play, "▶ Play");
  }

  function go(wanted) {
    pause();
    move(wanted);
  }

  function toggle() {
    if (timer) return pause();
    if (place === last) move(0);
    write(play, "❚❚ Pause");
    timer = setInterval(() => (place + 1 >= last ? go : move)(place + 1), clamp(9000 / last, 40, 600));
  }

  function onKey(event) {
    const [by, path] = [{ ArrowLeft: -1, ArrowRight: 1 }[event.key], event.composedPath()];
    const ours = event.target === document.body || (path.includes(view) && !path.includes(slider));
    if (!by || !ours || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    go(place + by);
  }

  const slider = el("input", { type: "range", min: 0, max: last, "aria-label": "Update", oninput: () => go(Number(slider.value)) });
  const rail = el("div", { class: "rail" }, slider);
  const play = el("button", { type: "button", class: "play", onclick: toggle }, "▶ Play");
  const position = el("output", { class: "position", "aria-live": "off", style: `min-width: ${10 + 2 * counted(updates[last]).length}ch` });
  const scrubber = el("div", { class: "scrubber" }, play, rail, position);
  const { dialog, enlarge } = enlarger(scrubber);

  const headlines = sides.map(runHeadline);
  const panels = [stopsPanel, gatePanel].flatMap((make) => sides.map((side) => [make(side), side]));
  const cards = panels.map(([panel, side]) => panel && card(panel, side, { enlarge }));
  const overTime = curves.map((curve) => card(curvePanel(curve, updates, (update) => go(recordAt(updates, update))), { ...sides[0], name: "" }, { enlarge }));
  const parts = [...headlines, ...cards, ...overTime].filter(Boolean);
  const view = el(
    "div",
    { class: `adaptviz training ${sides.length > 1 ? "several" : "single"}`, style: `--method: ${sides.at(-1).color}; --sides: ${sides.length}` },
    el("div", { class: "row" }, headlines.map(({ node }) => node)),
    scrubber,
    el("div", { class: "panels" }, cards.map((one) => one?.node ?? el("div", { class: "absent" }))),
    el("div", { class: "curves" }, overTime.map(({ node }) => node)),
    dialog,
  );
  root.replaceChildren(view);
  show(options.state?.step ? options.state.step - 1 : last);
  document.addEventListener("keydown", onKey, true);
  return () => {
    pause();
    document.removeEventListener("keydown", onKey, true);
  };
}
