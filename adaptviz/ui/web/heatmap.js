// The step heatmaps as one table. Plotly takes seconds to load, and its cells take no keyboard focus.

const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

// Streamlit's dialog cannot hand the focus back into a component.
function afterDialog(then) {
  let opened = false;
  new MutationObserver((_, observer) => {
    if (document.querySelector("[role=dialog]")) opened = true;
    else if (opened) {
      observer.disconnect();
      then();
    }
  }).observe(document.body, { childList: true, subtree: true });
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector("div#heatmap");
  const drawn = JSON.stringify(data);
  if (root.drawn === drawn) return; // keeps the focus while a cell's questions are open
  root.drawn = drawn;

  const { rows, panels, difference, colors } = data;
  const steps = Array.from({ length: data.steps }, (_, i) => i + 1);
  const color = (value) => tint(colors[+(value > 0)], 0.04 + 0.96 * (Math.abs(value) / 100) ** 0.7);
  const tip = el("div", { class: "tip", role: "tooltip", hidden: "" });

  function cell(panel, y, step) {
    const [value, example] = [panel.values[y][step - 1], panel.examples[y][step - 1]];
    const node = el("td", { class: example === null ? null : "filled", tabindex: -1 });
    if (value) node.style.background = color(value);
    node.facts = { panel, y, step, value, example };
    return node;
  }

  function describe({ target }) {
    tip.hidden = !target.facts || target.facts.value === null;
    if (tip.hidden) return;
    const { panel, y, step, value, example } = target.facts;
    const amount = difference ? `${value > 0 ? "+" : ""}${value} points` : `${value}%`;
    tip.replaceChildren(el("b", {}, rows[y]), el("div", {}, `${panel.model}, step ${step}: ${amount}`), el("i", {}, example));
    target.ariaLabel = [...tip.children].map((line) => line.textContent).join(". ");
    const box = target.getBoundingClientRect();
    const below = box.bottom + tip.offsetHeight + 12 < innerHeight;
    tip.style.left = `${Math.max(8, Math.min(box.left, innerWidth - tip.offsetWidth - 16))}px`;
    tip.style.top = `${below ? box.bottom + 6 : box.top - tip.offsetHeight - 6}px`;
  }

  const hide = () => (tip.hidden = true);

  function open({ target }) {
    if (!target.matches(".filled")) return;
    hide();
    afterDialog(() => target.focus({ preventScroll: true }));
    setTriggerValue("cell", [target.facts.panel.place, rows[target.facts.y], target.facts.step]);
  }

  const cells = rows.map((_, y) => panels.flatMap((panel) => steps.map((step) => cell(panel, y, step))));
  let entry = cells.flat().find((node) => node.matches(".filled")) ?? cells[0][0];
  entry.tabIndex = 0;

  function focused(event) {
    if (!event.target.facts) return;
    entry.tabIndex = -1;
    (entry = event.target).tabIndex = 0;
    describe(event);
  }

  function pressed(event) {
    const move = MOVES[event.key];
    if (!move && event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    const { y } = entry.facts;
    if (move) cells[y + move[0]]?.[cells[y].indexOf(entry) + move[1]]?.focus();
    else open(event);
  }

  const every = 1 + Math.floor(data.steps / 25);
  const spaced = (make) => panels.flatMap((panel, i) => [el("td", { class: "gap" }), make(panel, i)].flat());
  const line = (head, make) => el("tr", {}, head, spaced(make));
  const table = el(
    "table",
    { role: "grid", "aria-label": "Where each kind of question stops", onmouseover: describe, onmouseleave: hide, onfocusin: focused, onfocusout: hide, onclick: open, onkeydown: pressed },
    el("colgroup", {}, el("col", { class: "names" }), panels.flatMap(() => [el("col", { class: "gap" }), el("col", { span: data.steps })])),
    el(
      "thead",
      {},
      line(el("th"), (panel) => el("th", { colspan: data.steps }, el("b", {}, panel.model), ` ${panel.detail}`)),
      line(el("th", { class: "name" }, "Stops at step"), () => steps.map((step) => el("th", {}, step % every ? "" : step))),
    ),
    el("tbody", {}, rows.map((row, y) => line(el("th", { class: "name", scope: "row", title: row }, row), (_, i) => cells[y].slice(i * data.steps, (i + 1) * data.steps)))),
  );
  table.style.setProperty("--row", rows.length > 30 ? "15px" : "24px");
  const scale = Array.from({ length: 11 }, (_, i) => color(difference ? 20 * i - 100 : 10 * i));
  const bar = el("span", { class: "bar", style: `background: linear-gradient(90deg, ${scale})` });
  const legend = el("div", { class: "legend" }, difference ? "−100" : "0", bar, difference ? "+100 points" : "100% of the row’s questions");
  root.replaceChildren(legend, el("div", { class: "scroll" }, table), tip);
}
