// Lines of equal dose.

// From the lowest line to the highest. None is the blue of the reference or the orange of the prediction.
const ISODOSE_COLOURS = ["#2FA350", "#8FDC5A", "#F2F58A", "#FFB3D1", "#F2559E", "#BE7BFF"];

/** At round doses, up to the highest in the view. */
function isodosesOf({ levels }) {
  const most = levels.at(-1);
  const step = roundAbove(most / (ISODOSE_COLOURS.length + 1), [1, 2, 2.5, 5, 10]);
  const all = ISODOSE_COLOURS.map((colour, place) => ({ colour, gray: Number((step * (place + 1)).toPrecision(3)) }));
  return all.filter(({ gray }) => gray < most);
}

/** Where the values cross a level, by marching squares. Each value lies at its column and row. */
function isoline(values, rows, columns, level) {
  const path = new Path2D();
  let isDrawing = false;
  const cross = (row, column, down, across) => {
    const [from, to] = [values[row * columns + column], values[(row + down) * columns + column + across]];
    if (from < level === to < level) return;
    const share = (level - from) / (to - from);
    path[isDrawing ? "lineTo" : "moveTo"](column + share * across, row + share * down);
    isDrawing = !isDrawing;
  };
  for (let row = 0; row < rows - 1; row++) {
    for (let column = 0; column < columns - 1; column++) {
      cross(row, column, 0, 1);
      cross(row, column + 1, 1, 0);
      cross(row + 1, column, 0, 1);
      cross(row, column, 1, 0);
    }
  }
  return path;
}
