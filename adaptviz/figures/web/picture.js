// The picture on a canvas: lit by attention, or coloured by attribution.

const loadImage = (url) => Object.assign(new Image(), { src: url });

function outlinePath(points) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  path.closePath();
  return path;
}

function makePainter(panel) {
  const [width, height] = panel.picture.size;
  const image = loadImage(panel.picture.url);
  const maps = (panel.credit?.maps ?? []).map(loadImage);
  const paths = panel.objects.map((object) => outlinePath(object.outline));
  const isGrid = Array.isArray(panel.light?.[0][0]);
  const cells = document.createElement("canvas");

  function begin(canvas) {
    const pen = canvas.getContext("2d");
    pen.setTransform(canvas.width / width, 0, 0, canvas.height / height, 0, 0);
    pen.imageSmoothingEnabled = width > 64;
    pen.lineJoin = "round";
    return pen;
  }

  function paintPicture(pen, veil) {
    pen.globalAlpha = 1;
    pen.drawImage(image, 0, 0, width, height);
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
    const hue = [1, 3, 5].map((at) => parseInt(panel.color.slice(at, at + 2), 16));
    rows.flat().forEach((lit, i) => {
      const color = [12, 14, 20].map((dark, channel) => dark + lit * (hue[channel] - dark));
      pixels.data.set([...color, 255 * (panel.picture.dim * (1 - lit) + 0.4 * lit)], 4 * i);
    });
    small.putImageData(pixels, 0, 0);
    paintPicture(pen, 0);
    pen.drawImage(cells, 0, 0, width, height);
  }

  function attention(canvas, step, hovered = -1) {
    const pen = begin(canvas);
    const light = panel.light?.[step];
    if (isGrid) return paintGrid(pen, light);
    paintPicture(pen, light ? panel.picture.dim : 0);
    if (!light) return;
    const order = panel.solid ? panel.order : [...panel.order].sort((a, b) => light[a] - light[b]);
    for (const i of order) {
      inside(pen, i, () => paintPicture(pen, panel.picture.dim * (1 - light[i])));
      outline(pen, i, panel.color, light[i]);
    }
    if (hovered >= 0) outline(pen, hovered, "white", 0.9);
  }

  function credit(canvas, step) {
    const { objects, colors, frame } = panel.credit;
    const pen = begin(canvas);
    paintGrey(pen);
    if (frame) return pen.drawImage(maps[step], frame[0], frame[1], frame[2] - frame[0], frame[3] - frame[1]);
    const most = largest(objects[step]);
    for (const i of panel.order) {
      const share = Math.abs(objects[step][i]) / most;
      const color = colors[Number(objects[step][i] > 0)];
      inside(pen, i, () => {
        if (panel.solid) paintGrey(pen);
        Object.assign(pen, { fillStyle: color, globalAlpha: (panel.solid ? 0.85 : 0.45) * share });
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
      const clamp = (share, count) => Math.max(0, Math.min(count - 1, Math.floor(share * count)));
      return { object: -1, cell: [clamp(y, panel.light[0].length), clamp(x, panel.light[0][0].length)] };
    }
    const pen = cells.getContext("2d");
    return { object: panel.order.findLast((i) => pen.isPointInPath(paths[i], x * width, y * height)) ?? -1 };
  }

  function canvas(side, label) {
    const zoom = side / Math.max(width, height);
    const size = { width: Math.ceil(width * zoom), height: Math.ceil(height * zoom) };
    return el("canvas", { ...size, role: "img", "aria-label": label });
  }

  const ready = Promise.allSettled([image, ...maps].map((one) => one.decode()));
  return { attention, credit, at, canvas, ready };
}
