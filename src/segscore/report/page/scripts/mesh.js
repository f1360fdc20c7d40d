// A mask's surface, for looking at: the faces of its voxels, smoothed, and coloured by their distance to another's.
// No metric is computed from it. voxels.js says what a mask is.

const MAX_SQUARES = 2_000_000; // of one mask; a liver in voxels of 1 mm has about 200,000
const SMALL_PIECE_CORNERS = 100; // smoothing would shrink such a piece out of sight
const SMOOTHING_ROUNDS = 8;
const MAX_SHIFT_VOXELS = 0.4; // so that a branch one voxel wide keeps a width
const ENOUGH_SQUARES = 20_000; // a surface with more is simplified, so that it can be turned without a graphics card
const MAX_CUBES = 2 ** 15; // along an axis, so that a cube's key is a whole number in a double
// At right angles to each other, and to no wall of a voxel.
const SLANTED_AXES = [
  [2, 3, 6],
  [3, -6, 2],
  [6, 2, -3],
];
const ENOUGH_SAMPLES = 4; // of distances for each vertex; with fewer, the colours flicker with the voxels' steps
const FAR = 1e9; // the distance to a mask that is empty

function voxelAt(place, strides) {
  const slice = Math.floor(place / strides[0]);
  const inSlice = place - slice * strides[0];
  const row = Math.floor(inSlice / strides[1]);
  return [slice, row, inSlice - row * strides[1]];
}

function holds(mask, place) {
  let [low, high] = [0, mask.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (mask[middle] <= place) low = middle + 1;
    else high = middle;
  }
  return low % 2 === 1;
}

/** Call `visit(first, stop, axis, isInside)` for each stretch of voxels unlike those before them on an axis. */
function eachWall(mask, strides, visit) {
  strides.forEach((stride, axis) => {
    for (let own = 0, moved = 0, first = 0; moved < mask.length;) {
      const stop = Math.min(own < mask.length ? mask[own] : Infinity, mask[moved] + stride);
      if (own % 2 !== moved % 2) visit(first, stop, axis, own % 2 === 1);
      if (mask[own] === stop) own++;
      if (mask[moved] + stride === stop) moved++;
      first = stop;
    }
  });
}

/** The squares between a mask and its outside: four `corners` of each, and the voxel behind it. Null for too many. */
function voxelSquares(mask, strides) {
  let count = 0;
  eachWall(mask, strides, (first, stop) => (count += stop - first));
  if (count > MAX_SQUARES) return null;
  const [corners, voxels, numbers] = [new Uint32Array(4 * count), new Float64Array(count), new Map()];
  let square = 0;
  eachWall(mask, strides, (first, stop, axis, isInside) => {
    const [across, along] = [strides[(axis + 1) % 3], strides[(axis + 2) % 3]];
    const around = isInside ? [0, along, across + along, across] : [0, across, across + along, along];
    for (let place = first; place < stop; place++, square++) {
      voxels[square] = isInside ? place : place - strides[axis];
      for (let turn = 0; turn < 4; turn++) {
        let number = numbers.get(place + around[turn]);
        if (number === undefined) numbers.set(place + around[turn], (number = numbers.size));
        corners[4 * square + turn] = number;
      }
    }
  });
  return { corners, voxels, cornerPlaces: Float64Array.from(numbers.keys()) };
}

/** The position of each place, as three numbers, plus `shift` voxels and times `scale`. */
function positionsOf(places, strides, shift, scale) {
  const positions = new Float32Array(3 * places.length);
  for (let point = 0; point < places.length; point++) {
    const voxel = voxelAt(places[point], strides);
    for (let axis = 0; axis < 3; axis++) positions[3 * point + axis] = (voxel[axis] + shift) * scale[axis];
  }
  return positions;
}

/** The place in `corners` of the next corner around the same square. */
const nextCorner = (at) => (at & ~3) | ((at + 1) & 3);

/** For each corner, how many corners its piece of the surface has. */
function pieceSizes(corners, count) {
  const parents = new Uint32Array(count).map((_, corner) => corner);
  const rootOf = (corner) => {
    while (parents[corner] !== corner) corner = parents[corner] = parents[parents[corner]];
    return corner;
  };
  for (let at = 0; at < corners.length; at++) parents[rootOf(corners[nextCorner(at)])] = rootOf(corners[at]);
  const sizes = new Uint32Array(count);
  for (let corner = 0; corner < count; corner++) sizes[rootOf(corner)]++;
  return sizes.map((_, corner) => sizes[rootOf(corner)]);
}

/** Surface nets: each corner moves towards its neighbours, but stays between the voxels that it parts. */
function smoothed(start, corners, spacing) {
  const [positions, sizes] = [start.slice(), pieceSizes(corners, start.length / 3)];
  const [sums, squaresAround] = [new Float32Array(start.length), new Uint8Array(sizes.length)];
  for (let at = 0; at < corners.length; at++) squaresAround[corners[at]]++;
  for (let round = 0; round < SMOOTHING_ROUNDS; round++) {
    sums.fill(0);
    for (let at = 0; at < corners.length; at++) {
      const own = 3 * corners[at];
      const next = 3 * corners[nextCorner(at)];
      for (let axis = 0; axis < 3; axis++) sums[own + axis] += positions[next + axis];
    }
    for (let corner = 0; corner < sizes.length; corner++) {
      if (sizes[corner] <= SMALL_PIECE_CORNERS) continue;
      for (let axis = 0, at = 3 * corner; axis < 3; axis++, at++) {
        const shift = 0.25 * positions[at] + (0.75 * sums[at]) / squaresAround[corner] - start[at];
        const most = MAX_SHIFT_VOXELS * spacing[axis];
        positions[at] = start[at] + Math.min(Math.max(shift, -most), most);
      }
    }
  }
  return positions;
}

function normalsOf(positions, corners) {
  const normals = new Float32Array(positions.length);
  for (let first = 0; first < corners.length; first += 4) {
    const [a, b, c, d] = [3 * corners[first], 3 * corners[first + 1], 3 * corners[first + 2], 3 * corners[first + 3]];
    for (let axis = 0; axis < 3; axis++) {
      const [i, j] = [(axis + 1) % 3, (axis + 2) % 3];
      const part =
        (positions[c + i] - positions[a + i]) * (positions[d + j] - positions[b + j]) -
        (positions[c + j] - positions[a + j]) * (positions[d + i] - positions[b + i]);
      for (let at = first; at < first + 4; at++) normals[3 * corners[at] + axis] += part;
    }
  }
  return normals;
}

/**
 * The vertex that each corner becomes: one for all that lie in a cube of this size and face much the same way.
 * Opposite walls are never merged, so no island or thin branch is lost.
 */
function mergedCorners(positions, normals, cubeSize) {
  const numbers = new Map();
  const vertexOf = new Uint32Array(positions.length / 3).map((_, corner) => {
    const at = 3 * corner;
    let key = 0;
    for (let axis = 0; axis < 3; axis++) {
      const [x, y, z] = SLANTED_AXES[axis];
      const isFacing = x * normals[at] + y * normals[at + 1] + z * normals[at + 2] > 0;
      key = 2 * (MAX_CUBES * key + Math.round(positions[at + axis] / cubeSize)) + isFacing;
    }
    if (!numbers.has(key)) numbers.set(key, numbers.size);
    return numbers.get(key);
  });
  return { vertexOf, count: numbers.size };
}

/** For each vertex, the mean of its corners' three numbers. */
function meansOf(triples, { vertexOf, count }) {
  const [sums, counts] = [new Float32Array(3 * count), new Uint32Array(count)];
  for (let corner = 0; corner < vertexOf.length; corner++) {
    counts[vertexOf[corner]]++;
    for (let axis = 0; axis < 3; axis++) sums[3 * vertexOf[corner] + axis] += triples[3 * corner + axis];
  }
  return sums.map((sum, at) => sum / counts[Math.floor(at / 3)]);
}

/** Two for each square, but for those that merging has left without an area. */
function trianglesOf(vertices) {
  const triangles = [];
  for (let first = 0; first < vertices.length; first += 4) {
    for (let second = first + 1; second < first + 3; second++) {
      const [a, b, c] = [vertices[first], vertices[second], vertices[second + 1]];
      if (a !== b && b !== c && a !== c) triangles.push(a, b, c);
    }
  }
  return Uint32Array.from(triangles);
}

const meshes = new WeakMap(); // by mask, since the methods share their reference

/** In millimetres from the outer corner of the view's first voxel. Null for a mask like noise. */
function meshOf(mask, { strides, spacing, longest }) {
  if (meshes.has(mask)) return meshes.get(mask);
  const squares = voxelSquares(mask, strides);
  if (!squares) return null;
  const { corners, voxels, cornerPlaces } = squares;
  const positions = smoothed(positionsOf(cornerPlaces, strides, 0, spacing), corners, spacing);
  const normals = normalsOf(positions, corners);
  const finest = Math.min(...spacing);
  const cubeSize = Math.max(finest * Math.sqrt(voxels.length / ENOUGH_SQUARES), (2 * longest) / MAX_CUBES);
  const merged = mergedCorners(positions, normals, cubeSize);
  const vertices = corners.map((corner) => merged.vertexOf[corner]);
  const centres = positionsOf(voxels, strides, 0.5, spacing);
  meshes.set(mask, {
    positions: meansOf(positions, merged),
    normals: meansOf(normals, merged),
    triangles: trianglesOf(vertices),
    squares: { vertices, voxels, centres },
    tree: new PointTree(centres),
  });
  return meshes.get(mask);
}

/** For each vertex, the mean of `valueOf(square)` over some of the squares around it. */
function atVertices({ positions, squares: { vertices } }, valueOf) {
  const [sums, counts] = [new Float32Array(positions.length / 3), new Uint32Array(positions.length / 3)];
  for (let first = 0; first < vertices.length; first += 4) {
    let least = Infinity;
    for (let at = first; at < first + 4; at++) least = Math.min(least, counts[vertices[at]]);
    if (least >= ENOUGH_SAMPLES) continue;
    const value = valueOf(first / 4);
    for (let at = first; at < first + 4; at++) {
      sums[vertices[at]] += value;
      counts[vertices[at]]++;
    }
  }
  return sums.map((sum, vertex) => sum / counts[vertex]);
}

/**
 * The reference's surface and the prediction's, or none if one is too intricate.
 * Distances lie between the centres of boundary voxels, and are positive where the prediction is too large.
 */
function surfacesOf(view, panel) {
  const masks = [panel.reference, panel.prediction];
  const pair = masks.map((mask) => meshOf(mask, view));
  if (pair.includes(null)) return [];
  return pair.map((mesh, side) => {
    const { voxels, centres } = mesh.squares;
    const distances = atVertices(mesh, (square) => {
      const at = 3 * square;
      const distance = Math.min(pair[1 - side].tree.distanceTo(centres[at], centres[at + 1], centres[at + 2]), FAR);
      return holds(masks[1 - side], voxels[square]) === (side === 0) ? distance : -distance;
    });
    const inRegion = atVertices(mesh, (square) => !panel.share || holds(panel.share, voxels[square]));
    return { mesh, distances, inRegion };
  });
}

/** A round distance at which the colours saturate, so that a wide error shows beside a far one. */
function colourLimit(surfaces, voxelSize) {
  const quartiles = surfaces.map(
    ({ distances }) => distances.map(Math.abs).sort()[Math.floor(0.75 * distances.length)],
  );
  const typical = Math.max(...quartiles.filter((distance) => distance < FAR / 2));
  return roundAbove(Math.min(Math.max(typical, 2.5 * voxelSize), 20 * voxelSize), [1, 2, 3, 5, 10]);
}

/** The least number not below `least` that is one of `digits` times a power of ten. */
function roundAbove(least, digits) {
  const power = 10 ** Math.floor(Math.log10(least));
  return Number((power * digits.find((digit) => digit * power >= least)).toPrecision(2));
}
