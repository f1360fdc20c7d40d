// What the mouse, a finger and the keys do on a picture of the viewer.

const KEY_TURN = Math.PI / 12;

function listenTo(pane, pictures) {
  const { canvas, kind } = pane;
  let last;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    last = event;
    canvas.onpointermove(event);
  };
  canvas.onpointermove = (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
    if (kind === SURFACE) pictures.turn(right / 100, down / 100);
    else if (event.shiftKey) pictures.dragWindow(right, down);
    else pictures.moveTo(pane.voxelAt(event.offsetX, event.offsetY));
    last = event;
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const what = kind === SURFACE ? "surface" : "slices";
    if (kind === SURFACE || event.ctrlKey || pictures.view.shape[kind] === 1)
      pictures.zoomTo(what, pictures.zoom[what] - 0.05 * Math.sign(event.deltaY));
    else pictures.moveAlong(kind, pictures.cursor[kind] + Math.sign(event.deltaY));
  };
  canvas.onkeydown = (event) => {
    const arrow = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!arrow) return;
    event.preventDefault();
    if (kind === SURFACE) pictures.turn(arrow[0] * KEY_TURN, arrow[1] * KEY_TURN);
    else pictures.moveAlong(kind, pictures.cursor[kind] + arrow[0] + arrow[1]);
  };
}
