// Puts the step viewer, or the view of training runs, into Streamlit. Its state goes into the URL without a word to the server,
// which is told only when the user turns to an export menu.

import { mountTraining } from "../../figures/web/training.js";
import { mountViewer } from "../../figures/web/viewer.js";

const KEPT = ["step", "flip", "position", "costs"];
const CHOICES = "[role=radiogroup], [role=combobox]:not([aria-expanded=true])";

function readState() {
  const query = new URL(location.href).searchParams;
  const number = (name) => (/^[1-9]\d{0,8}$/.test(query.get(name)) ? Number(query.get(name)) : null);
  return KEPT.some(number) ? Object.fromEntries(KEPT.map((name) => [name, number(name)])) : null;
}

function writeState(state) {
  const url = new URL(location.href);
  for (const name of KEPT) {
    if (state[name]) url.searchParams.set(name, state[name]);
    else url.searchParams.delete(name);
  }
  history.replaceState(history.state, "", url);
}

// Mounting anew replaces every node. The focus goes to the control that stands where the focused one stood.
function rememberFocus(root) {
  const controls = () => [...root.querySelectorAll("button, input, [tabindex]")];
  const focused = root.getRootNode().activeElement;
  const alike = () => controls().filter((node) => node.className === focused?.className);
  const place = alike().indexOf(focused);
  return () => alike()[place]?.focus({ preventScroll: true });
}

export default function ({ data: [data], parentElement, setTriggerValue, setStateValue }) {
  const root = parentElement.querySelector("div#viewer");
  const earlier = root.viewer;
  const refocus = rememberFocus(root);
  earlier?.remove();
  const same = earlier?.id === data.id;
  const state = (same && earlier.unwritten ? earlier.state : readState()) ?? (same ? earlier.state : {});
  const viewer = (root.viewer = { id: data.id, state, told: earlier?.told, unwritten: false, remove: null });
  let waiting = null;

  function tell() {
    const message = JSON.stringify({ id: data.id, ...viewer.state });
    if (message !== viewer.told) setStateValue("shown", (viewer.told = message));
  }

  function onTurn(event) {
    // The root keeps it, as the click mounts the viewer anew. An option lives outside its list.
    if (event.type === "pointerdown" && !event.target.closest?.("[role=option]")) root.clicked = event.target.closest?.(".stElementContainer");
    if (event.target.closest?.("[class*=st-key-export-menu]")) tell();
  }

  function onTab(event) {
    if (event.key === "Tab") root.clicked = null;
  }

  const unmount = (data.updates ? mountTraining : mountViewer)(root, data, {
    state,
    fit: true,
    showQuestion: data.showQuestion,
    onPick: data.pickable ? (object) => setTriggerValue("picked", object + 1) : null,
    onCover: data.coverable ? (box) => setTriggerValue("covered", box) : null,
    // A click leaves the focus on a row of tools or a closed list, whose arrows only a keyboard user wants.
    arrowsFree: (event) => root.clicked?.contains(event.target) && !event.altKey && !event.metaKey && event.target.closest?.(CHOICES),
    onChange(next) {
      Object.assign(viewer, { state: next, unwritten: true });
      clearTimeout(waiting);
      // Browsers limit how often the URL may change.
      waiting = setTimeout(() => {
        writeState(next);
        viewer.unwritten = false;
      }, 200);
    },
  });
  refocus();
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  for (const type of ["pointerover", "pointerdown", "focusin"]) document.addEventListener(type, onTurn, options);
  document.addEventListener("keydown", onTab, options);
  viewer.remove = () => {
    clearTimeout(waiting);
    listening.abort();
    unmount();
  };
  root.style.setProperty("--scrubber-top", "3.75rem");
  writeState(state);
  return viewer.remove;
}
