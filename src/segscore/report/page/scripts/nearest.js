// The distance to the nearest of many points. Points are held as three numbers each, one after the other.

const LEAF_POINTS = 24;

/** Boxes within boxes, listed so that each is followed by those within it. */
class PointTree {
  constructor(points) {
    this.points = points.slice();
    const nodes = [];
    this.addNodes(nodes, 0, points.length);
    this.boxes = Float32Array.from(nodes.flatMap(({ box }) => box));
    [this.firsts, this.stops, this.afters] = ["first", "stop", "after"].map((name) =>
      Uint32Array.from(nodes, (node) => node[name]),
    );
    this.last = 0; // the nearest to the last query, which is seldom far from the nearest to the next
  }

  /** The box of these points, halved along its longest side until few are left. `after` skips all within it. */
  addNodes(nodes, first, stop) {
    const box = [Infinity, Infinity, Infinity, -Infinity, -Infinity, -Infinity];
    for (let at = first; at < stop; at += 3) {
      for (let axis = 0; axis < 3; axis++) {
        const value = this.points[at + axis];
        if (value < box[axis]) box[axis] = value;
        if (value > box[axis + 3]) box[axis + 3] = value;
      }
    }
    const node = { box, first, stop, after: 0 };
    nodes.push(node);
    if (stop - first > 3 * LEAF_POINTS) {
      const sides = [0, 1, 2].map((axis) => box[axis + 3] - box[axis]);
      const axis = sides.indexOf(Math.max(...sides));
      const split = this.partition(first, stop, axis, box[axis] + sides[axis] / 2);
      this.addNodes(nodes, first, split);
      this.addNodes(nodes, split, stop);
    }
    node.after = nodes.length;
  }

  /** Move the points below `middle` to the front, and return where the others start. */
  partition(first, stop, axis, middle) {
    const { points } = this;
    let split = first;
    for (let at = first; at < stop; at += 3) {
      if (points[at + axis] >= middle) continue;
      for (let part = 0; part < 3; part++) {
        const value = points[at + part];
        points[at + part] = points[split + part];
        points[split + part] = value;
      }
      split += 3;
    }
    return split;
  }

  /** Infinity if the tree has no point. */
  distanceTo(x, y, z) {
    const { points, boxes, firsts, stops, afters } = this;
    if (!points.length) return Infinity;
    let least = squareOf(points[this.last] - x, points[this.last + 1] - y, points[this.last + 2] - z);
    for (let node = 0; node < afters.length;) {
      if (squareOf(gap(boxes, 6 * node, x), gap(boxes, 6 * node + 1, y), gap(boxes, 6 * node + 2, z)) >= least) {
        node = afters[node];
        continue;
      }
      const isLeaf = afters[node] === node + 1;
      for (let at = firsts[node]; isLeaf && at < stops[node]; at += 3) {
        const square = squareOf(points[at] - x, points[at + 1] - y, points[at + 2] - z);
        if (square >= least) continue;
        least = square;
        this.last = at;
      }
      node++;
    }
    return Math.sqrt(least);
  }
}

const squareOf = (x, y, z) => x * x + y * y + z * z;

/** From a box to a value, along the axis whose low end is at this place in `boxes`. */
const gap = (boxes, at, value) =>
  value < boxes[at] ? boxes[at] - value : value > boxes[at + 3] ? value - boxes[at + 3] : 0;
