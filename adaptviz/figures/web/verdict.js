// What stands above the panels: the answer with its doubts, and a frame for every step.

import { el, whenNew } from "./dom.js";

/** @import { Ending, Side } from "./types.js" */

// A doubt takes the headline's place, and the answer stands after it as a guess. Doubts go with the stop.
/** @param {Side} side */
export function verdict(side) {
  const node = el("div", { style: `--method: ${side.color}` });
  const model = el("span", { class: "model" }, el("b", {}, side.model), ` · ${side.rule}`, side.ruleMeaning && el("span", { class: "meaning" }, `: ${side.ruleMeaning}`));
  const draw = whenNew((_, /** @type {Ending} */ { answer, detail, warnings, notes, lead }) => {
    const doubted = warnings.length > 0;
    const said = el("strong", { class: answer.length > 24 ? "answer long" : "answer" }, answer);
    node.className = doubted ? "headline doubted" : "headline";
    node.replaceChildren(
      el(
        "p",
        { class: "verdict" },
        side.title && el("span", { class: "title" }, side.title),
        doubted ? [el("strong", { class: "doubt" }, "⚠ In doubt"), el("span", {}, lead, " ", said)] : said,
        el("span", { class: "detail" }, detail),
        model,
      ),
      ...warnings.map((text) => el("p", { class: "warning", role: "alert" }, text)),
      ...[...side.differences, ...notes].map((text) => el("p", { class: "note" }, text)),
    );
  });
  return { node, show: ({ outcome }) => draw(outcome.stop, outcome) };
}

// The answer is on screen before the small pictures are drawn.
const afterPaint = (run) => requestAnimationFrame(() => setTimeout(run));

/** @param {Side} side */
export function filmStrip(side, viewer) {
  if (side.positions) return { node: el("div"), show() {} };
  const frames = side.guesses.map((guess, step) => {
    const canvas = side.light && side.guesses.length <= 32 && side.painter?.canvas(150, `Step ${step + 1}`);
    if (canvas) side.painter.ready.then(() => afterPaint(() => canvas.isConnected && side.painter.attention(canvas, step)));
    return el(
      "button",
      { type: "button", class: "frame", title: `Step ${step + 1}: ${guess}`, tabindex: -1, onclick: () => viewer.go({ step }) },
      canvas,
      el("span", {}, el("b", {}, `${step + 1}: `), guess),
    );
  });
  const node = el("div", { class: "strip", tabindex: 0, role: "group", "aria-label": `The steps of ${side.name}`, style: `--method: ${side.color}` }, frames);
  const reveal = whenNew((frame) =>
    requestAnimationFrame(() => {
      const before = frame.offsetLeft - node.scrollLeft;
      if (before < 0 || before + frame.offsetWidth > node.clientWidth) node.scrollLeft = frame.offsetLeft - node.clientWidth / 2;
    }),
  );
  function show({ step, outcome }) {
    reveal(frames[step]);
    frames.forEach((frame, i) => {
      frame.classList.toggle("current", i === step);
      frame.classList.toggle("stop", i + 1 === outcome.stop);
      frame.classList.toggle("saved", i >= outcome.stop);
    });
  }
  return { node, show };
}
