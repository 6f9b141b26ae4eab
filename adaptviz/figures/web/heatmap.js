// The step heatmaps as one table, in blocks that stand side by side. Plotly takes seconds to load,
// and its cells take no keyboard focus.

import { ARROWS, clamp, el, tint } from "./dom.js";

const BLOCK = 30; // rows, as many as a laptop's screen is tall
const DIFFERS = "◆";

function plusOrMinus(value, digits) {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) ? `${value < 0 ? "−" : "+"}${size}` : size;
}

// A cell's colour fades into the page, so more is darker on a light page and brighter on a dark one.
function colorOf({ colors }, value, at = "steps") {
  const share = Math.abs(value) / 100;
  const full = `color-mix(in srgb, var(--text) ${Math.round(30 * share)}%, ${at === "settles" ? colors[2] : colors[+(value > 0)]})`;
  return tint(full, 0.1 + 0.9 * share ** 0.6);
}

// `x` is a column of steps, or null for the whole row.
function description(data, { panel, y, x }) {
  const example = (x !== null && panel.examples[y][x]) || data.panels.flatMap((each) => each.examples[y]).find(Boolean);
  const lines = [];
  if (panel.means[y] === null) lines.push(`${panel.model}: nothing to show in this row`);
  else if (data.difference) {
    if (x !== null) lines.push(`${stepName(data, panel, x)}: ${plusOrMinus(panel.values[y][x], 1)} points`);
    lines.push(`${panel.model} minus ${data.first}: ${plusOrMinus(panel.means[y], 2)} mean steps`);
  } else {
    if (x !== null) lines.push(`${panel.model}, ${stepName(data, panel, x)}: ${+panel.values[y][x].toFixed(1)}% of ${panel.sizes[y]}`);
    for (const each of data.panels.filter((each) => each.means[y] !== null)) {
      const right = each.accuracies[y] === null || each.at === "settles" ? "" : `, ${Math.floor(10 * each.accuracies[y]) / 10}% ${each.score}`;
      lines.push(`${each.model}: ${each.means[y].toFixed(2)} mean steps${right}`);
    }
  }
  if (data.differing[y]) lines.push(`${DIFFERS} ${data.differing[y]}`);
  return [el("b", {}, data.rows[y]), ...lines.map((line) => el("div", {}, line)), el("i", {}, example)];
}

const costAt = (panel, step) => panel.costs[Math.min(step, panel.costs.length) - 1];

function stepName(data, panel, x) {
  const [first, last] = data.columns[x];
  const steps = first === last ? `step ${first}` : `steps ${first} to ${last}`;
  return panel.costs ? `${steps} (${`${costAt(panel, last)} ${data.unit}`.trim()})` : steps;
}

// Models that were evaluated on other examples have rows of other sizes. The least is the one to know.
function sizeOf(panels, y) {
  const sizes = panels.map((panel) => panel.sizes[y]).filter(Boolean);
  const least = sizes.length ? Math.min(...sizes) : 0;
  return `${least < 10000 ? least : `${Math.floor(least / 1000)}k`}${least < Math.max(...sizes) ? "+" : ""}`;
}

function legend(data) {
  const scale = Array.from({ length: 11 }, (_, i) => colorOf(data, data.difference ? 20 * i - 100 : 10 * i));
  const bar = el("span", { class: "bar", style: `background: linear-gradient(90deg, ${scale})` });
  const other = data.panels.length > 1 ? "the other" : data.panels[0].model;
  const [low, high] = data.difference ? [`More often: ${data.first}`, other] : ["Share of the row: 0", "100%"];
  const hint = `Each row is a ${data.noun}, and each column a step. Click a cell for its examples.`;
  const marked = data.differing.some(Boolean) ? ` ${DIFFERS} marks a difference beyond chance.` : "";
  const uncounted = data.uncounted && ` Costs do not count ${data.uncounted}.`;
  return el("div", { class: "legend" }, el("span", {}, hint + marked + uncounted), el("span", { class: "scale" }, low, bar, high));
}

function headings(data, blocks) {
  const { panels, columns } = data;
  const room = blocks > 1 || panels.length > 3 ? 4 : 16; // labels that fit over a panel
  const every = Math.ceil(columns.length / (panels[0].costs ? room * 0.7 : room));
  const crowded = (x) => x % every || (every > 1 && x === columns.length - 1); // the last would run into "mean"
  const tick = (panel, [first, last], x) => (crowded(x) ? "" : panel.costs ? costAt(panel, last) : first);
  const head = (attributes, ...children) => el("th", { role: "columnheader", ...attributes }, ...children);
  const title = (panel) =>
    head({ class: "model", colspan: columns.length + 1, style: `border-color: ${panel.color}` }, el("b", {}, panel.model), data.difference && ` ${panel.detail}`);
  const ticks = (panel) => [
    ...columns.map((column, x) => head({ class: "tick", "aria-label": stepName(data, panel, x) }, tick(panel, column, x))),
    head({ class: "mean", "aria-label": "Mean steps" }, panel.costs ? "steps" : "mean"),
  ];
  return [
    el("tr", { role: "row" }, el("td", { role: "gridcell", class: "name" }), el("td", { role: "gridcell" }), panels.map(title)),
    el("tr", { role: "row" }, head({ class: "name" }, panels[0].costs ? `Cost at the stop ${data.unit && `(${data.unit})`}` : "Stops at step"), head({ class: "size", "aria-label": "Size of the row" }, "n"), panels.map(ticks)),
  ];
}

// `onChoose(cell, table)` gets { place, at, row, stop }, where `stop` is null for a whole row.
export function mountHeatmap(root, data, onChoose) {
  const { rows, columns, panels } = data;
  const tip = el("div", { class: "tip", role: "tooltip", hidden: "" });

  function cell(panel, y, x) {
    const value = x === null ? panel.means[y] : panel.values[y][x];
    // In a difference, a negative cell's examples are the first model's.
    const place = x !== null && value < 0 ? 0 : panel.place;
    const filled = x === null ? panel.sizes[y] > 0 : value < 0 || panel.examples[y][x] !== null;
    const node = el("td", { role: "gridcell", id: `cell-${panel.place}-${panel.at}-${y}-${x}` });
    node.classList.add(x === null ? "mean" : "share");
    node.classList.toggle("filled", filled);
    if (x === null && value !== null) node.textContent = data.difference ? plusOrMinus(value, 1) : value.toFixed(1);
    else if (value) node.style.background = colorOf(data, value, panel.at);
    node.facts = { panel, y, x, place };
    return node;
  }

  const cells = rows.map((_, y) => panels.flatMap((panel) => [...columns.keys(), null].map((x) => cell(panel, y, x))));
  let current = cells.flat().find((node) => node.matches(".filled")) ?? cells[0][0];

  function describe(node) {
    tip.hidden = !node.facts;
    if (tip.hidden) return;
    tip.replaceChildren(...description(data, node.facts));
    const box = node.getBoundingClientRect();
    const below = box.bottom + tip.offsetHeight + 12 < innerHeight;
    tip.style.left = `${clamp(box.left, 8, innerWidth - tip.offsetWidth - 16)}px`;
    tip.style.top = `${below ? box.bottom + 6 : box.top - tip.offsetHeight - 6}px`;
  }

  const hide = () => (tip.hidden = true);

  // The table holds the focus, and names the current cell to a screen reader.
  function moveTo(node) {
    current.classList.remove("current");
    (current = node).classList.add("current");
    node.ariaLabel = description(data, node.facts).map((line) => line.textContent).join(". ");
    table.setAttribute("aria-activedescendant", node.id);
  }

  function showCurrent() {
    if (!table.matches(":focus-visible")) return;
    current.scrollIntoView({ block: "nearest", inline: "nearest" });
    describe(current);
  }

  function open(node) {
    if (!node.matches(".filled")) return;
    const { panel, place, y, x } = node.facts;
    if (node.id) moveTo(node);
    hide();
    onChoose({ place, at: panel.at, row: rows[y], stop: x === null ? null : columns[x][0] }, table);
  }

  function pressed(event) {
    const { y } = current.facts;
    if (event.altKey || event.metaKey) return; // Back and Forward
    if (event.key in ARROWS) {
      const [right, down] = ARROWS[event.key];
      moveTo(cells[y + down]?.[cells[y].indexOf(current) + right] ?? current);
      showCurrent();
    } else if (event.key === "Enter" || event.key === " ") open(current);
    else return void hide();
    event.preventDefault();
  }

  function line(y) {
    const name = el("th", { role: "rowheader", class: data.differing[y] ? "name differs" : "name" }, rows[y]);
    name.facts = { panel: panels[0], y, x: null, place: panels[0].place };
    name.classList.toggle("filled", panels[0].sizes[y] > 0);
    return el("tr", { role: "row" }, name, el("td", { role: "gridcell", class: "size" }, sizeOf(panels, y)), cells[y]);
  }

  const blocks = Math.ceil(rows.length / BLOCK);
  const height = Math.ceil(rows.length / blocks);
  const block = (_, i) => el("tbody", { role: "rowgroup" }, headings(data, blocks), [...rows.keys()].slice(i * height, (i + 1) * height).map(line));
  const table = el(
    "table",
    {
      role: "grid",
      tabindex: 0,
      "aria-label": `Where the stops fall, by ${data.noun}`,
      style: `--panels: ${panels.length}; --columns: ${columns.length}; --rows: ${height}; --cells: ${`repeat(${columns.length}, minmax(0, 1fr)) var(--mean) `.repeat(panels.length)}`,
      onmouseover: ({ target }) => describe(target),
      onmouseleave: hide,
      onfocus: showCurrent,
      onblur: hide,
      onclick: ({ target }) => open(target),
      onkeydown: pressed,
    },
    Array.from({ length: blocks }, block),
  );
  table.classList.toggle("blocks", blocks > 1);
  moveTo(current);
  root.replaceChildren(legend(data), el("div", { class: "scroll" }, table), tip);
}
