// The step viewer: one scrubber over the panels of one or more traces. It never talks to a server.

import { card, enlarger } from "./card.js";
import { chartPanels } from "./charts.js";
import { flipControls, flipper } from "./coins.js";
import { clamp, el, inflate, whenNew, write } from "./dom.js";
import { makePainter } from "./picture.js";
import { boardPanel, settlingPanel, tablePanel, textPanel } from "./positions.js";
import { scrubber } from "./scrubber.js";
import { creditPanel, objectPanel, seenPanel } from "./seen.js";
import { filmStrip, verdict } from "./verdict.js";

/** @import { Options, Side } from "./types.js" */

// Each gives a panel, a list of them, or nothing if the trace lacks its data.
const PANELS = [creditPanel, seenPanel, boardPanel, textPanel, settlingPanel, chartPanels, objectPanel, tablePanel];

// Returns a function from the viewer's state to what one trace shows in it.
/** @param {Side} side */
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
    const { first, matches, stops, subjects } = side.positions;
    const position = state.position === null ? first : matches[Math.min(state.position, matches.length - 1)];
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

// Shrinks the first pictures and plots, by `--fit`, until those panels end within the window.
function fitToWindow(view, panels, sides) {
  const LEAST = 0.55;
  const tall = (node) => node.querySelector(".picture, .cells");
  const cards = [...panels.children];
  const wanted = sides > 1 ? cards.slice(0, sides * (tall(cards[0]) ? 1 : 2)) : cards.slice(0, cards[1] && tall(cards[1]) ? 2 : 3);
  function overflow(fit) {
    view.style.setProperty("--fit", fit);
    let bottom = Math.max(...wanted.map((node) => node.getBoundingClientRect().bottom));
    for (let node = view; node; node = node.parentElement ?? node.getRootNode().host) bottom += node.scrollTop;
    return bottom + 4 - innerHeight;
  }
  const whole = overflow(1);
  if (whole <= 0 || view.clientWidth < 720) return;
  const least = overflow(LEAST);
  // If even the least does not do, the page scrolls anyway, and small panels would gain nothing.
  view.style.setProperty("--fit", least > 80 ? 1 : clamp(1 - ((1 - LEAST) * whole) / (whole - least), LEAST, 1));
}

/**
 * Returns a function that takes the viewer down again.
 * @param {{ sides: Side[], remark: string }} data
 * @param {Options} [options]
 */
export function mountViewer(root, data, options = {}) {
  const sides = data.sides.map((side) => ({ ...side, painter: side.picture && makePainter(side) }));
  const count = Math.max(...sides.map((side) => side.steps));
  const followers = sides.map((side) => follower(side, () => show({})));
  const state = { step: 0, flip: 0, position: null, costs: false };
  let stops = [];

  function show(changes) {
    Object.assign(state, changes);
    state.step = clamp(state.step, 0, count - 1);
    const nows = followers.map((follow) => follow(state));
    stops = nows.map(({ outcome }) => outcome.stop);
    slider.show(state.step);
    stopMarks.forEach((mark, i) => mark.style.setProperty("--at", (stops[i] - 1) / Math.max(1, count - 1)));
    costs?.show(state.costs, nows);
    view.dataset.step = state.step + 1;
    flips?.show(state.flip, nows.map(({ outcome }) => outcome));
    parts.forEach((own, i) => [own.verdict, own.strip, ...own.cards].forEach((part) => part.show(nows[i])));
  }

  function move(changes) {
    show(changes);
    const position = state.position === null ? null : state.position + 1;
    options.onChange?.({ step: state.step + 1, flip: state.flip || null, position, costs: state.costs ? 1 : null });
  }

  function go(changes) {
    slider.pause();
    move(changes);
  }

  function stopAfter(flip) {
    const first = Math.max(0, sides.findIndex((side) => side.coins && flip));
    return followers[first]({ ...state, flip }).outcome.stop - 1;
  }

  const stopMarks = sides.map((side) => el("i", { title: `Where ${side.name} stops`, style: `--method: ${side.color}` }));
  const slider = scrubber({
    label: "Step",
    count,
    describe: (step) => `Step ${step + 1} of ${count}`,
    onMove: (step) => move({ step }),
    playsTo: (step) => (step >= Math.max(...stops) && step < count - 1 ? count - 1 : Math.max(...stops) - 1),
    marks: stopMarks,
  });
  const costs = sides.every((side) => side.costAxis) ? costSwitch(sides, go) : null;
  if (costs) slider.node.append(costs.node);
  const { dialog, enlarge } = enlarger(slider.node);
  const viewer = { go, enlarge, flip: (times) => go({ flip: state.flip + times, step: stopAfter(state.flip + times) }) };
  const flips = sides.some((side) => side.coins) ? flipControls(viewer) : null;

  const parts = sides.map((side, i) => {
    // The state numbers the positions of all sides, one after another.
    const before = sides.slice(0, i).reduce((sum, { positions }) => sum + (positions?.names.length ?? 0), 0);
    const ownGo = (changes) => go("position" in changes ? { ...changes, position: before + changes.position } : changes);
    // Edits count objects and pixels in the first trace, so only it can be picked from.
    const tools = { ...viewer, go: ownGo, onPick: i ? null : options.onPick, onCover: i ? null : options.onCover };
    const kinds = PANELS.map((make) => [make(side, tools) || []].flat().map((panel) => card(panel, side, viewer)));
    return { verdict: verdict(side), strip: filmStrip(side, viewer), kinds, cards: kinds.flat() };
  });

  // Side by side, each kind of panel has its own rows, so that like stands beside like.
  const cards = PANELS.flatMap((_, kind) => {
    const rows = Math.max(...parts.map((own) => own.kinds[kind].length));
    return Array.from({ length: rows }, (_, row) => parts.map((own) => own.kinds[kind][row]?.node ?? el("div", { class: "absent" })));
  });
  const row = (part) => el("div", { class: "row" }, parts.map((own) => own[part].node));
  const panels = el("div", { class: "panels" }, cards);
  const view = el(
    "div",
    { class: sides.length > 1 ? "adaptviz several" : "adaptviz single", style: `--method: ${sides[0].color}; --sides: ${sides.length}` },
    options.showQuestion && sides[0].question && el("h2", { class: "question" }, sides[0].question),
    data.remark && el("p", { class: "remark" }, data.remark),
    row("verdict"),
    flips?.node,
    slider.node,
    row("strip"),
    panels,
    dialog,
  );
  root.replaceChildren(view);
  const given = options.state ?? {};
  const flip = flips ? given.flip || 0 : 0;
  Object.assign(state, { flip, position: given.position ? given.position - 1 : null, costs: Boolean(costs && given.costs) });
  show({ step: given.step ? given.step - 1 : stopAfter(flip) });
  const stopListening = slider.listen(view, options.arrowsFree);
  // The headline's height changes with its doubts and with the width.
  const fit = () => options.fit && !dialog.open && fitToWindow(view, panels, sides.length);
  const watcher = new ResizeObserver(() => requestAnimationFrame(fit));
  watcher.observe(view.querySelector(".row"));
  addEventListener("resize", fit);
  fit();
  return () => {
    stopListening();
    watcher.disconnect();
    removeEventListener("resize", fit);
  };
}
