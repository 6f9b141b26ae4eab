// The slider with its Play button, and the arrow keys that move it.

import { clamp, el, write } from "./dom.js";

// Controls that have their own use for the arrows.
const WIDGETS = `input:not([type=checkbox]), textarea, select, [contenteditable], .guesses,
  [role=application], [role=combobox], [role=grid], [role=listbox], [role=menu], [role=radio], [role=radiogroup],
  [role=slider], [role=tab], [role=tablist], [role=toolbar]`;

function leavesArrows(event, view) {
  const path = event.composedPath();
  const elsewhere = path.some((node) => node.matches?.("dialog, [role=dialog]") && !view.contains(node) && !node.contains(view));
  return !elsewhere && !path.some((node) => node.matches?.(WIDGETS)) && !event.altKey && !event.metaKey && !event.ctrlKey;
}

/**
 * Its places count from 0. The user's moves go to `onMove`, which must call `show`.
 * @param {object} settings
 * @param {string} settings.label
 * @param {number} settings.count
 * @param {(place: number) => string} settings.describe
 * @param {(place: number) => void} settings.onMove
 * @param {(place: number) => number} [settings.playsTo]  where Play ends, when it is pressed here
 * @param {Element[]} [settings.marks]  they stand on the rail
 */
export function scrubber({ label, count, describe, onMove, playsTo = () => count - 1, marks = [] }) {
  let [place, timer] = [0, null];

  function show(next) {
    place = next;
    slider.value = place + 1;
    slider.setAttribute("aria-valuetext", describe(place));
    rail.style.setProperty("--done", place / Math.max(1, count - 1));
    write(position, describe(place));
  }

  function pause() {
    timer = clearInterval(timer);
    write(play, "▶ Play");
  }

  function go(wanted) {
    pause();
    onMove(clamp(wanted, 0, count - 1));
  }

  function toggle() {
    if (timer) return pause();
    const end = playsTo(place);
    if (place >= end) onMove(0);
    write(play, "❚❚ Pause");
    timer = setInterval(() => (place + 1 >= end ? go(end) : onMove(place + 1)), clamp(9000 / end, count > 60 ? 40 : 150, 900));
  }

  // Gives it the page's arrow keys. Returns a function that takes them back, and stops it.
  function listen(view, arrowsFree) {
    function onKey(event) {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!by || !(leavesArrows(event, view) || arrowsFree?.(event))) return;
      event.preventDefault();
      event.stopPropagation();
      go(place + by);
    }
    document.addEventListener("keydown", onKey, true);
    return () => {
      pause();
      document.removeEventListener("keydown", onKey, true);
    };
  }

  const slider = el("input", { type: "range", min: 1, max: count, "aria-label": label, oninput: () => go(slider.value - 1) });
  const rail = el("div", { class: "rail" }, marks, slider);
  const play = el("button", { type: "button", class: "play", onclick: toggle }, "▶ Play");
  const position = el("output", { class: "position", "aria-live": "off", style: `width: ${describe(count - 1).length}ch` });
  return { node: el("div", { class: "scrubber" }, play, rail, position), show, pause, go, listen };
}
