// Puts the step heatmaps into Streamlit.

import { mountHeatmap } from "../../figures/web/heatmap.js";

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

export default function ({ data: [data], parentElement, setTriggerValue }) {
  const root = parentElement.querySelector("div#heatmap");
  root.choose = (cell) => setTriggerValue("cell", cell);
  const drawn = JSON.stringify(data);
  if (root.drawn === drawn) return; // keeps the place while a cell's examples are open
  root.drawn = drawn;
  mountHeatmap(root, data, (cell, table) => {
    afterDialog(() => table.focus({ preventScroll: true }));
    root.choose(cell);
  });
}
