// New coins for a rule that stops by chance. Flip k is what Python gives for `trace.replace(key=key + k)`.

import { el, write } from "./dom.js";

/** @import { Side } from "./types.js" */

const MOST_TALLIED = 100_000;

// As `_coins` in halting/pondernet.py, which a test holds it to.
function coin(seed, key, n) {
  const wrap = (value) => BigInt.asUintN(64, value);
  let x = wrap(key);
  for (const part of [seed, BigInt(n)]) {
    x = wrap(x + part + 0x9e3779b97f4a7c15n);
    x = wrap((x ^ (x >> 30n)) * 0xbf58476d1ce4e5b9n);
    x = wrap((x ^ (x >> 27n)) * 0x94d049bb133111ebn);
    x ^= x >> 31n;
  }
  return Number(x >> 40n) / 2 ** 24;
}

// Returns a function from the number of flips to the outcome of the last, with a tally of them all.
/** @param {Side} side */
export function flipper(side) {
  const { gates, coinChart, coinSeries } = side.coins;
  const [seed, key] = [BigInt(side.coins.seed), BigInt(side.coins.key)];
  const toss = (flip, step) => coin(seed, key + BigInt(flip), step + 1);
  const stopOf = (flip) => gates.findIndex((gate, step) => toss(flip, step) < gate) + 1;
  let [done, counts] = [0, gates.map(() => 0)];

  return (flip) => {
    if (flip < done || flip - done > MOST_TALLIED) [done, counts] = [Math.max(0, flip - MOST_TALLIED), gates.map(() => 0)];
    while (done < flip) counts[stopOf(++done) - 1]++;
    const [stop, coins] = [stopOf(flip), gates.map((_, step) => toss(flip, step))];
    const total = counts.reduce((sum, n) => sum + n);
    const charts = structuredClone(side.charts);
    charts[coinChart].series[coinSeries].values = coins;
    charts[coinChart].formulas = coins.map(
      (value, i) => `coin = ${value.toFixed(3)}, λ_${i + 1} = ${gates[i].toFixed(3)}: ${value < gates[i] ? "stop" : "go on"}`,
    );
    charts[coinChart].series.push({ name: "your flips", values: counts.map((n) => n / total), style: "tally", color: "var(--ink)" });
    const mean = counts.reduce((sum, n, step) => sum + n * (step + 1), 0) / total;
    return { ...side.endings[stop - 1], stop, charts, mean };
  };
}

export function flipControls(viewer) {
  const status = el("span", { class: "caption", role: "status" });
  const button = (label, times) => el("button", { type: "button", onclick: () => viewer.flip(times) }, label);
  function show(flip, outcomes) {
    const means = outcomes.filter(({ mean }) => mean).map(({ mean }) => mean.toFixed(2));
    const count = flip === 1 ? "1 flip" : `${flip} flips`;
    write(status, flip ? `${count}, mean ${means.join(" and ")} steps.` : "Its stop is a matter of chance: new coins may stop it elsewhere.");
  }
  return { node: el("p", { class: "flips" }, button("Flip again", 1), button("Flip 1,000 times", 1000), status), show };
}
