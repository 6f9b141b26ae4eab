// What stands above the panels: the answer with its doubts, and a frame for every step.

import { el, whenNew, write } from "./dom.js";

export function verdict(side) {
  const [answer, detail] = [el("strong", { class: "answer" }), el("span", { class: "detail" })];
  const doubted = side.warnings.length > 0;
  const node = el(
    "div",
    { class: doubted ? "headline doubted" : "headline", style: `--method: ${side.color}` },
    el(
      "p",
      { class: "verdict" },
      side.title && el("span", { class: "title" }, side.title),
      answer,
      doubted && el("strong", { class: "doubt" }, "⚠ In doubt"),
      detail,
      el("span", { class: "model" }, el("b", {}, side.model), ` · ${side.rule}`, side.ruleMeaning && el("span", { class: "meaning" }, `: ${side.ruleMeaning}`)),
    ),
    side.warnings.map((text) => el("p", { class: "warning", role: "alert" }, text)),
    side.notes.map((text) => el("p", { class: "note" }, text)),
  );
  function show({ outcome }) {
    write(answer, outcome.answer);
    write(detail, outcome.detail);
    answer.classList.toggle("long", outcome.answer.length > 24);
  }
  return { node, show };
}

export function filmStrip(side, viewer) {
  if (side.positions) return { node: el("div"), show() {} };
  const frames = side.guesses.map((guess, step) => {
    const canvas = side.light && side.guesses.length <= 32 && side.painter?.canvas(150, `Step ${step + 1}`);
    if (canvas) side.painter.ready.then(() => side.painter.attention(canvas, step));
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
