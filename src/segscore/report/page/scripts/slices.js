// Drawing one slice of a view: the scan, the two masks and their outlines.

const MAX_OUTLINE_EDGES = 12000;

/**
 * The edges of the pixels within `seen`, so that the outline shows exactly what was scored.
 * Null where there are too many to tell apart, as in a vessel tree from afar.
 */
function outline({ flags, rows, columns }, side, [top, bottom, left, right]) {
  const path = new Path2D();
  const inside = (row, column) =>
    row >= 0 && column >= 0 && row < rows && column < columns && (flags[row * columns + column] & side) > 0;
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
    [top, bottom, left, right] = [
      Math.min(top, row),
      Math.max(bottom, row + 1),
      Math.min(left, column),
      Math.max(right, column + 1),
    ];
  });
  return bottom ? [top, bottom, left, right] : [0, rows, 0, columns];
}

/**
 * Draw the slice of `axis` through `look.cursor`, and return a function from a point of the canvas to its voxel.
 * `look` also has: colours, centre, fill, `field`, the width to show, `window`, the scan's if that is shown,
 * `isodoses`, the lines to draw, and `thumbnail`, which crops to the masks.
 */
function drawSlice(canvas, view, panel, axis, look) {
  const { context, width, height } = freshContext(canvas);
  const [down, across] = planeAxes(axis);
  const slice = panelSlice(view, panel, axis, look.cursor[axis]);
  const shadowed = look.thumbnail && !slice.flags.some((flag) => flag & IN_REFERENCE);
  if (shadowed) addMask(slice, view, panel.reference, IN_SHADOW, axis);
  const [rowMm, columnMm] = [view.spacing[down], view.spacing[across]];
  const near = (row, column) =>
    Math.hypot((row - look.cursor[down]) * rowMm, (column - look.cursor[across]) * columnMm) < look.field / 2;
  const [top, bottom, left, right] = look.thumbnail ? occupied(slice, near) : [0, slice.rows, 0, slice.columns];
  const fit = Math.min(height / ((bottom - top) * rowMm), width / ((right - left) * columnMm));
  const perMm = look.thumbnail
    ? Math.min(0.76 * fit, 5 / Math.min(rowMm, columnMm))
    : Math.max(fit, Math.min(width, height) / look.field);
  const [rowSize, columnSize] = [rowMm * perMm, columnMm * perMm];
  // Zoomed in, the centre follows the cursor as far as the slice still fills the canvas.
  const middle = (first, stop, wanted, seen) =>
    stop - first <= seen ? (first + stop) / 2 : clamp(wanted + 0.5, seen / 2, stop - seen / 2);
  const y = height / 2 - middle(top, bottom, look.centre[down], height / rowSize) * rowSize;
  const x = width / 2 - middle(left, right, look.centre[across], width / columnSize) * columnSize;
  const toScreen = (row, column) => [x + column * columnSize, y + row * rowSize];

  const toCanvas = new DOMMatrix([columnSize, 0, 0, rowSize, x, y]);
  if (look.window) drawScan(context, layerSlice(view.scan, axis, look.cursor[axis]), toCanvas, look.window);
  if (look.isodoses) drawIsodoses(context, layerSlice(view.dose, axis, look.cursor[axis]), toCanvas, look.isodoses);
  const seen = [-y / rowSize - 1, (height - y) / rowSize, -x / columnSize - 1, (width - x) / columnSize].map(Math.ceil);
  drawMasks(context, slice, seen, toCanvas, { ...look, isOnColour: look.window && view.scan.isColour });

  for (const spot of look.thumbnail ? [] : panel.hotSpots) {
    if (spot.at[axis] !== look.cursor[axis]) continue;
    drawSpotNumber(context, spot, ...toScreen(spot.at[down] + 0.5, spot.at[across] + 0.5));
  }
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

const drawSpotNumber = (context, spot, x, y) => writeMark(context, spot.rank, x + 12, y < 0 ? y : Math.max(y - 12, 10));

function drawScan(context, { pixels, rows, columns, steps, levels }, toCanvas, { width, level }) {
  const shades = Uint8ClampedArray.from(levels, (value) => 255 * ((value - level) / width + 0.5));
  const shaded = picture(rows, columns, (shown) => {
    for (let at = 0; at < shown.length; at++) {
      const codes = pixels[at];
      const [red, green, blue] = [shades[codes & 255], shades[(codes >> 8) & 255], shades[(codes >> 16) & 255]];
      shown[at] = 0xff000000 | (blue << 16) | (green << 8) | red;
    }
  });
  context.drawImage(shaded, toCanvas.e, toCanvas.f, columns * steps[1] * toCanvas.a, rows * steps[0] * toCanvas.d);
}

function drawIsodoses(context, { pixels, rows, columns, steps, levels }, toCanvas, isodoses) {
  const doses = Float32Array.from(pixels, (codes) => levels[codes & 255]);
  for (const { gray, colour } of isodoses) {
    const path = new Path2D();
    path.addPath(isoline(doses, rows, columns, gray), toCanvas.scale(steps[1], steps[0]).translate(0.5, 0.5));
    Object.assign(context, { strokeStyle: colour, lineWidth: 1 });
    context.stroke(path);
  }
}

function drawMasks(context, slice, seen, toCanvas, { colours, fill, window, isOnColour }) {
  // The reference's line is the wider, so that both show where they coincide.
  const lines = [
    [IN_SHADOW, translucent(colours.shared, 0.55), 1.3],
    [IN_REFERENCE, colours.reference, 2.4],
    [IN_PREDICTION, colours.prediction, 1.3],
  ];
  const paths = lines.map(([side]) => outline(slice, side, seen));
  const crowded = paths.includes(null);
  const pixelSize = Math.min(toCanvas.a, toCanvas.d);
  // A photograph may be as orange as the prediction, so what is drawn on it is set off by a dark shade.
  if (crowded && isOnColour) {
    context.fillStyle = "#0008";
    context.fillRect(toCanvas.e, toCanvas.f, slice.columns * toCanvas.a, slice.rows * toCanvas.d);
  }
  if (fill || crowded) {
    const [error, shared] = crowded ? [1, 0.55] : window ? [0.3, 0] : [0.6, 0.22];
    const tints = [
      0,
      packed(colours.reference, error),
      packed(colours.prediction, error),
      packed(colours.shared, shared),
    ];
    const tinted = picture(slice.rows, slice.columns, (pixels) => {
      for (let pixel = 0; pixel < pixels.length; pixel++) pixels[pixel] = tints[slice.flags[pixel] & ~IN_SHADOW];
    });
    Object.assign(context, { imageSmoothingEnabled: pixelSize < 1, imageSmoothingQuality: "medium" });
    context.drawImage(tinted, toCanvas.e, toCanvas.f, slice.columns * toCanvas.a, slice.rows * toCanvas.d);
  }
  if (crowded) return;
  const stroke = (place, strokeStyle, width) => {
    const path = new Path2D();
    path.addPath(paths[place], toCanvas);
    Object.assign(context, { strokeStyle, lineWidth: width * clamp(pixelSize / 1.5, 0.35, 1), lineCap: "square" });
    context.stroke(path);
  };
  if (isOnColour) lines.forEach(([, , width], place) => stroke(place, "#000b", width + 2));
  lines.forEach(([, colour, width], place) => stroke(place, colour, width));
}
