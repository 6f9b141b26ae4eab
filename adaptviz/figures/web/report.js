// The offline page of a comparison or of training runs. report.py writes its words, and this draws the rest.

import { clamp, el, inflate } from "./dom.js";
import { mountHeatmap } from "./heatmap.js";
import { keys, plot } from "./plot.js";
import { mountTraining } from "./training.js";
import { mountViewer } from "./viewer.js";

/** @param {import("./types.js").Chart} chart */
const frontier = (chart) =>
  el("div", { class: "adaptviz" }, el("h2", {}, chart.title), plot(chart).node, el("p", { class: "legend" }, keys(chart)), el("p", { class: "caption" }, chart.caption));

// The examples that the page holds of a cell, or of a whole row, and how many it stands for.
function contents({ heatmap, cells }, { place, at, row, stop }) {
  const stops = stop === null ? heatmap.columns.map(([first]) => first) : [stop];
  const found = stops.map((first) => cells[`${place} ${at} ${heatmap.rows.indexOf(row)} ${first}`]).filter(Boolean);
  const held = found.flatMap(({ examples }) => (stop === null ? examples.slice(0, 1) : examples));
  const { model } = heatmap.panels.find((panel) => panel.place === place && panel.at === "steps");
  const [, last] = heatmap.columns.find(([first]) => first === stop) ?? [];
  const when = stop === null ? "" : `, ${at === "steps" ? "stopping" : "settling"} at ${last > stop ? `steps ${stop} to ${last}` : `step ${stop}`}`;
  const count = found.reduce((sum, cell) => sum + cell.count, 0);
  return { held, title: `${model} on “${row}”${when}: ${held.length} of ${count.toLocaleString("en")}` };
}

function exampleDialog(data) {
  const dialog = el("dialog", { class: "examples", "aria-label": "Examples in this cell", onclick: (event) => event.target === dialog && dialog.close() });
  let [examples, unmount] = [null, null];
  dialog.addEventListener("close", () => unmount?.());

  async function open(cell, table) {
    examples ??= await inflate(data.examples);
    const { held, title } = contents(data, cell);
    const holder = el("div");
    function show(chosen) {
      const [number, position] = held[chosen];
      const { view } = examples[number];
      buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
      unmount?.();
      unmount = view && mountViewer(holder, view, { showQuestion: true, state: { position: position + 1 || null } });
      if (!view) holder.replaceChildren(el("p", { class: "aside" }, "The page does not hold this example’s steps."));
    }
    const buttons = held.map(([number], i) =>
      el("button", { type: "button", onclick: () => show(i) }, examples[number].text, el("small", {}, examples[number].outcome)),
    );
    const close = el("button", { type: "button", onclick: () => dialog.close() }, "Close");
    dialog.replaceChildren(el("div", {}, el("header", {}, el("h2", {}, title), close), el("nav", { "aria-label": "Examples" }, buttons), holder));
    dialog.showModal();
    show(0);
    // A notebook's frame is as tall as the page, so its middle may be out of sight.
    const near = table.querySelector(".current").getBoundingClientRect().top - 150;
    if (window !== top) dialog.style.marginTop = `${clamp(near, 0, Math.max(0, innerHeight - dialog.offsetHeight))}px`;
    buttons[0].focus();
  }
  return { dialog, open };
}

export function mountReport(root, data) {
  const { dialog, open } = exampleDialog(data);
  root.classList.toggle("framed", window !== top);
  root.append(dialog);
  mountHeatmap(root.querySelector("#heatmap"), data.heatmap, open);
  if (data.frontier) root.querySelector("#frontier").append(frontier(data.frontier));
  if (data.training) mountTraining(root.querySelector("#training"), data.training);
}
