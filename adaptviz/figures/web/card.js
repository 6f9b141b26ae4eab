// The frame around every panel: its title, the line that explains it, and its two buttons.
//
// A panel is { name, title, caption, terms, body, show(now) }, and may have a `formula` node and be `wide`.

import { el } from "./dom.js";

export function card(panel, side, viewer) {
  const terms = (panel.terms ?? []).map(([term, meaning]) => el("p", {}, el("b", {}, `${term}: `), meaning));
  const help = el("div", { class: "help", hidden: "" }, panel.formula, terms);
  function toggleHelp() {
    help.hidden = !help.hidden;
    explain.setAttribute("aria-expanded", !help.hidden);
  }
  const tool = (label, attributes) =>
    el("button", { type: "button", class: "tool", "aria-label": `${label}: ${panel.title}`, ...attributes }, label);
  const explain = (panel.formula || terms.length > 0) && tool("Explain", { "aria-expanded": false, onclick: toggleHelp });
  const node = el(
    "section",
    { class: `card ${panel.name}`, style: `--method: ${side.color}`, "data-wide": panel.wide ? "" : null },
    el(
      "div",
      { class: "head" },
      el("h3", {}, panel.title, el("span", { class: "whose" }, side.name)),
      explain,
      tool("Enlarge", { class: "tool enlarge", onclick: () => viewer.enlarge(node) }),
    ),
    el("p", { class: "caption" }, panel.caption),
    panel.body,
    help,
  );
  return { node, show: panel.show };
}

// Shows one card over the page, with the scrubber, and puts both back when it closes.
export function enlarger(scrubber) {
  const close = el("button", { type: "button", class: "close", onclick: () => dialog.close() }, "Close");
  const dialog = el("dialog", { "aria-label": "Enlarged panel", onclick: (event) => event.target === dialog && dialog.close() });

  function enlarge(node) {
    const opener = node.querySelector(".enlarge");
    const gaps = [scrubber, node].map((part) =>
      el("div", { class: "gap", "data-wide": part.dataset.wide, style: `height: ${part.offsetHeight}px` }),
    );
    gaps[1].toggleAttribute("data-tall", Boolean(node.querySelector(".picture, .cells")));
    scrubber.replaceWith(gaps[0]);
    node.replaceWith(gaps[1]);
    dialog.replaceChildren(el("div", { class: "enlarged" }, el("div", { class: "top" }, scrubber, close), node));
    dialog.onclose = () => {
      gaps[0].replaceWith(scrubber);
      gaps[1].replaceWith(node);
      opener.focus({ preventScroll: true });
    };
    dialog.showModal();
    close.focus();
  }
  return { dialog, enlarge };
}
