// The step viewer: one scrubber over the panels of one or more traces. It never talks to a server.

import { card, enlarger } from "./card.js";
import { chartPanels } from "./charts.js";
import { flipControls, flipper } from "./coins.js";
import { clamp, el, whenNew, write } from "./dom.js";
import { makePainter } from "./picture.js";
import { boardPanel, inflate, settlingPanel, tablePanel, textPanel } from "./positions.js";
import { creditPanel, objectPanel, seenPanel } from "./seen.js";
import { filmStrip, verdict } from "./verdict.js";

// Each gives a panel, a list of them, or nothing if the trace lacks its data.
const PANELS = [seenPanel, creditPanel, boardPanel, textPanel, settlingPanel, chartPanels, objectPanel, tablePanel];

// Returns a function from the viewer's state to what one trace shows in it.
function follower(side, redraw) {
  const own = { ...side.endings[side.stop - 1], stop: side.stop, charts: side.charts };
  const flipped = side.coins && flipper(side);
  let [outcome, chartsAt] = [own, null];
  const toss = whenNew((flip) => (outcome = flip && flipped ? flipped(flip) : own));
  if (side.positions) inflate(side.positions.charts).then((charts) => (chartsAt = charts) && redraw());
  return (state) => {
    toss(state.flip);
    const step = Math.min(state.step, side.steps - 1);
    const axis = state.costs ? side.costAxis : side.stepAxis;
    if (!side.positions) return { step, axis, outcome };
    const { first, stops, subjects } = side.positions;
    const position = Math.min(state.position ?? first, stops.length - 1);
    const drawn = chartsAt ? position : first;
    return { step, axis, position, outcome: { ...own, charts: chartsAt?.[position] ?? own.charts, chartStop: stops[drawn], subject: subjects[drawn] } };
  };
}

// Lays the charts out by cost in place of steps, and says what the steps so far have cost.
function costSwitch(sides, go) {
  const box = el("input", { type: "checkbox", onchange: () => go({ costs: box.checked }) });
  const spent = el("b");
  function show(checked, nows) {
    box.checked = checked;
    write(spent, sides.map((side, i) => side.costAxis.amounts[nows[i].step]).join(" / "));
  }
  return { node: el("label", { class: "costs", title: sides[0].costAxis.meaning }, box, "By cost:", spent), show };
}

// Whether an arrow key pressed here is free to move the step.
function leavesArrows(event, view) {
  const path = event.composedPath();
  const widgets = "input:not([type=checkbox]), textarea, select, [contenteditable], [role=slider], [role=listbox], [role=menu], [role=grid], [role=tab], .guesses";
  const elsewhere = path.some((node) => node.matches?.("dialog, [role=dialog]") && !view.contains(node));
  const busy = path.some((node) => node.matches?.(widgets) || node.role === "application");
  return !elsewhere && !busy && !event.altKey && !event.metaKey && !event.ctrlKey;
}

// options: showQuestion; state, as onChange last gave it; onChange({ step, flip, position, costs }),
// all from 1 or null; onPick(object); onCover(box); arrowsFree(event), to claim more arrow keys.
// Returns a function that takes the viewer down again.
export function mountViewer(root, data, options = {}) {
  const sides = data.sides.map((side) => ({ ...side, painter: side.picture && makePainter(side) }));
  const count = Math.max(...sides.map((side) => side.steps));
  const followers = sides.map((side) => follower(side, () => show({})));
  const state = { step: 0, flip: 0, position: null, costs: false };
  let [timer, stops] = [null, []];

  function show(changes) {
    Object.assign(state, changes);
    state.step = clamp(state.step, 0, count - 1);
    const nows = followers.map((follow) => follow(state));
    stops = nows.map(({ outcome }) => outcome.stop);
    slider.value = state.step + 1;
    track.style.setProperty("--done", state.step / Math.max(1, count - 1));
    stopMarks.forEach((mark, i) => mark.style.setProperty("--at", (stops[i] - 1) / Math.max(1, count - 1)));
    write(position, `Step ${state.step + 1} of ${count}`);
    costs?.show(state.costs, nows);
    view.dataset.step = state.step + 1;
    flips?.show(state.flip, nows.map(({ outcome }) => outcome));
    parts.forEach((own, i) => [own.verdict, own.strip, ...own.cards].forEach((part) => part.show(nows[i])));
  }

  function pause() {
    timer = clearInterval(timer);
    write(play, "▶ Play");
  }

  function report() {
    const position = state.position === null ? null : state.position + 1;
    options.onChange?.({ step: state.step + 1, flip: state.flip || null, position, costs: state.costs ? 1 : null });
  }

  function go(changes) {
    pause();
    show(changes);
    report();
  }

  function stopAfter(flip) {
    const first = Math.max(0, sides.findIndex((side) => side.coins && flip));
    return followers[first]({ ...state, flip }).outcome.stop - 1;
  }

  function toggle() {
    if (timer) return go({});
    const stop = Math.max(...stops) - 1;
    const end = state.step > stop && state.step < count - 1 ? count - 1 : stop;
    if (state.step >= end) show({ step: 0 });
    write(play, "❚❚ Pause");
    const advance = () => (state.step + 1 >= end ? go({ step: end }) : (show({ step: state.step + 1 }), report()));
    timer = setInterval(advance, clamp(9000 / end, 150, 900));
  }

  function onKey(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || !(leavesArrows(event, view) || options.arrowsFree?.(event))) return;
    event.preventDefault();
    event.stopPropagation();
    go({ step: state.step + move });
  }

  const slider = el("input", { type: "range", min: 1, max: count, "aria-label": "Step", oninput: () => go({ step: slider.value - 1 }) });
  const stopMarks = sides.map((side) => el("i", { title: `Where ${side.name} stops`, style: `--method: ${side.color}` }));
  const track = el("div", { class: "rail" }, stopMarks, slider);
  const play = el("button", { type: "button", class: "play", onclick: toggle }, "▶ Play");
  const position = el("output", { class: "position", "aria-live": "off" });
  const costs = sides.every((side) => side.costAxis) ? costSwitch(sides, go) : null;
  const scrubber = el("div", { class: "scrubber" }, play, track, position, costs?.node);
  const { dialog, enlarge } = enlarger(scrubber);
  const viewer = { go, enlarge, flip: (times) => go({ flip: state.flip + times, step: stopAfter(state.flip + times) }) };
  const flips = sides.some((side) => side.coins) ? flipControls(viewer) : null;

  const parts = sides.map((side, i) => {
    // Edits count objects and pixels in the first trace, so only it can be picked from.
    const tools = i ? viewer : { ...viewer, onPick: options.onPick, onCover: options.onCover };
    const kinds = PANELS.map((make) => [make(side, tools) || []].flat().map((panel) => card(panel, side, viewer)));
    return { verdict: verdict(side), strip: filmStrip(side, viewer), kinds, cards: kinds.flat() };
  });

  // Side by side, each kind of panel has its own rows, so that like stands beside like.
  const cards = PANELS.flatMap((_, kind) => {
    const rows = Math.max(...parts.map((own) => own.kinds[kind].length));
    return Array.from({ length: rows }, (_, row) => parts.map((own) => own.kinds[kind][row]?.node ?? el("div", { class: "absent" })));
  });
  const row = (part) => el("div", { class: "row" }, parts.map((own) => own[part].node));
  const view = el(
    "div",
    { class: sides.length > 1 ? "adaptviz several" : "adaptviz single", style: `--method: ${sides[0].color}; --sides: ${sides.length}; --digits: ${String(count).length}` },
    options.showQuestion && sides[0].question && el("h2", { class: "question" }, sides[0].question),
    data.remark && el("p", { class: "remark" }, data.remark),
    row("verdict"),
    flips?.node,
    scrubber,
    row("strip"),
    el("div", { class: "panels" }, cards),
    dialog,
  );
  root.replaceChildren(view);
  const given = options.state ?? {};
  const flip = flips ? given.flip || 0 : 0;
  Object.assign(state, { flip, position: given.position ? given.position - 1 : null, costs: Boolean(costs && given.costs) });
  show({ step: given.step ? given.step - 1 : stopAfter(flip) });
  document.addEventListener("keydown", onKey, true);
  return () => {
    pause();
    document.removeEventListener("keydown", onKey, true);
  };
}
