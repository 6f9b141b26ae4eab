// Puts the step viewer into Streamlit. The step goes into the URL without a word to the server.

function rememberStep(step) {
  const url = new URL(location.href);
  if (step) url.searchParams.set("step", step);
  else url.searchParams.delete("step");
  history.replaceState(history.state, "", url);
}

export default function ({ data: [data], parentElement, setTriggerValue }) {
  const root = parentElement.querySelector("div#viewer");
  const earlier = root.viewer;
  earlier?.remove();
  const linked = parseInt(new URL(location.href).searchParams.get("step"));
  const step = earlier ? earlier.id === data.id && earlier.step : linked;
  let waiting;
  const viewer = (root.viewer = { id: data.id, step });
  const unmount = mountViewer(root, data, {
    step,
    showQuestion: data.showQuestion,
    onPick: data.pickable ? (object) => setTriggerValue("picked", object + 1) : null,
    onStep(next) {
      viewer.step = next;
      clearTimeout(waiting);
      waiting = setTimeout(rememberStep, 200, next); // browsers limit how often the URL may change
    },
  });
  viewer.remove = () => {
    clearTimeout(waiting);
    unmount();
  };
  rememberStep(step);
  return viewer.remove;
}
