// Drawing one slice of a view: the scan, the two masks and their outlines.

const IN_REFERENCE = 1;
const IN_PREDICTION = 2;
const IN_SHADOW = 4;
const MAX_OUTLINE_EDGES = 12000;
const MARK_COLOUR = "#cbd2d9";

const rgb = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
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

/**
 * The edges of the pixels within `seen`, so that the outline shows exactly what was scored.
 * Null where there are too many to tell apart, as in a vessel tree from afar.
 */
function outline({ flags, rows, columns }, side, [top, bottom, left, right]) {
  const path = new Path2D();
  const inside = (row, column) => row >= 0 && column >= 0 && row < rows && column < columns && (flags[row * columns + column] & side) > 0;
  let edges = 0;
  const edge = (row, column, toRow, toColumn) => {
    path.moveTo(column, row);
    path.lineTo(toColumn, toRow);
    edges++;
  };
  for (let row = Math.max(top, 0); row <= Math.min(bottom, rows); row++) {
    for (let column = Math.max(left, 0); column <= Math.min(right, columns); column++) {
      const here = inside(row, column);
      if (here !== inside(row - 1, column)) edge(row, column, row, column + 1);
      if (here !== inside(row, column - 1)) edge(row, column, row + 1, column);
    }
    if (edges > MAX_OUTLINE_EDGES) return null;
  }
  return path;
}

function picture(rows, columns, fill) {
  const canvas = new OffscreenCanvas(columns, rows);
  const pixels = new ImageData(columns, rows);
  fill(new Uint32Array(pixels.data.buffer));
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(pixels, 0, 0);
  return canvas;
}

const packed = (colour, opacity) => new Uint32Array(Uint8Array.of(...rgb(colour), 255 * opacity).buffer)[0];

/** The first and last row and column that hold a mask, of those for which `near(row, column)` holds. */
function occupied({ flags, rows, columns }, near) {
  let [top, bottom, left, right] = [rows, 0, columns, 0];
  flags.forEach((flag, pixel) => {
    if (!flag) return;
    const [row, column] = [Math.floor(pixel / columns), pixel % columns];
    if (!near(row, column)) return;
    [top, bottom, left, right] = [Math.min(top, row), Math.max(bottom, row + 1), Math.min(left, column), Math.max(right, column + 1)];
  });
  return bottom ? [top, bottom, left, right] : [0, rows, 0, columns];
}

/**
 * Draw the slice of `axis` through `look.cursor`, and return a function from a point of the canvas to its voxel.
 * `look` also has: colours, centre, fill, scan, `field`, the width to show, and `thumbnail`, which crops to the masks.
 */
function drawSlice(canvas, view, panel, axis, look) {
  const { context, width, height } = freshContext(canvas);
  const [down, across] = planeAxes(axis);
  const slice = maskSlice(view, panel, axis, look.cursor[axis]);
  const shadowed = look.thumbnail && !slice.flags.some((flag) => flag & IN_REFERENCE);
  if (shadowed) addShadow(slice, view, panel, axis);
  const [rowMm, columnMm] = [view.spacing[down], view.spacing[across]];
  const near = (row, column) => Math.hypot((row - look.cursor[down]) * rowMm, (column - look.cursor[across]) * columnMm) < look.field / 2;
  const [top, bottom, left, right] = look.thumbnail ? occupied(slice, near) : [0, slice.rows, 0, slice.columns];
  const fit = Math.min(height / ((bottom - top) * rowMm), width / ((right - left) * columnMm));
  const perMm = look.thumbnail ? Math.min(0.76 * fit, 5 / Math.min(rowMm, columnMm)) : Math.max(fit, Math.min(width, height) / look.field);
  const [rowSize, columnSize] = [rowMm * perMm, columnMm * perMm];
  // Zoomed in, the centre follows the cursor as far as the slice still fills the canvas.
  const middle = (first, stop, wanted, seen) => (stop - first <= seen ? (first + stop) / 2 : clamp(wanted + 0.5, seen / 2, stop - seen / 2));
  const y = height / 2 - middle(top, bottom, look.centre[down], height / rowSize) * rowSize;
  const x = width / 2 - middle(left, right, look.centre[across], width / columnSize) * columnSize;
  const toScreen = (row, column) => [x + column * columnSize, y + row * rowSize];

  const scan = look.scan && view.scan;
  if (scan) {
    const [rows, columns] = [scan.shape[down], scan.shape[across]];
    const index = Math.floor(look.cursor[axis] / scan.steps[axis]);
    const grey = picture(rows, columns, (pixels) => eachVoxel(scan.shape, axis, index, (pixel, voxel) => (pixels[pixel] = 0xff000000 + 0x010101 * scan.grey[voxel])));
    context.drawImage(grey, x, y, columns * scan.steps[across] * columnSize, rows * scan.steps[down] * rowSize);
  }
  const seen = [-y / rowSize - 1, (height - y) / rowSize, -x / columnSize - 1, (width - x) / columnSize].map(Math.ceil);
  drawMasks(context, slice, seen, new DOMMatrix([columnSize, 0, 0, rowSize, x, y]), { ...look, scan, shadowed });

  drawCursor(context, ...toScreen(look.cursor[down] + 0.5, look.cursor[across] + 0.5));
  drawEnds(context, width, height, view.ends[down], view.ends[across]);
  drawRuler(context, width, height, perMm, view.unit);
  return (atX, atY) => {
    const voxel = [...look.cursor];
    voxel[down] = Math.floor((atY - y) / rowSize);
    voxel[across] = Math.floor((atX - x) / columnSize);
    return voxel;
  };
}

function drawMasks(context, slice, seen, toCanvas, { colours, fill, scan, shadowed }) {
  // The reference's line is the wider, so that both show where they coincide.
  const lines = [[IN_REFERENCE, colours.reference, 2.4], [IN_PREDICTION, colours.prediction, 1.3]];
  if (shadowed) lines.unshift([IN_SHADOW, translucent(colours.reference, 0.5), 2.4]);
  const paths = lines.map(([side]) => outline(slice, side, seen));
  const crowded = paths.includes(null);
  const pixelSize = Math.min(toCanvas.a, toCanvas.d);
  if (fill || crowded) {
    const [error, shared] = crowded ? [1, 0.55] : scan ? [0.3, 0] : [0.6, 0.22];
    const tints = [0, packed(colours.reference, error), packed(colours.prediction, error), packed(colours.shared, shared)];
    const tinted = picture(slice.rows, slice.columns, (pixels) => {
      for (let pixel = 0; pixel < pixels.length; pixel++) pixels[pixel] = tints[slice.flags[pixel] & ~IN_SHADOW];
    });
    Object.assign(context, { imageSmoothingEnabled: pixelSize < 1, imageSmoothingQuality: "medium" });
    context.drawImage(tinted, toCanvas.e, toCanvas.f, slice.columns * toCanvas.a, slice.rows * toCanvas.d);
  }
  if (crowded) return;
  lines.forEach(([, strokeStyle, lineWidth], place) => {
    const path = new Path2D();
    path.addPath(paths[place], toCanvas);
    Object.assign(context, { strokeStyle, lineWidth: lineWidth * clamp(pixelSize / 1.5, 0.35, 1), lineCap: "square" });
    context.stroke(path);
  });
}

function writeMark(context, text, x, y, align = "center") {
  Object.assign(context, { font: "600 12px system-ui, sans-serif", textAlign: align, textBaseline: "middle" });
  Object.assign(context, { strokeStyle: "#000", lineWidth: 3, lineJoin: "round", fillStyle: MARK_COLOUR });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/** Four ticks that leave the spot itself uncovered. */
function drawCursor(context, x, y) {
  const ticks = new Path2D();
  for (const [right, down] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
    ticks.moveTo(x + 6 * right, y + 6 * down);
    ticks.lineTo(x + 13 * right, y + 13 * down);
  }
  for (const [strokeStyle, lineWidth] of [["#0009", 3.5], ["#fff", 1.5]]) {
    Object.assign(context, { strokeStyle, lineWidth });
    context.stroke(ticks);
  }
}

function drawEnds(context, width, height, vertical, horizontal) {
  if (!vertical) return;
  writeMark(context, vertical[0], width / 2, 10);
  writeMark(context, vertical[1], width / 2, height - 9);
  writeMark(context, horizontal[0], 9, height / 2);
  writeMark(context, horizontal[1], width - 9, height / 2);
}

function drawRuler(context, width, height, perMm, unit) {
  const most = Math.min(width / 4, 90) / perMm;
  const power = 10 ** Math.floor(Math.log10(most));
  const length = power * [5, 2, 1].find((digit) => digit * power <= most);
  context.fillStyle = MARK_COLOUR;
  context.fillRect(width - 8 - length * perMm, height - 8, length * perMm, 2);
  writeMark(context, `${Number(length.toPrecision(1))} ${unit}`, width - 8, height - 17, "right");
}
