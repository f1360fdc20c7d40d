// What is written on a picture: the cursor, the patient's sides and a ruler.

const MARK_COLOUR = "#cbd2d9";

function writeMark(context, text, x, y, align = "center") {
  Object.assign(context, { font: "600 12px system-ui, sans-serif", textAlign: align, textBaseline: "middle" });
  Object.assign(context, { strokeStyle: "#000", lineWidth: 3, lineJoin: "round", fillStyle: MARK_COLOUR });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/** Four ticks that leave the spot itself uncovered. */
function drawCursor(context, x, y) {
  const ticks = new Path2D();
  for (const [right, down] of [
    [1, 0],
    [-1, 0],
    [0, 1],
    [0, -1],
  ]) {
    ticks.moveTo(x + 6 * right, y + 6 * down);
    ticks.lineTo(x + 13 * right, y + 13 * down);
  }
  for (const [strokeStyle, lineWidth] of [
    ["#0009", 3.5],
    ["#fff", 1.5],
  ]) {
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

/** Arms towards the patient's head, front and left. */
function drawCompass(context, height, [right, up], ends) {
  if (!ends[0]) return;
  const [x, y] = [36, height - 26];
  for (const [axis, end] of [
    [0, 0],
    [1, 0],
    [2, 1],
  ]) {
    const sign = end ? 1 : -1;
    const [alongX, alongY] = [sign * right[axis], -sign * up[axis]];
    if (Math.hypot(alongX, alongY) < 0.3) continue;
    Object.assign(context, { strokeStyle: MARK_COLOUR, lineWidth: 1 });
    context.stroke(new Path2D(`M${x} ${y}l${18 * alongX} ${18 * alongY}`));
    const reach = 18 + 8 / Math.hypot(alongX, alongY);
    writeMark(context, ends[axis][end], x + reach * alongX, y + reach * alongY);
  }
}
