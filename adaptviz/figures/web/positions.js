// Panels for a trace that answers at many positions: running text, a table of guesses, and a board.

import { chartPanel } from "./charts.js";
import { ARROWS, clamp, el, fill, percent, tint, whenNew, write } from "./dom.js";

/** @import { Side } from "./types.js" */

// One tab stop, in which a click or the arrows choose a position. Up and down move by a row of
// `columns`, or by a step where there are no rows.
function positionList(kind, label, items, columns, viewer) {
  const prefix = `position-${Math.random().toString(36).slice(2)}`;
  let now;
  items.forEach((item, position) =>
    fill(item, { id: `${prefix}-${position}`, role: "option", "aria-selected": false, onclick: () => viewer.go({ position }) }, []),
  );
  function onkeydown(event) {
    const jump = { Home: [-now.position, 0], End: [items.length - 1 - now.position, 0] };
    const [dx, dy] = ARROWS[event.key] ?? jump[event.key] ?? [];
    if (dx === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const position = now.position + dx + dy * columns;
    if (dy && !columns) viewer.go({ step: now.step + dy });
    else if (position in items) viewer.go({ position });
  }
  const node = el("div", { class: kind, role: "listbox", tabindex: 0, "aria-label": label, onkeydown }, items);
  const choose = whenNew((item) => {
    node.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", false);
    item.setAttribute("aria-selected", true);
    node.setAttribute("aria-activedescendant", item.id);
    requestAnimationFrame(() => {
      const above = item.offsetTop - node.scrollTop;
      if (above < 0 || above + item.offsetHeight > node.clientHeight) node.scrollTop = item.offsetTop - node.clientHeight / 2;
    });
  });
  return { node, show: (next) => choose(items[(now = next).position]) };
}

const hint = (unit) => el("span", { class: "caption" }, `Click a ${unit} for its own charts.`);

/** @param {Side} side */
export function textPanel(side, viewer) {
  if (!side.positions?.text) return null;
  const { text, names, stops, guesses, answers } = side.positions;
  const count = guesses.length;
  const shade = (stop) => tint(side.color, 0.05 + (0.55 * stop) / count);
  const tokens = names.map((name, i) => {
    const title = `${name} → ${answers[guesses[stops[i] - 1][i]]}, stopped at step ${stops[i]}`;
    return el("span", { title, style: `background: ${shade(stops[i])}` }, name, el("sub", {}, stops[i]));
  });
  const list = positionList("tokens", "Tokens", tokens, 0, viewer);
  const scale = el("i", { class: "scale", style: `background: linear-gradient(to right, ${shade(1)}, ${shade(count)})` });
  const running = el("b");
  const legend = el("p", { class: "legend" }, el("span", {}, "stops at step 1", scale, count), el("span", {}, el("i", { class: "dash" }), "go on after this step:", running), hint("token"));
  function show(now) {
    list.show(now);
    tokens.forEach((token, i) => token.classList.toggle("running", stops[i] > now.step + 1));
    write(running, String(stops.filter((stop) => stop > now.step + 1).length));
  }
  return { ...text, wide: true, body: [list.node, legend], show };
}

// Steps by tokens. Only the columns in sight exist, so its cost does not grow with the text.
/** @param {Side} side */
export function tablePanel(side, viewer) {
  if (!side.positions?.table) return null;
  const { table: heading, names, stops, guesses, chances, answers } = side.positions;
  const [FIRST, COLUMN] = [40, 78];
  const table = el("table");
  const cursor = el("i", { style: `--rows: ${guesses.length + 1}` });
  const extent = el("div", { style: `width: ${FIRST + COLUMN * names.length}px` }, el("div", { class: "sheet" }, table, cursor));
  const scroller = el("div", { class: "guesses", tabindex: 0, role: "group", "aria-label": heading.title }, extent);
  let now;
  const fitting = () => Math.max(1, Math.floor((scroller.clientWidth - FIRST) / COLUMN));

  function cell(step, position) {
    const [guess, chance] = [answers[guesses[step][position]], chances[step][position]];
    const saved = step >= stops[position];
    return el(
      "td",
      {
        class: [saved && "saved", step + 1 === stops[position] && "stop"].filter(Boolean).join(" "),
        style: `background-color: ${tint(side.color, (saved ? 0.2 : 0.55) * chance)}`,
        title: `Step ${step + 1}, at ${names[position]}: ${guess} (${percent(chance)})`,
        onclick: () => viewer.go({ step, position }),
      },
      guess,
    );
  }

  const build = whenNew((_, first, columns) => {
    const shown = names.map((_, position) => position).slice(first, first + columns);
    const head = (position) =>
      el("th", { scope: "col", class: position === now.position ? "chosen" : null, onclick: () => viewer.go({ position }) }, names[position]);
    const rows = guesses.map((_, step) => el("tr", {}, el("th", { scope: "row" }, step + 1), shown.map((position) => cell(step, position))));
    table.style.width = `${FIRST + COLUMN * shown.length}px`;
    table.replaceChildren(el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "step"), shown.map(head))), el("tbody", {}, rows));
  });

  function draw() {
    const first = clamp(Math.ceil(scroller.scrollLeft / COLUMN - 0.05), 0, Math.max(0, names.length - fitting()));
    build(`${first} ${fitting()} ${now.position}`, first, fitting());
  }

  function reveal() {
    const first = Math.ceil(scroller.scrollLeft / COLUMN - 0.05);
    if (now.position < first || now.position >= first + fitting()) scroller.scrollLeft = COLUMN * (now.position - (fitting() >> 1));
    draw();
  }

  const follow = whenNew(reveal);
  scroller.addEventListener("scroll", draw);
  new ResizeObserver(() => requestAnimationFrame(reveal)).observe(scroller);
  function show(next) {
    now = next;
    follow(now.position);
    cursor.style.transform = `translateY(${100 * (now.step + 1)}%)`;
  }
  return { ...heading, wide: true, body: scroller, show };
}

/** @param {Side} side */
export function boardPanel(side, viewer) {
  if (!side.positions?.board) return null;
  const { board, names, grid, block, clues, labels, standing, standing_chances: chances, answers, stops } = side.positions;
  const [, columns] = grid;
  const apart = new Set(stops).size > 1;
  const cells = names.map((_, i) => {
    const edges = block ? [i % columns % block === 0 && "left", Math.floor(i / columns) % block === 0 && "top"] : [];
    const [guess, bar] = [el("b"), el("i")];
    const node = el("span", { class: ["cell", clues[i] && "clue", ...edges].filter(Boolean).join(" ") }, guess, !clues[i] && bar);
    return { node, guess, bar };
  });
  const list = positionList("cells", "Cells", cells.map((cell) => cell.node), columns, viewer);
  list.node.style.cssText = `--rows: ${grid[0]}; --columns: ${columns}; --letters: ${Math.min(6, Math.max(...answers.map((name) => name.length)))}`;
  const key = (kind, meaning) => el("span", {}, el("span", { class: `cell ${kind}`, "aria-hidden": true }, el("b", {}, answers[0].slice(0, 1)), kind === "sure" && el("i")), meaning);
  const keys = [
    clues.includes(true) && key("clue", "given"),
    key("changed", "changed at this step"),
    labels.some((label) => label !== null) && key("wrong", "wrong"),
    key("sure", "bar: how sure"),
    apart && key("stopped", "has stopped"),
  ];
  const paint = whenNew((step) =>
    cells.forEach(({ node, guess, bar }, i) => {
      const [name, chance] = [answers[standing[step][i]], chances[step][i]];
      const marks = {
        changed: step > 0 && standing[step][i] !== standing[step - 1][i],
        wrong: labels[i] !== null && labels[i] !== name,
        stopped: apart && !clues[i] && stops[i] <= step + 1,
      };
      write(guess, name);
      bar.style.scale = `${chance.toFixed(2)} 1`;
      for (const [mark, holds] of Object.entries(marks)) node.classList.toggle(mark, holds);
      node.title = [`${names[i]}: ${name}`, clues[i] ? "given" : percent(chance), ...Object.keys(marks).filter((mark) => marks[mark])].join(", ");
    }),
  );
  function show(now) {
    list.show(now);
    paint(now.step);
  }
  return { ...board, body: [el("div", { class: "fit" }, list.node), el("p", { class: "legend" }, keys, hint("cell"))], show };
}

/** @param {Side} side */
export function settlingPanel(side, viewer) {
  const chart = side.positions?.settling;
  return chart && chartPanel(chart, () => [chart, side.stop], viewer);
}
