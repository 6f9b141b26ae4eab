// Small builders. Text always goes in as text, never as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Never rounds up to a certainty that the model does not have.
const percent = (share) => (share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`);

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

const tint = (color, share) => `color-mix(in srgb, ${color} ${Math.round(100 * share)}%, transparent)`;

const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-9);

// "p_12" becomes p with a subscript.
const withSubscripts = (text) => text.split(/_(\d+)/).map((part, i) => (i % 2 ? el("sub", {}, part) : part));
