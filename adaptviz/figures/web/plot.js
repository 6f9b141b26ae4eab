// Draws a chart's description (adaptviz/chart.py). It is laid out in percentages, so it fills any box
// while its text keeps its size.

import { clamp, el, svg } from "./dom.js";

/** @import { Axis, Chart, Series } from "./types.js" */

const DASHES = { dash: "7 3", dot: "2 3", dashdot: "8 3 2 3", longdash: "12 4" };
const MARKERS = {
  square: "M-.85,-.85H.85V.85H-.85Z",
  diamond: "M0,-1.2L1.2,0L0,1.2L-1.2,0Z",
  x: "M-1,-.5L-.5,-1L0,-.5L.5,-1L1,-.5L.5,0L1,.5L.5,1L0,.5L-.5,1L-1,.5L-.5,0Z",
  cross: "M-1.1,-.4H-.4V-1.1H.4V-.4H1.1V.4H.4V1.1H-.4V.4H-1.1Z",
  star: "M0,-1.3L.3,-.4H1.25L.5,.15L.75,1.05L0,.5L-.75,1.05L-.5,.15L-1.25,-.4H-.3Z",
  "triangle-up": "M-1.1,.9L0,-1.1L1.1,.9Z",
  "triangle-down": "M-1.1,-.9L0,1.1L1.1,-.9Z",
};

const pc = (share) => `${+share.toFixed(3)}%`;

/** @param {Partial<Series>} series */
const dashes = ({ style, dash }) => DASHES[dash ?? (style === "dash" ? "dash" : "")];

/** @param {Partial<Series>} series */
function marker({ style, color, marker: name = style === "dot" ? "circle-open" : "circle" }, x, y, radius, says = "") {
  const [shape, look] = [MARKERS[name.replace("-open", "")], { class: name.endsWith("-open") ? "mark open" : "mark", color }];
  const title = says && svg("title", {}, says);
  if (!shape) return svg("circle", { ...look, cx: x, cy: y, r: radius }, title);
  return svg("svg", { x, y }, svg("path", { ...look, d: shape, transform: `scale(${radius})` }, title));
}

/** What stands for a series in a legend. @param {Partial<Series>} series */
export function swatch(series) {
  const { style, color } = series;
  if (style === "bar" || style === "tally") return el("i", { class: style, style: `color: ${color}` });
  const line = style !== "dot" && svg("line", { x2: 20, y1: 5, y2: 5, stroke: color, "stroke-dasharray": dashes(series) });
  return svg("svg", { class: "swatch", "aria-hidden": true }, line, (style === "dot" || series.marker) && marker(series, 10, 5, 3.5));
}

/** Each step has the room from one edge to the next. @param {Axis} axis */
const edgesOf = ({ places, range }) => [range[0], ...places.slice(1).map((place, i) => (place + places[i]) / 2), range[1]];

/**
 * Returns its node, and functions that move its cursor to a step, from 0, or to a value of x.
 * @param {Chart} chart
 * @param {{ axis?: Axis, stop?: number, onPick?: (x: number, step: number) => void }} [options]
 */
export function plot(chart, { axis = chart.x, stop, onPick } = {}) {
  const [[left, right], [bottom, top]] = [axis.range, chart.y.range];
  const x = (value) => (100 * (value - left)) / (right - left);
  const y = (value) => (100 * (top - value)) / (top - bottom);
  const edges = edgesOf(axis).map(x);
  const stretched = (...children) => svg("svg", { class: "lines", y: "-2%", height: "104%", viewBox: "0 -2 100 104", preserveAspectRatio: "none" }, children);

  function bars({ style, color }, points) {
    const floor = clamp(y(0), 0, 100);
    return points.map(([at, end, step]) => {
      const width = 2 * Math.min(at - edges[step], edges[step + 1] - at) * (style === "bar" ? 0.68 : 0.28);
      const [from, to] = [clamp(Math.min(end, floor), 0, 100), clamp(Math.max(end, floor), 0, 100)];
      return svg("rect", { class: style, x: pc(at - width / 2), width: pc(width), y: pc(from), height: pc(to - from), fill: color });
    });
  }

  /** @param {Series} series */
  function spread({ band, interval, x_interval: across, color }, points) {
    const known = (ends) => points.filter(([, , i]) => ends && ends[0][i] !== null && ends[1][i] !== null);
    const outline = (end) => known(band).map(([at, , i]) => `${at},${y(band[end][i])}`);
    const whiskers = [
      ...known(interval).map(([at, , i]) => `M${at},${y(interval[0][i])}V${y(interval[1][i])}`),
      ...known(across).map(([, high, i]) => `M${x(across[0][i])},${high}H${x(across[1][i])}`),
    ];
    return [
      band && svg("polygon", { class: "band", points: [...outline(0), ...outline(1).reverse()].join(" "), fill: color }),
      whiskers.length > 0 && svg("path", { class: "whiskers", d: whiskers.join(""), stroke: color }),
    ];
  }

  /** @param {Series} series */
  function marks(series) {
    const { values, style, color, hover } = series;
    const places = series.x ?? axis.places;
    const points = values.flatMap((value, i) => (value === null ? [] : [[x(places[i]), y(value), i]]));
    if (style === "bar" || style === "tally") return bars(series, points);
    // The pen lifts over a gap, and comes down with a dot, so that a value between two gaps still shows.
    const strokes = points.map(([at, high, i]) => ((values[i - 1] ?? null) === null ? `M${at},${high}h0` : `L${at},${high}`));
    const line = style !== "dot" && svg("path", { class: "line", d: strokes.join(""), stroke: color, "stroke-dasharray": dashes(series) });
    const radius = series.size ? series.size / 2 : values.length > 24 ? 1.6 : 3;
    const dots = points.map(([at, high, i]) => {
      if (high < -0.5) return marker({ color, marker: "triangle-up" }, pc(at), 0, 3.3);
      return high <= 100.5 && (style === "line" || style === "dot") && marker(series, pc(at), pc(high), radius, hover?.[i]);
    });
    return [stretched(...spread(series, points), line), ...dots];
  }

  function pick(event) {
    const box = drawing.getBoundingClientRect();
    const share = (event.clientX - box.left) / box.width;
    onPick(left + share * (right - left), edges.findLastIndex((edge) => edge <= 100 * share));
  }

  const stopAt = stop && pc(x(axis.places[stop - 1]));
  const titled = Boolean(chart.y.title);
  const drawing = svg(
    "svg",
    { role: "img", "aria-label": stop ? `${chart.title} (stops at step ${stop})` : chart.title, ...(onPick && { onclick: pick, class: "pickable" }) },
    stop && svg("rect", { class: "unused", x: pc(edges[stop]), width: pc(100 - edges[stop]), height: "100%" }),
    chart.y.ticks.map(([level, label]) => [
      svg("line", { class: "rule", x2: "100%", y1: pc(y(level)), y2: pc(y(level)) }),
      svg("text", { x: -5, y: pc(y(level)), dy: "0.35em", "text-anchor": "end" }, label),
    ]),
    axis.ticks.map(([value, label]) => {
      const anchor = x(value) < 4 && !titled ? "start" : x(value) > 96 && label.length > 2 ? "end" : null; // clear of the axis' title and of the edge
      return svg("text", { class: "tick", x: pc(x(value)), y: "100%", dy: "1.35em", "text-anchor": anchor }, label);
    }),
    titled
      ? [svg("text", { x: "-3em", dy: "-0.7em", "text-anchor": "start" }, chart.y.title), svg("text", { x: "50%", y: "100%", dy: "2.7em" }, axis.title)]
      : svg("text", { x: -4, y: "100%", dy: "1.35em", "text-anchor": "end" }, axis.title.toLowerCase()),
    stop && [svg("line", { class: "stop", x1: stopAt, x2: stopAt, y2: "100%" }), svg("text", { class: "stop", x: stopAt, dy: "-0.45em" }, "stop")],
    chart.series.filter(({ shown }) => shown !== "hidden").flatMap(marks),
  );
  // Outside the drawing, so that moving it leaves the drawing as it is.
  const cursor = el("i", { style: "transform: scaleX(0)" });
  const cover = (from, width) => (cursor.style.transform = `translateX(${pc(from)}) scaleX(${width / 100})`);
  const margin = Math.max(2.7, 0.6 * Math.max(axis.title.length * Number(!titled), ...chart.y.ticks.map(([, label]) => label.length + 1)));
  return {
    node: el("div", { class: titled ? "plot titled" : "plot", style: `--margin: ${titled ? Math.max(3, margin) : margin}em` }, el("div", { class: "cursor" }, cursor), drawing),
    moveToStep: (step) => cover(edges[step], edges[step + 1] - edges[step]),
    moveTo: (value) => cover(x(value) - 0.6, 1.2),
  };
}

/** A key for each named series, and after it its node of `readings`. @param {Chart} chart */
export const keys = (chart, readings = []) =>
  chart.series.flatMap((series, i) => (series.shown ? [] : [el("span", {}, swatch(series), series.name, readings[i])]));
