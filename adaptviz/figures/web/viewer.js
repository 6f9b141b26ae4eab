// The step viewer: one scrubber over one or two panels. It never talks to a server.
//
// options: step (from 1), showQuestion, onStep(step), onPick(object). Returns a function that
// takes it down again.

function mountViewer(root, data, options = {}) {
  const count = Math.max(...data.panels.map((panel) => panel.guesses.length));
  let step = 0;
  let timer = null;

  function show(next) {
    step = Math.max(0, Math.min(count - 1, next));
    slider.value = step + 1;
    slider.style.setProperty("--done", `${(100 * step) / Math.max(1, count - 1)}%`);
    position.textContent = `Step ${step + 1} of ${count}`;
    view.dataset.step = step + 1;
    for (const panel of panels) panel.show(step);
  }

  function pause() {
    timer = clearInterval(timer);
    play.textContent = "▶ Play";
  }

  function go(next) {
    pause();
    show(next);
    options.onStep?.(step + 1);
  }

  function toggle() {
    if (timer) return go(step);
    const stop = Math.max(...data.panels.map((panel) => panel.stop)) - 1;
    const end = step > stop && step < count - 1 ? count - 1 : stop;
    if (step >= end) show(0);
    play.textContent = "❚❚ Pause";
    timer = setInterval(() => (step + 1 >= end ? go(end) : show(step + 1)), 900);
  }

  // Arrow keys work anywhere that does not need them itself.
  function onKey(event) {
    const target = event.composedPath()[0];
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const free = target === document.body || (view.contains(target) && target !== slider) || target.tagName === "SECTION";
    if (!move || !free || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    go(step + move);
  }

  const panels = data.panels.map((panel, i) => makePanel(panel, go, i ? null : options.onPick));
  const slider = el("input", { type: "range", min: 1, max: count, "aria-label": "Step", oninput: () => go(slider.value - 1) });
  const play = el("button", { type: "button", class: "play", onclick: toggle }, "▶ Play");
  const position = el("output", { class: "position" });
  const row = (part) =>
    el(
      "div",
      { class: `row of-${part}` },
      panels.map((panel, i) => el("div", { class: "side", style: `--method: ${data.panels[i].color}` }, panel[part])),
    );
  const view = el(
    "div",
    { class: panels.length > 1 ? "adaptviz pair" : "adaptviz", style: `--method: ${data.panels[0].color}` },
    options.showQuestion && data.panels[0].question && el("h2", { class: "question" }, data.panels[0].question),
    row("head"),
    el("div", { class: "scrubber" }, play, slider, position),
    row("strip"),
    row("body"),
  );
  root.replaceChildren(view);
  show((options.step || data.panels[0].stop) - 1);
  document.addEventListener("keydown", onKey);
  return () => {
    pause();
    document.removeEventListener("keydown", onKey);
  };
}
