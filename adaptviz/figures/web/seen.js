// What the model was given, lit by its attention or coloured by attribution.

import { el, fill, largest, percent, signed, tint, write } from "./dom.js";
import { swatch } from "./plot.js";
import { regionPicker } from "./region.js";

/** @import { Side } from "./types.js" */

// `look(step)` gives each word's background and its tooltip.
function wordRow(words, look) {
  const spans = words.map((word) => el("span", {}, word));
  function show(step) {
    look(step).forEach(([background, title], i) => Object.assign(spans[i], { title }).style.setProperty("background", background));
  }
  return { node: el("p", { class: "words", tabindex: words.length > 40 ? 0 : null }, spans), show };
}

// A canvas that names what the pointer is over.
function pointable(painter, label, paint, describe, onPick) {
  const canvas = painter.canvas(480, label);
  const tip = el("div", { class: "tip", hidden: "" });
  let [step, under, sized] = [0, { object: -1, cell: null }, false];
  function show(next = step) {
    step = next;
    if (sized && painter.isReady()) paint(canvas, step, under.object);
    const text = under.object >= 0 || under.cell ? describe(step, under) : "";
    tip.hidden = !text;
    tip.textContent = text;
  }
  function point(event) {
    under = event.type === "pointerleave" ? { object: -1 } : painter.at(event);
    canvas.style.cursor = onPick && under.object >= 0 ? "pointer" : "";
    show();
  }
  const onclick = (event) => painter.at(event).object >= 0 && onPick?.(painter.at(event).object);
  fill(canvas, { onpointermove: point, onpointerleave: point, onclick }, []);
  if (!painter.isReady()) painter.ready.then(() => show());
  const node = el("div", { class: "picture", style: `--aspect: ${canvas.width / canvas.height}` }, canvas, tip);
  // As many pixels as the screen shows: sharp when enlarged, and no more work than that when small.
  new ResizeObserver(() => {
    const size = painter.sized(node.clientWidth * devicePixelRatio);
    if (!size.width || (sized && size.width === canvas.width)) return;
    sized = true;
    Object.assign(canvas, size);
    show();
  }).observe(node);
  return { node, show };
}

/** @param {Side} side */
export function objectPanel(side, { onPick }) {
  if (!side.listed) return null;
  const weights = side.objects.map(() => el("b"));
  const chips = side.objects.map(({ name, confidence }, i) =>
    el(
      onPick ? "button" : "span",
      { class: "chip", title: `Seen with ${percent(confidence)} confidence`, ...(onPick && { onclick: () => onPick(i) }) },
      confidence < 0.8 ? `${name} (unsure)` : name,
      weights[i],
    ),
  );
  function show({ step }) {
    if (!side.attention || Array.isArray(side.attention[0][0])) return;
    chips.forEach((chip, i) => {
      write(weights[i], percent(side.attention[step][i]));
      chip.style.background = tint(side.color, 0.45 * side.light[step][i]);
    });
  }
  const counted = chips.length === 1 ? "1 object" : `${chips.length} objects`;
  const heading = el("span", { class: "caption" }, side.light ? `${counted}, with this step’s attention:` : `${counted}:`);
  const gone = side.removed.map(({ name }) => el("span", { class: "removed" }, el("s", {}, name), " removed"));
  return { ...side.listed, name: "listed", body: el("p", { class: "objects" }, heading, chips, gone), show };
}

function gather(heading, parts) {
  const present = parts.filter(Boolean);
  return { ...heading, body: present.map((part) => part.node), show: ({ step }) => present.forEach((part) => part.show?.(step)) };
}

/** @param {Side} side */
export function seenPanel(side, { onPick, onCover }) {
  if (!side.seen) return null;
  const { painter } = side;
  function describe(step, { object, cell }) {
    if (cell) return `Row ${cell[0] + 1}, column ${cell[1] + 1}: ${(100 * side.attention[step][cell[0]][cell[1]]).toFixed(2)}% of the attention`;
    const weight = side.attention ? `: ${percent(side.attention[step][object])} of the attention` : "";
    const match = side.matches ? `, matches ${percent(side.matches[step][object])}` : "";
    return side.objects[object].name + weight + match;
  }
  function shades(step) {
    const weights = side.wordAttention?.[step] ?? [];
    const most = largest(weights);
    return weights.map((weight) => [tint(side.color, (0.6 * weight) / most), percent(weight)]);
  }
  const picture = painter && pointable(painter, side.seen.title, painter.attention, describe, onPick);
  const picksObject = (event) => onPick && painter.at(event).object >= 0;
  return gather(side.seen, [
    side.words.length && wordRow(side.words, shades),
    picture,
    picture && onCover && { node: regionPicker(picture.node, side.picture.size, onCover, picksObject) },
  ]);
}

/** @param {Side} side */
export function creditPanel(side) {
  if (!side.credit) return null;
  const { heading, poles, colors, checks, words, objects, attributes, maps } = side.credit;
  function shades(step) {
    const most = largest(words[step]);
    return words[step].map((value) => [tint(colors[Number(value > 0)], (0.6 * Math.abs(value)) / most), signed(value)]);
  }
  function describe(step, { object }) {
    if (object < 0) return "";
    if (!objects) return side.objects[object].name;
    const parts = Object.entries(attributes).map(([name, values]) => `${name} ${signed(values[step][object])}`);
    return `${side.objects[object].name}: ${signed(objects[step][object])}\n${parts.join(", ")}`;
  }
  const key = (pole) => el("span", {}, swatch({ style: "bar", color: colors[pole] }), `for ${poles[pole]}`);
  const check = el("span", { class: "check" });
  return gather(heading, [
    words && wordRow(side.words, shades),
    side.painter && (objects || maps.length) && pointable(side.painter, heading.title, side.painter.credit, describe),
    { node: el("p", { class: "legend" }, key(1), key(0), check), show: (step) => write(check, checks[step]) },
  ]);
}
