// A view's masks and scan, and their slices as arrays.

const IN_REFERENCE = 1;
const IN_PREDICTION = 2;
const IN_SHADOW = 4;

/** The axes that run down and across the screen in the slices of an axis. */
const planeAxes = (axis) => [0, 1, 2].filter((other) => other !== axis);

/** A view's blob, with its masks and scan decoded. */
async function loadView(name) {
  const view = await unpack(name);
  for (const panel of view.panels) {
    panel.edges = [panel.reference, panel.prediction].map((lengths) => {
      let total = 0;
      return Float64Array.from(lengths, (length) => (total += length));
    });
  }
  if (view.scan) view.scan.grey = await decodeStrips(view.scan);
  return view;
}

async function decodeStrips({ shape, strips }) {
  const grey = new Uint8Array(shape[0] * shape[1] * shape[2]);
  let filled = 0;
  for (const strip of strips) {
    const picture = await createImageBitmap(new Blob([strip], { type: "image/jpeg" }));
    const context = new OffscreenCanvas(picture.width, picture.height).getContext("2d", { willReadFrequently: true });
    context.drawImage(picture, 0, 0);
    const { data } = context.getImageData(0, 0, picture.width, picture.height);
    for (let at = 0; at < data.length; at += 4) grey[filled++] = data[at];
  }
  return grey;
}

/** Call `visit(pixel, voxel)` for each voxel of a slice, in rising order of both. */
function eachVoxel(shape, axis, index, visit) {
  const [down, across] = planeAxes(axis);
  const strides = [shape[1] * shape[2], shape[2], 1];
  for (let row = 0, pixel = 0; row < shape[down]; row++) {
    const first = index * strides[axis] + row * strides[down];
    for (let column = 0; column < shape[across]; column++) visit(pixel++, first + column * strides[across]);
  }
}

/** Which masks hold each pixel of a slice. */
function maskSlice(view, panel, axis, index) {
  const [rows, columns] = planeAxes(axis).map((other) => view.shape[other]);
  const flags = new Uint8Array(rows * columns);
  panel.edges.forEach((edges, side) => {
    let passed = 0;
    eachVoxel(view.shape, axis, index, (pixel, voxel) => {
      while (passed < edges.length && edges[passed] <= voxel) passed++;
      flags[pixel] |= (passed & 1) << side;
    });
  });
  return { flags, rows, columns };
}

/** Add the reference's shadow along the axis, which shows where a slice that misses it lies. */
function addShadow({ flags, columns }, view, panel, axis) {
  const [down, across] = planeAxes(axis);
  const [edges] = panel.edges;
  const width = view.shape[2];
  for (let run = 0; run < edges.length; run += 2) {
    const line = Math.floor(edges[run] / width);
    const voxel = [Math.floor(line / view.shape[1]), line % view.shape[1], edges[run] % width];
    const first = voxel[down] * columns + voxel[across];
    for (let step = 0; step < (axis === 2 ? 1 : edges[run + 1] - edges[run]); step++) flags[first + step] |= IN_SHADOW;
  }
}
