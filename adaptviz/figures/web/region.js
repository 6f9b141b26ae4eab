// Choosing a box of the picture: by dragging, by a click or a tap, or with the keyboard.

import { ARROWS, clamp, el, fill, write } from "./dom.js";

const CLICKED = 0.25; // a click's box, as a share of each side
const NUDGE = 0.05;

// `frame` is the element that the picture fills. `onCover` gets the box in the picture's pixels.
// `takesClick(event)` says whether something else wants a click.
export function regionPicker(frame, [width, height], onCover, takesClick) {
  const label = "Region to cover. Arrows move it, Shift and arrows resize it, Enter covers it, Escape cancels.";
  const marker = el("div", { class: "region", hidden: "", tabindex: -1, role: "application", "aria-label": label });
  const hint = el("span", { class: "caption" }, "or drag over the picture.");
  let [box, anchor, dragged] = [null, null, false];

  function mark(next) {
    box = next?.map((share) => clamp(share, 0, 1));
    marker.hidden = !box;
    if (box) marker.style.inset = [box[1], 1 - box[2], 1 - box[3], box[0]].map((share) => `${100 * share}%`).join(" ");
  }

  function cover() {
    const [left, top, right, bottom] = box;
    const pixels = [Math.floor(left * width), Math.floor(top * height), Math.ceil(right * width), Math.ceil(bottom * height)];
    if (pixels[2] > pixels[0] && pixels[3] > pixels[1]) onCover(pixels);
    mark(null);
  }

  function place(event) {
    const edges = frame.getBoundingClientRect();
    return [(event.clientX - edges.left) / edges.width, (event.clientY - edges.top) / edges.height];
  }

  function onpointerdown(event) {
    dragged = false;
    // A finger's drag scrolls the page, so a finger taps.
    anchor = event.pointerType === "touch" || event.button ? null : place(event);
  }

  function onpointermove(event) {
    if (!anchor || !event.buttons) return;
    const [x, y] = place(event);
    if (!dragged && Math.hypot(x - anchor[0], y - anchor[1]) < 0.02) return;
    dragged = true;
    frame.setPointerCapture(event.pointerId);
    mark([Math.min(x, anchor[0]), Math.min(y, anchor[1]), Math.max(x, anchor[0]), Math.max(y, anchor[1])]);
  }

  function onpointerup() {
    if (anchor && dragged) cover();
    anchor = null;
  }

  function onclick(event) {
    if (dragged || takesClick(event)) return;
    const [x, y] = place(event);
    mark([x - CLICKED / 2, y - CLICKED / 2, x + CLICKED / 2, y + CLICKED / 2]);
    cover();
  }

  function onkeydown(event) {
    const [dx, dy] = (ARROWS[event.key] ?? [0, 0]).map((sign) => sign * NUDGE);
    const [left, top, right, bottom] = box;
    if (event.key === "Enter") cover();
    else if (event.key === "Escape") mark(null);
    else if (!ARROWS[event.key]) return;
    else if (event.shiftKey) mark([left, top, Math.max(left + NUDGE, right + dx), Math.max(top + NUDGE, bottom + dy)]);
    else {
      const [x, y] = [clamp(dx, -left, 1 - right), clamp(dy, -top, 1 - bottom)];
      mark([left + x, top + y, right + x, bottom + y]);
    }
    event.preventDefault();
    if (!box) button.focus();
  }

  function start() {
    mark([0.5 - CLICKED / 2, 0.5 - CLICKED / 2, 0.5 + CLICKED / 2, 0.5 + CLICKED / 2]);
    marker.focus();
    write(hint, "Arrows move it, Shift resizes, Enter covers.");
  }

  function onblur() {
    write(hint, "or drag over the picture.");
    if (!anchor) mark(null);
  }

  const button = el("button", { type: "button", onclick: start }, "Cover a region");
  fill(frame, { onpointerdown, onpointermove, onpointerup, onclick }, [fill(marker, { onkeydown, onblur }, [])]);
  frame.classList.add("coverable");
  return el("p", { class: "cover" }, button, hint);
}
