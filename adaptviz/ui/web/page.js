// What Streamlit's page lacks: focus that outlasts a rerun, charts that let a phone scroll,
// a way between a phone's answer and its inputs, a menu that closes, and names for a screen reader.

const FOCUSABLE = "input:not([type=file], [type=hidden]), textarea, button:not(:disabled), a[href], [tabindex='0']";

// The keyed containers around an element, innermost first. A key outlasts the element that it names.
function keysAround(element) {
  const keys = [];
  for (let node = element; node; node = node.parentElement) {
    keys.push(...[...node.classList].filter((name) => name.startsWith("st-key-")));
  }
  return keys;
}

const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

function focusableIn(key) {
  return all(`.${CSS.escape(key)} :is(${FOCUSABLE})`).filter((node) => node.checkVisibility());
}

function keepFocus() {
  let [last, byPointer] = [null, false];
  document.addEventListener("focusin", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const keys = keysAround(target);
    // A list that drops down lives outside its control. The control is the place to return to.
    if (!keys.length || byPointer) return;
    if (keys[0] === "st-key-tour-start") keys.unshift("st-key-tour-next");
    const places = keys.map((key) => focusableIn(key).indexOf(target));
    last = { target, keys, places, path: location.pathname };
  });
  // After a click the arrow keys belong to the viewer, so the focus is left where it falls.
  document.addEventListener("pointerdown", () => ([last, byPointer] = [null, true]), true);
  document.addEventListener("keydown", () => (byPointer = false), true);
  return function restore() {
    const lost = last && (!last.target.isConnected || last.target.disabled);
    if (!lost || last.path !== location.pathname) return;
    if (![document.body, last.target].includes(document.activeElement)) return;
    for (const [i, key] of last.keys.entries()) {
      const candidates = focusableIn(key);
      const same = candidates.find((node) => node.tagName === last.target.tagName && node.textContent === last.target.textContent);
      const next = same ?? candidates.at(Math.min(last.places[i], candidates.length - 1));
      if (next) return next.focus({ preventScroll: true });
    }
  };
}

function nameForScreenReaders() {
  for (const input of document.querySelectorAll("input[type=file]:not([aria-label])")) {
    input.setAttribute("aria-label", "Choose a file");
  }
}

// On a phone the inputs stand below the answer, so a new input would seem to do nothing.
function backToTheAnswer() {
  if (all(".st-key-to-inputs")[0]?.checkVisibility()) all("[data-testid=stMain]")[0].scrollTo({ top: 0 });
}

function onClick({ target }) {
  if (target.closest(".st-key-to-inputs button")) all(".st-key-inputs")[0].scrollIntoView();
  if (target.closest(".st-key-inputs :is(.st-key-samples, .st-key-run, [class*=st-key-text-]) button, .st-key-shortcuts button")) backToTheAnswer();
  if (target.closest(".st-key-dismiss button")) document.cookie = "adaptviz-welcomed=1; max-age=31536000; path=/; samesite=strict";
  if (target.closest("[data-testid=stSidebarNavLink]")) {
    setTimeout(() => all("[data-testid=stSidebarCollapseButton] button[aria-expanded=true]")[0]?.click());
  }
}

if (!document.body.dataset.adaptviz) {
  document.body.dataset.adaptviz = "ready";
  const restoreFocus = keepFocus();
  new MutationObserver(() => {
    restoreFocus();
    nameForScreenReaders();
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["disabled"] });
  document.addEventListener("click", onClick);
  document.addEventListener("change", (event) => /** @type {Element} */ (event.target).matches("[type=file]") && backToTheAnswer(), true);
  // Plotly takes every touch for a drag. Kept from it, a swipe scrolls and a tap still shows values.
  document.addEventListener("touchstart", (event) => /** @type {Element} */ (event.target).closest(".js-plotly-plot") && event.stopPropagation(), true);
}

export default function () {}
