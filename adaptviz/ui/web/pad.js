// A pad to draw one digit on. It also shows the sample or upload in use, until the next stroke.

export default function ({ data, parentElement, setTriggerValue }) {
  const canvas = parentElement.querySelector("canvas");
  const pen = canvas.getContext("2d");

  function wipe() {
    pen.fillStyle = "white";
    pen.fillRect(0, 0, canvas.width, canvas.height);
  }

  function draw(event) {
    const box = canvas.getBoundingClientRect();
    const point = [((event.clientX - box.left) * canvas.width) / box.width, ((event.clientY - box.top) * canvas.height) / box.height];
    Object.assign(pen, { lineWidth: 20, lineCap: "round", strokeStyle: "#141414" });
    pen.beginPath();
    pen.moveTo(...(canvas.last ?? point));
    pen.lineTo(...point);
    pen.stroke();
    canvas.last = point;
  }

  canvas.onpointerdown = (event) => {
    if (!canvas.drawn) wipe();
    Object.assign(canvas, { drawn: true, shown: null });
    canvas.setPointerCapture(event.pointerId);
    draw(event);
  };
  canvas.onpointermove = (event) => canvas.last && draw(event);
  canvas.onpointerup = canvas.onpointercancel = () => {
    if (canvas.last) setTriggerValue("drawing", canvas.toDataURL());
    canvas.last = null;
  };
  parentElement.querySelector("button").onclick = wipe;

  if (canvas.shown === data.picture || (data.drawn && canvas.drawn)) return;
  Object.assign(canvas, { shown: data.picture, drawn: data.drawn });
  const image = Object.assign(new Image(), { src: data.picture });
  image.onload = () => {
    const zoom = canvas.width / Math.max(image.width, image.height);
    const [width, height] = [image.width * zoom, image.height * zoom];
    wipe();
    pen.drawImage(image, (canvas.width - width) / 2, (canvas.height - height) / 2, width, height);
  };
}
