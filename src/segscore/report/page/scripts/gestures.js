// What the mouse, a finger and the keys do on a picture of the viewer.

const KEY_TURN = Math.PI / 12;

function listenTo(pane, viewer) {
  const { canvas, kind } = pane;
  let last;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    last = event;
    canvas.onpointermove(event);
  };
  canvas.onpointermove = (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    if (kind === SURFACE) viewer.turn((event.clientX - last.clientX) / 100, (event.clientY - last.clientY) / 100);
    else viewer.moveTo(pane.voxelAt(event.offsetX, event.offsetY));
    last = event;
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const what = kind === SURFACE ? "surface" : "slices";
    if (kind === SURFACE || event.ctrlKey || viewer.view.shape[kind] === 1)
      viewer.zoomTo(what, viewer.zoom[what] - 0.05 * Math.sign(event.deltaY));
    else viewer.moveAlong(kind, viewer.cursor[kind] + Math.sign(event.deltaY));
  };
  canvas.onkeydown = (event) => {
    const arrow = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!arrow) return;
    event.preventDefault();
    if (kind === SURFACE) viewer.turn(arrow[0] * KEY_TURN, arrow[1] * KEY_TURN);
    else viewer.moveAlong(kind, viewer.cursor[kind] + arrow[0] + arrow[1]);
  };
}
