// A pad to draw one digit on. It also shows the sample or upload in use, until the next stroke.

export default function ({ data: [picture, drawn], parentElement, setTriggerValue }) {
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
    Object.assign(canvas, { drawn: true, stroked: true, shown: undefined });
    canvas.setPointerCapture(event.pointerId);
    draw(event);
  };
  // After Back or Forward, the server's copy is the one to show.
  window.onpopstate = () => (canvas.stroked = false);
  canvas.onpointermove = (event) => canvas.last && draw(event);
  canvas.onpointerup = canvas.onpointercancel = () => {
    if (canvas.last) setTriggerValue("drawing", canvas.toDataURL());
    canvas.last = null;
  };
  parentElement.querySelector("button").onclick = () => {
    wipe();
    setTriggerValue("cleared", true);
  };

  // The server's copy of a drawing may be a stroke behind the pad, so the pad keeps its own.
  const ownStrokes = drawn && picture && canvas.stroked;
  if (canvas.shown === picture || canvas.last || ownStrokes) return;
  canvas.stroked = false;
  Object.assign(canvas, { shown: picture, drawn });
  if (!picture) return wipe();
  const image = Object.assign(new Image(), { src: picture });
  image.onload = () => {
    const zoom = canvas.width / Math.max(image.width, image.height);
    const [width, height] = [image.width * zoom, image.height * zoom];
    wipe();
    pen.drawImage(image, (canvas.width - width) / 2, (canvas.height - height) / 2, width, height);
  };
}
