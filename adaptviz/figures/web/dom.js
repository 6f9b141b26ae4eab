// Small builders. Text always goes in as text, never as markup.

export function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter((child) => child || child === 0));
  return node;
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// As `percent` in wording.py, which a test holds it to.
export function percent(share) {
  if (share >= 0.995) return ">99%";
  return `${Math.floor(100 * share + 0.5)}%`;
}

export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Leaves equal text alone, because new text costs a layout.
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Wraps a function so that it runs only when its first argument is new.
export function whenNew(run) {
  let last;
  return (value, ...rest) => {
    if (value !== last) run((last = value), ...rest);
  };
}

export const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

export const tint = (color, share) => `color-mix(in srgb, ${color} ${Math.round(100 * share)}%, transparent)`;

export const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-9);

// "p_12" becomes p with a subscript.
export const withSubscripts = (text) => text.split(/_(\d+)/).map((part, i) => (i % 2 ? el("sub", {}, part) : part));

// Reads what `deflated` wrote, in Python. Traces' charts and formulas are much alike, so they shrink a lot.
export function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}
