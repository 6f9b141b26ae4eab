// One trace's views. Each returns its node, and show(step) if it depends on the step.

function verdict(panel) {
  const count = panel.guesses.length;
  const how = panel.forced ? "made to stop" : "stopped";
  const steps = panel.stop < count ? `${how} at step ${panel.stop} of ${count}` : `used all ${count} steps`;
  return el(
    "header",
    {},
    el(
      "p",
      { class: "verdict" },
      panel.title && el("span", { class: "title" }, panel.title),
      el("strong", { class: "answer" }, panel.answer),
      el("span", {}, `${percent(panel.confidence)} sure · ${steps}`),
      panel.label !== null && el("span", {}, panel.label === panel.answer ? "· right" : `· should be ${panel.label}`),
      el("span", { class: "model" }, `${panel.rule} · ${panel.model}`),
    ),
    panel.warnings.map((text) => el("p", { class: "warning", role: "alert" }, text)),
  );
}

function filmStrip(panel, painter, go) {
  const frames = panel.guesses.map((guess, step) => {
    const canvas = painter?.canvas(150, `Step ${step + 1}`);
    painter?.ready.then(() => painter.attention(canvas, step));
    const [kind, note] =
      step + 1 === panel.stop ? ["stop", ", where it stopped"] : step < panel.stop ? ["", ""] : ["saved", ", not needed"];
    const title = `Step ${step + 1}${note}: ${guess}`;
    return el(
      "button",
      { type: "button", class: `frame ${kind}`, title, "aria-label": title, tabindex: -1, onclick: () => go(step) },
      canvas,
      el("span", {}, el("b", {}, `${step + 1}`), `: ${guess}`),
    );
  });
  const node = el("div", { class: "strip", style: `--frames: ${Math.min(frames.length, 20)}` }, frames);
  return { node, show: (step) => frames.forEach((frame, i) => frame.classList.toggle("current", i === step)) };
}

function wordRow(words, look) {
  const spans = words.map((word) => el("span", {}, word));
  function show(step) {
    look(step).forEach(([background, title], i) => Object.assign(spans[i], { title }).style.setProperty("background", background));
  }
  return { node: el("p", { class: "words" }, spans), show };
}

// A canvas that names what the pointer is over.
function pointable(painter, label, paint, describe, onPick) {
  const canvas = painter.canvas(900, label);
  const tip = el("div", { class: "tip", hidden: "" });
  let [step, under, loaded] = [0, { object: -1 }, false];
  function show(next = step) {
    step = next;
    if (loaded) paint(canvas, step, under.object);
    tip.hidden = under.object < 0 && !under.cell;
    if (!tip.hidden) tip.textContent = describe(step, under);
  }
  function point(event) {
    under = event.type === "pointerleave" ? { object: -1 } : painter.at(event);
    canvas.style.cursor = onPick && under.object >= 0 ? "pointer" : "";
    show();
  }
  const onclick = (event) => painter.at(event).object >= 0 && onPick?.(painter.at(event).object);
  fill(canvas, { onpointermove: point, onpointerleave: point, onclick }, []);
  painter.ready.then(() => show(step, (loaded = true)));
  const node = el("div", { class: "picture", style: `--aspect: ${canvas.width / canvas.height}` }, canvas, tip);
  return { node, show };
}

function objectList(panel, onPick) {
  const weights = panel.objects.map(() => el("b"));
  const chips = panel.objects.map(({ name, confidence }, i) =>
    el(
      onPick ? "button" : "span",
      { class: "chip", title: `Seen with ${percent(confidence)} confidence`, ...(onPick && { onclick: () => onPick(i) }) },
      confidence < 0.8 ? `${name} (unsure)` : name,
      weights[i],
    ),
  );
  function show(step) {
    if (!panel.attention || Array.isArray(panel.attention[0][0])) return;
    chips.forEach((chip, i) => {
      weights[i].textContent = percent(panel.attention[step][i]);
      chip.style.background = tint(panel.color, 0.45 * panel.light[step][i]);
    });
  }
  const heading = el("span", { class: "caption" }, `It sees ${chips.length} object${chips.length === 1 ? "" : "s"}:`);
  return { node: el("p", { class: "objects" }, heading, chips), show };
}

function attentionViews(panel, painter, onPick) {
  const describe = (step, { object, cell }) => {
    if (cell) return `Row ${cell[0] + 1}, column ${cell[1] + 1}: ${(100 * panel.attention[step][cell[0]][cell[1]]).toFixed(2)}%`;
    const weight = panel.attention ? `: ${percent(panel.attention[step][object])} of the attention` : "";
    const match = panel.matches ? `, matches ${percent(panel.matches[step][object])}` : "";
    return panel.objects[object].name + weight + match;
  };
  const shades = (step) => {
    const weights = panel.wordAttention?.[step] ?? [];
    return weights.map((weight) => [tint(panel.color, (0.6 * weight) / largest(weights)), percent(weight)]);
  };
  return [
    panel.words.length && wordRow(panel.words, shades),
    painter && pointable(painter, "Where the model looks", painter.attention, describe, onPick),
  ];
}

function creditViews(panel, painter) {
  const { title, poles, colors, method, change, error, words, objects, attributes } = panel.credit;
  const shades = (step) =>
    words[step].map((value) => [tint(colors[Number(value > 0)], (0.7 * Math.abs(value)) / largest(words[step])), signed(value)]);
  const describe = (step, { object, cell }) => {
    if (cell || !objects) return cell ? `Row ${cell[0] + 1}, column ${cell[1] + 1}` : panel.objects[object].name;
    const parts = Object.entries(attributes).map(([name, values]) => `${name} ${signed(values[step][object])}`);
    return `${panel.objects[object].name}: ${signed(objects[step][object])}\n${parts.join(", ")}`;
  };
  const key = (side) => el("span", {}, el("i", { class: "bar", style: `color: ${colors[side]}` }), `for ${poles[side]}`);
  const check = el("span", { class: "check" });
  function show(step) {
    const missed = error ? `; convergence error ${Math.abs(error[step]).toFixed(3)}` : "";
    check.textContent = `${method}. Log-odds ${signed(change[step])} from the baseline${missed}.`;
  }
  return [
    { node: el("h3", {}, title) },
    words && wordRow(panel.words, shades),
    painter && pointable(painter, title, painter.credit, describe),
    { node: el("p", { class: "legend" }, key(1), key(0), check), show },
  ];
}

function makePanel(panel, go, onPick) {
  const painter = panel.picture && makePainter(panel);
  const views = [];
  const group = (kind, parts) => {
    const present = parts.filter(Boolean);
    views.push(...present);
    return present.length ? el("div", { class: kind }, present.map((view) => view.node)) : null;
  };
  const [answers, ...others] = panel.charts;
  const seen = attentionViews(panel, painter, onPick);
  const heading = panel.attention && painter ? "Where it looks" : panel.wordAttention ? "What it reads" : "What it is given";
  const body = el(
    "div",
    { class: panel.credit ? "body explained" : "body" },
    group("seen", [seen.some(Boolean) && { node: el("h3", {}, heading) }, ...seen, panel.objects.length && objectList(panel, onPick)]),
    panel.credit && group("credit", creditViews(panel, painter)),
    group("cards", [answerBars(answers), ...others.map((chart) => stepChart(chart, panel, go))]),
  );
  const strip = group("film", [filmStrip(panel, painter, go)]);
  const show = (step) => views.forEach((view) => view.show?.(Math.min(step, panel.guesses.length - 1)));
  return { head: verdict(panel), strip, body, show };
}
