// Fitting a chart to the room that it has, and its numbers to the range that is shown.

const CHART_FONT_PIXELS = 13;
const LINE_PIXELS = 17;
const MIN_TICKS = 3;

const warped = (axis, value) => (axis.compressed ? Math.asinh(value) : value);
const unwarped = (axis, value) => (axis.compressed ? Math.sinh(value) : value);
const holdsNames = (axis) => !axis.grid;
const widest = (texts) => Math.max(0, ...texts.flatMap((text) => text.split("\n")).map(textWidth));

let ruler;
function textWidth(text) {
  ruler ??= Object.assign(element("canvas").getContext("2d"), {
    font: `${CHART_FONT_PIXELS}px ${getComputedStyle(document.body).fontFamily}`,
  });
  return ruler.measureText(text).width;
}

/** With line breaks after spaces and underscores, and within a word only if that is too wide by itself. */
function wrapped(text, pixels) {
  const words = text.replaceAll("\n", "").split(/(?<=[ _-])(?![ _-])/);
  const lines = [""];
  for (const piece of words.flatMap((word) => (textWidth(word.trim()) > pixels ? [...word] : [word]))) {
    if (lines.at(-1) && textWidth((lines.at(-1) + piece).trim()) > pixels) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines.join("\n");
}

/** With the names of its x axis down the page. */
function turned(chart) {
  return {
    ...chart,
    x: { ...chart.y, limits: [...chart.y.limits].sort((a, b) => a - b) },
    y: { ...chart.x, limits: [...chart.x.limits].reverse() },
    marks: chart.marks.map((mark) => ({ ...mark, x: mark.y, y: mark.x })),
  };
}

/** The chart for this width: names take at most a third of it, and the height grows with their lines. */
function fitted(chart, width) {
  const names = (axis) => axis.ticks.map(([, text]) => text);
  if (holdsNames(chart.x)) {
    const places = chart.x.ticks.map(([place]) => place);
    const share = places.length > 1 ? (places[1] - places[0]) / (chart.x.limits[1] - chart.x.limits[0]) : 1;
    if (widest(names(chart.x)) + 10 > share * (width - 100)) chart = turned(chart);
  }
  if (!holdsNames(chart.y)) return chart;
  const ticks = chart.y.ticks.map(([place, text]) => [place, wrapped(text, width / 3)]);
  const lines = Math.max(...ticks.map(([, text]) => text.split("\n").length));
  const height = Math.max(chart.height, 120 + ticks.length * (lines * LINE_PIXELS + 6));
  return { ...chart, y: { ...chart.y, ticks }, height };
}

/** How tall plotly sets a legend of these entries: in one line, or else in columns of equal width. */
function legendHeight(names, width) {
  const symbolPixels = 45;
  const inOneLine = names.reduce((sum, name) => sum + widest([name]) + symbolPixels, 0) <= width;
  const columns = inOneLine ? names.length : Math.max(1, Math.floor(width / (widest(names) + symbolPixels)));
  let height = 0;
  for (let first = 0; first < names.length; first += columns) {
    const lines = names.slice(first, first + columns).map((name) => name.split("\n").length);
    height += Math.max(...lines) * LINE_PIXELS + 4;
  }
  return height;
}

function roundNumbers(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 8));
  const step = power * [1, 2, 5, 10].find((digit) => (high - low) / (digit * power) <= 8.001);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, count) => {
    const value = Number(((first + count) * step).toPrecision(12));
    return [value, String(value).replace("-", "−")];
  });
}

/** The ticks of an axis of numbers whose `range` is shown, of which no two are closer than the share `gap` of it. */
function visibleTicks(axis, range, gap) {
  const [low, high] = range.map((end) => unwarped(axis, end)).sort((a, b) => a - b);
  const isShown = ([value]) => low <= value && value <= high;
  const isNumber = ([, text]) => /\d/.test(text);
  const lanes = axis.ticks.filter((tick) => !isNumber(tick)); // such as "∞"
  let numbers = axis.ticks.filter(isNumber);
  if (numbers.filter(isShown).length < MIN_TICKS) {
    // The scale ends at a lane.
    const [[some]] = numbers;
    const beyondLane = ([value]) => lanes.some(([lane]) => (value - lane) * (some - lane) <= 0);
    numbers = roundNumbers(low, high).filter((tick) => !beyondLane(tick));
  }
  const least = gap * Math.abs(range[1] - range[0]);
  const kept = [];
  for (const tick of [...lanes, ...numbers].filter(isShown)) {
    if (kept.every(([other]) => Math.abs(warped(axis, other) - warped(axis, tick[0])) >= least)) kept.push(tick);
  }
  return kept;
}
