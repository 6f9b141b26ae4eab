// The picture on a canvas: lit by attention, or coloured by attribution.

import { clamp, el, largest } from "./dom.js";

/** @import { Side } from "./types.js" */

const loadImage = (url) => Object.assign(new Image(), { src: url });

// The last pictures, decoded and at each size that was drawn. A further question comes with the same one.
const kept = new Map();

function keptPicture(url) {
  if (!kept.has(url)) {
    if (kept.size > 2) kept.clear();
    kept.set(url, { image: loadImage(url), scaled: new Map() });
  }
  return kept.get(url);
}

function outlinePath(points) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  path.closePath();
  return path;
}

// The border of a grid's strong cells, as in overlay.py. A tint alone is lost on a photo of the same colour.
function strongBorder(rows, least, width, height) {
  const [across, down] = [width / rows[0].length, height / rows.length];
  const strong = (y, x) => rows[y]?.[x] >= least;
  const path = new Path2D();
  for (let y = 0; y <= rows.length; y++) {
    for (let x = 0; x <= rows[0].length; x++) {
      if (strong(y, x) !== strong(y - 1, x)) path.rect(x * across, y * down, across, 0);
      if (strong(y, x) !== strong(y, x - 1)) path.rect(x * across, y * down, 0, down);
    }
  }
  return path;
}

/** @param {Side} side */
export function makePainter(side) {
  const [width, height] = side.picture.size;
  const { image, scaled } = keptPicture(side.picture.url);
  const maps = (side.credit?.maps ?? []).map(loadImage);
  const paths = side.objects.map((object) => outlinePath(object.outline));
  const isGrid = Array.isArray(side.light?.[0][0]);
  const cells = document.createElement("canvas");

  function begin(canvas) {
    const pen = canvas.getContext("2d");
    pen.setTransform(canvas.width / width, 0, 0, canvas.height / height, 0, 0);
    pen.imageSmoothingEnabled = width > 64;
    pen.lineJoin = "round";
    return pen;
  }

  // Scaling the picture is most of the work of a step, so it is done once for each size of canvas.
  function scaledFor({ width, height }) {
    if (!scaled.has(width)) {
      const pen = el("canvas", { width, height }).getContext("2d");
      Object.assign(pen, { imageSmoothingEnabled: image.width > 64, imageSmoothingQuality: "high" });
      pen.drawImage(image, 0, 0, width, height);
      if (scaled.size > 3) scaled.clear();
      scaled.set(width, pen.canvas);
    }
    return scaled.get(width);
  }

  function paintPicture(pen, veil) {
    pen.save();
    pen.resetTransform();
    pen.drawImage(scaledFor(pen.canvas), 0, 0);
    pen.restore();
    if (!veil) return;
    pen.fillStyle = `rgb(12 14 20 / ${veil})`;
    pen.fillRect(0, 0, width, height);
  }

  // The objects' own colours would be taken for credit.
  function paintGrey(pen) {
    paintPicture(pen, 0.4);
    Object.assign(pen, { globalCompositeOperation: "saturation", fillStyle: "gray" });
    pen.fillRect(0, 0, width, height);
    pen.globalCompositeOperation = "source-over";
  }

  function inside(pen, i, paint) {
    pen.save();
    pen.clip(paths[i]);
    paint();
    pen.restore();
  }

  function outline(pen, i, color, alpha) {
    Object.assign(pen, { strokeStyle: color, globalAlpha: alpha, lineWidth: width / (pen.canvas.width < 200 ? 60 : 190) });
    pen.stroke(paths[i]);
    pen.globalAlpha = 1;
  }

  function paintGrid(pen, rows) {
    Object.assign(cells, { width: rows[0].length, height: rows.length });
    const small = cells.getContext("2d");
    const pixels = small.createImageData(cells.width, cells.height);
    const hue = [1, 3, 5].map((at) => parseInt(side.color.slice(at, at + 2), 16));
    rows.flat().forEach((lit, i) => {
      const color = [12, 14, 20].map((dark, channel) => dark + lit * (hue[channel] - dark));
      pixels.data.set([...color, 255 * (side.picture.dim * (1 - lit) + 0.4 * lit)], 4 * i);
    });
    small.putImageData(pixels, 0, 0);
    paintPicture(pen, 0);
    pen.drawImage(cells, 0, 0, width, height);
    Object.assign(pen, { strokeStyle: "white", lineWidth: width / (pen.canvas.width < 200 ? 100 : 260) });
    pen.stroke(strongBorder(rows, side.picture.strong, width, height));
  }

  function paintObjects(pen, light) {
    paintPicture(pen, side.picture.dim);
    const order = side.solid ? side.order : [...side.order].sort((a, b) => light[a] - light[b]);
    for (const i of order) {
      inside(pen, i, () => paintPicture(pen, side.picture.dim * (1 - light[i])));
      outline(pen, i, side.color, light[i]);
    }
  }

  // The pixels still show an object that a what-if took away, so it is crossed out.
  function crossOut(pen) {
    for (const { outline: points } of side.removed) {
      const path = outlinePath(points);
      const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
      const [left, top, right, bottom] = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
      Object.assign(pen, { fillStyle: "rgb(12 14 20 / 0.6)", strokeStyle: "white", lineWidth: width / 190 });
      pen.fill(path);
      pen.stroke(path);
      pen.stroke(new Path2D(`M${left},${top}L${right},${bottom}M${left},${bottom}L${right},${top}`));
    }
  }

  function attention(canvas, step, hovered = -1) {
    const pen = begin(canvas);
    const light = side.light?.[step];
    if (!light) paintPicture(pen, 0);
    else if (isGrid) paintGrid(pen, light);
    else paintObjects(pen, light);
    crossOut(pen);
    if (hovered >= 0) outline(pen, hovered, "white", 0.9);
  }

  function credit(canvas, step) {
    const { objects, colors, frame } = side.credit;
    const pen = begin(canvas);
    paintGrey(pen);
    const [left, top, right, bottom] = frame ?? [0, 0, width, height];
    pen.imageSmoothingEnabled = maps[step]?.width > 32; // a coarse map is of regions, whose edges are real
    if (maps.length) return pen.drawImage(maps[step], left, top, right - left, bottom - top);
    const most = largest(objects[step]);
    for (const i of side.order) {
      const share = Math.abs(objects[step][i]) / most;
      const color = colors[Number(objects[step][i] > 0)];
      inside(pen, i, () => {
        if (side.solid) paintGrey(pen);
        Object.assign(pen, { fillStyle: color, globalAlpha: (side.solid ? 0.85 : 0.45) * share });
        pen.fill(paths[i]);
      });
      outline(pen, i, color, share);
    }
  }

  // What is under the pointer: an object's index, or a grid's cell.
  function at(event) {
    const box = event.target.getBoundingClientRect();
    const x = (event.clientX - box.left) / box.width;
    const y = (event.clientY - box.top) / box.height;
    if (isGrid) {
      const place = (share, count) => clamp(Math.floor(share * count), 0, count - 1);
      return { object: -1, cell: [place(y, side.light[0].length), place(x, side.light[0][0].length)] };
    }
    const pen = cells.getContext("2d");
    return { object: side.order.findLast((i) => pen.isPointInPath(paths[i], x * width, y * height)) ?? -1 };
  }

  const sized = (across) => ({ width: Math.ceil(across), height: Math.ceil((across * height) / width) });
  const canvas = (length, label) => el("canvas", { ...sized(length * Math.min(1, width / height)), role: "img", "aria-label": label });

  const ready = Promise.allSettled([image, ...maps].map((one) => one.decode()));
  const isReady = () => [image, ...maps].every((one) => one.complete);
  return { attention, credit, at, canvas, sized, ready, isReady };
}
