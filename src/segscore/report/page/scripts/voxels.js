// A view's masks, scan and dose, and their slices as arrays.
//
// A mask is the sorted places at which its runs start and stop. A voxel's place is its indices times `view.strides`,
// which leave a spare row and column, so that no two rows or slices touch.

const IN_REFERENCE = 1;
const IN_PREDICTION = 2;
const IN_SHADOW = 4; // only there to show where the rest lies
const LARGE = -128; // stands for the next of a view's large differences

/** The axes that run down and across the screen in the slices of an axis. */
const planeAxes = (axis) => [0, 1, 2].filter((other) => other !== axis);

/** A view's blob, with its masks, scan and dose decoded. */
async function loadView(name) {
  const parts = await unpack(name);
  const [view, scan, dose] = await Promise.all([unpack(parts.masks), loadLayer(parts.scan), loadLayer(parts.dose)]);
  const [, rows, columns] = view.shape;
  Object.assign(view, { name, scan, dose, note: parts.note, strides: [(rows + 1) * (columns + 1), columns + 1, 1] });
  const masks = decodeMasks(view);
  for (const panel of view.panels) {
    panel.reference = masks[panel.reference];
    panel.prediction = masks[panel.prediction];
    panel.regions = new Map(panel.regions.map(([region, place]) => [region, masks[place]]));
  }
  return view;
}

/** The reverse of `_masks_data` in view_data.py. */
function decodeMasks({ masks: { runCounts, small, large }, shape, strides }) {
  let [nextSmall, nextLarge] = [0, 0];
  const sums = (count) => {
    const totals = new Int32Array(count);
    for (let at = 0, total = 0; at < count; at++, nextSmall++) {
      totals[at] = total += small[nextSmall] === LARGE ? large[nextLarge++] : small[nextSmall];
    }
    return totals;
  };
  return runCounts.map((count) => {
    const [rows, starts, stops] = [sums(count), sums(count), sums(count)];
    const mask = new Float64Array(2 * count);
    rows.forEach((row, run) => {
      const first = (row + Math.floor(row / shape[1])) * strides[1];
      mask[2 * run] = first + starts[run];
      mask[2 * run + 1] = first + stops[run];
    });
    return mask.sort();
  });
}

/** A scan or a dose. Each byte of its `pixels` is a place in its `levels`. */
async function loadLayer(name) {
  if (!name) return null;
  const layer = await unpack(name);
  layer.pixels = new Uint32Array(layer.shape[0] * layer.shape[1] * layer.shape[2]);
  let filled = 0;
  for (const strip of layer.strips) {
    const picture = await createImageBitmap(new Blob([strip]), { colorSpaceConversion: "none" });
    const context = new OffscreenCanvas(picture.width, picture.height).getContext("2d", { willReadFrequently: true });
    context.drawImage(picture, 0, 0);
    layer.pixels.set(new Uint32Array(context.getImageData(0, 0, picture.width, picture.height).data.buffer), filled);
    filled += picture.width * picture.height;
  }
  return layer;
}

/** The slice of a layer that holds this slice of its view. One of its pixels spans `steps` of the view's. */
function layerSlice({ pixels, shape, steps, levels }, axis, index) {
  const [down, across] = planeAxes(axis);
  const [rows, columns] = [shape[down], shape[across]];
  const strides = [shape[1] * shape[2], shape[2], 1];
  const slice = new Uint32Array(rows * columns);
  for (let row = 0; row < rows; row++) {
    const first = Math.floor(index / steps[axis]) * strides[axis] + row * strides[down];
    for (let column = 0; column < columns; column++)
      slice[row * columns + column] = pixels[first + column * strides[across]];
  }
  return { pixels: slice, rows, columns, levels, steps: [steps[down], steps[across]] };
}

function layerValue({ pixels, shape, steps, levels }, voxel) {
  const [slice, row, column] = voxel.map((index, axis) => Math.floor(index / steps[axis]));
  return levels[pixels[(slice * shape[1] + row) * shape[2] + column] & 255];
}

/** A panel as one of its regions shows it: with that region's voxels, hot spots and first place to look. */
function panelIn(view, panel, region) {
  if (region === WHOLE) return { ...panel };
  const share = panel.regions.get(region) ?? new Float64Array();
  const hotSpots = panel.hotSpots.filter((spot) => spot.region === region);
  const middle = 2 * Math.floor(share.length / 4);
  const inside = share.length ? voxelAt(Math.floor((share[middle] + share[middle + 1]) / 2), view.strides) : null;
  return { ...panel, share, hotSpots, focus: hotSpots[0]?.at ?? inside ?? panel.focus };
}

/** Which masks hold each pixel of a slice. What lies outside the panel's region is a shadow. */
function panelSlice(view, panel, axis, index) {
  const [rows, columns] = planeAxes(axis).map((other) => view.shape[other]);
  const slice = { flags: new Uint8Array(rows * columns), rows, columns };
  addMask(slice, view, panel.reference, IN_REFERENCE, axis, index);
  addMask(slice, view, panel.prediction, IN_PREDICTION, axis, index);
  if (panel.share) {
    const inRegion = { ...slice, flags: new Uint8Array(rows * columns) };
    addMask(inRegion, view, panel.share, 1, axis, index);
    slice.flags = slice.flags.map((flag, pixel) => (flag && !inRegion.flags[pixel] ? IN_SHADOW : flag));
  }
  return slice;
}

/** Set a flag where the mask is in this slice, or without an `index`, where it is in any. */
function addMask({ flags, columns }, view, mask, flag, axis, index) {
  const [down, across] = planeAxes(axis);
  for (let run = 0; run < mask.length; run += 2) {
    const voxel = voxelAt(mask[run], view.strides);
    const length = mask[run + 1] - mask[run];
    const [lengthThrough, lengthAcross] = axis === 2 ? [length, 1] : [1, length];
    if (index < voxel[axis] || index >= voxel[axis] + lengthThrough) continue;
    const first = voxel[down] * columns + voxel[across];
    for (let step = 0; step < lengthAcross; step++) flags[first + step] |= flag;
  }
}

/** The axis whose slice through the panel's focus shows the largest area of error. */
function tellingAxis(view, panel) {
  const areas = view.planes.map((_, axis) => {
    const { flags } = panelSlice(view, panel, axis, panel.focus[axis]);
    return flags.filter((flag) => flag === IN_REFERENCE || flag === IN_PREDICTION).length / view.spacing[axis];
  });
  return areas.indexOf(Math.max(...areas));
}

/** A voxel's z, as a planning system shows it. */
function heightText({ heights: [first, ...steps] }, voxel) {
  const height = Number((first + dot(steps, voxel)).toFixed(2));
  return `z = ${String(height).replace("-", "−")} mm`;
}
