// Drawing the charts that report/charts describes, with plotly.js.

const MAX_SVG_POINTS = 6000;
const PLOTLY_CONFIG = {
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  doubleClick: "reset",
  showTips: false,
};
const LEGEND = {
  orientation: "h",
  x: 0,
  y: 1,
  yref: "container",
  yanchor: "top",
  traceorder: "normal",
  itemsizing: "constant",
  itemwidth: 30,
};

// plotly reads a little HTML in its strings.
const plain = (text) => text.replace(/[&<>]/g, (letter) => `&#${letter.charCodeAt(0)};`).replaceAll("\n", "<br>");

let webGl;
const hasWebGl = () => (webGl ??= Boolean(element("canvas").getContext("webgl")));

let plotlyLoaded;
function loadPlotly(report) {
  plotlyLoaded ??= inflateText(report.plotly).then((code) => document.head.append(element("script", {}, code)));
  return plotlyLoaded;
}

/** `room` is the axis's length, in pixels. */
function plotlyTicks(axis, range, room, isLevel) {
  const tickPixels = (texts) => (isLevel ? widest(texts) + 10 : LINE_PIXELS);
  const textsOf = (ticks) => ticks.map(([, text]) => text);
  let { ticks } = axis;
  if (!holdsNames(axis)) ticks = visibleTicks(axis, range, tickPixels(textsOf(visibleTicks(axis, range, 0))) / room);
  return { tickvals: ticks.map(([value]) => warped(axis, value)), ticktext: textsOf(ticks).map(plain) };
}

function plotlyAxis(axis, room, isLevel) {
  const range = axis.limits.map((value) => warped(axis, value));
  return {
    title: { text: plain(wrapped(axis.title, room)), font: { size: CHART_FONT_PIXELS }, standoff: 10 },
    range,
    ...plotlyTicks(axis, range, room, isLevel),
    tickangle: 0,
    type: "linear",
    showgrid: axis.grid,
    gridcolor: "#e4e7eb",
    zeroline: false,
    showline: true,
    linecolor: "#9aa5b1",
    ticklabelstandoff: 6,
    automargin: true,
  };
}

function hoverText(mark, point, chart, results) {
  const lines = mark.texts.length ? [mark.texts[point]] : [];
  if (mark.rows) {
    const row = mark.rows[point];
    const place = ["method", "case", "structure", "region"].map((name) => results.text(name, row));
    lines.unshift(place.filter((part) => part && part !== "whole").join(" · "));
    const scores = chart.metrics.map((name) => `${results.named.get(name).title} ${results.text(name, row)}`);
    if (results.value("status", row) !== "ok") scores.unshift(results.value("status", row));
    if (scores.length) lines.push(scores.join(", "));
  }
  return plain(lines.join("\n"));
}

function plotlyTrace(mark, chart, results, legendName) {
  const trace = {
    type: "scatter",
    x: Array.from(mark.x, (value) => warped(chart.x, value)),
    y: Array.from(mark.y, (value) => warped(chart.y, value)),
    name: plain(legendName(mark)),
    legendgroup: mark.name,
    showlegend: mark.in_legend,
    hoverinfo: "skip",
    mode: "lines",
  };
  if (mark.kind === "areas") {
    return { ...trace, fill: "toself", fillcolor: translucent(mark.colour, mark.opacity), line: { width: 0 } };
  }
  if (mark.kind === "lines") {
    const line = {
      color: translucent(mark.colour, mark.opacity),
      width: mark.size,
      dash: mark.dashed ? "6px,4px" : "solid",
    };
    return { ...trace, line };
  }
  const points = chart.marks.reduce((sum, other) => sum + (other.rows?.length ?? 0), 0);
  const outline = mark.symbol.endsWith("-open") ? 1.5 : 0;
  return {
    ...trace,
    type: points > MAX_SVG_POINTS && hasWebGl() ? "scattergl" : "scatter",
    mode: "markers",
    marker: {
      color: mark.colour,
      opacity: mark.opacity,
      size: mark.size,
      symbol: mark.symbol,
      line: { width: outline },
    },
    customdata: mark.rows && Array.from(mark.rows),
    hovertext: Array.from(mark.x, (_, point) => hoverText(mark, point, chart, results)),
    hoverinfo: mark.rows || mark.texts.length ? "text" : "skip",
  };
}

function plotlyLabel(mark, chart) {
  const [yanchor, xanchor] = mark.symbol.split(" ");
  // plotly drops a label that rounding has put just outside an axis.
  const [x, y] = ["x", "y"].map((name) => warped(chart[name], clamp(mark[name][0], ...chart[name].limits)));
  return {
    x,
    y,
    xanchor,
    yanchor,
    text: plain(mark.texts[0]),
    font: { color: mark.colour },
    showarrow: false,
    borderpad: 5,
  };
}

/** One figure of the page, with the chart that its menu has chosen. */
class ChartFigure {
  constructor(figure, report, openRow) {
    Object.assign(this, { figure, report, openRow, plot: $(".plot", figure), menu: $("select", figure) });
    this.menu.onchange = () => this.load();
    new ResizeObserver(oncePerFrame(() => this.refit(this.isOnPaper))).observe(figure);
    addEventListener("beforeprint", () => this.refit(true));
    addEventListener("afterprint", () => this.refit(false));
  }

  refit(isOnPaper) {
    this.isOnPaper = isOnPaper;
    const width = isOnPaper ? PRINT_WIDTH : this.figure.clientWidth;
    if (this.chart && width && width !== this.width) this.draw(width);
    for (const page of $$(".plot-page", this.figure)) page.remove();
    if (isOnPaper && this.chart) this.plot.before(...inPages(this.plot));
  }

  async load() {
    const choice = this.menu.value;
    const [chart] = await Promise.all([unpack(choice), loadPlotly(this.report)]);
    if (choice !== this.menu.value) return;
    const isFirst = !this.chart;
    this.chart = chart;
    await this.draw(this.figure.clientWidth);
    if (isFirst) this.listen();
    this.plot.setAttribute("aria-label", chart.title);
    $("figcaption", this.figure).replaceChildren(element("b", {}, `${chart.title}. `), chart.caption);
    this.figure.dataset.drawn = choice;
  }

  draw(width) {
    this.width = width;
    const { colours, results } = this.report;
    const chart = (this.shown = fitted(this.chart, width));
    const left = widest(chart.y.ticks.map(([, text]) => text)) + (chart.y.title ? 50 : 16);
    this.room = { x: width - left - 24, y: chart.height - 100 };
    const legendName = (mark) => wrapped(mark.name, this.room.x - 50);
    const legend = legendHeight(chart.marks.filter((mark) => mark.in_legend).map(legendName), this.room.x);
    // Above a chart that is taller than the screen, the numbers are seen first.
    const side = chart.height > innerHeight ? "top" : "bottom";
    const xaxis = { ...plotlyAxis(chart.x, this.room.x, true), side };
    const axisPixels = 30 + LINE_PIXELS * xaxis.title.text.split("<br>").length;
    const layout = {
      width,
      height: chart.height + legend - LINE_PIXELS,
      margin: { t: legend + 16 + (side === "top" ? axisPixels : 0), r: 24, b: side === "top" ? 12 : 30, l: left },
      font: { family: getComputedStyle(this.figure).fontFamily, size: CHART_FONT_PIXELS, color: colours.ink },
      xaxis,
      yaxis: plotlyAxis(chart.y, this.room.y, false),
      legend: { ...LEGEND, maxheight: 2 * legend + 40 },
      showlegend: true,
      hovermode: "closest",
      hoverlabel: { bgcolor: "#fff", font: { color: colours.ink }, align: "left" },
      annotations: chart.marks.filter((mark) => mark.kind === "labels").map((mark) => plotlyLabel(mark, chart)),
    };
    const traces = chart.marks
      .filter((mark) => mark.kind !== "labels")
      .map((mark) => plotlyTrace(mark, chart, results, legendName));
    this.plot.style.height = `${layout.height}px`;
    return Plotly.react(this.plot, traces, layout, PLOTLY_CONFIG);
  }

  listen() {
    const { plot } = this;
    const rowAt = (event) => event.points[0].customdata;
    plot.on("plotly_click", (event) => rowAt(event) !== undefined && this.openRow(rowAt(event)));
    plot.on("plotly_hover", (event) => plot.classList.toggle("opens", rowAt(event) !== undefined));
    plot.on("plotly_unhover", () => plot.classList.remove("opens"));
    plot.on("plotly_relayout", (change) => /range/.test(Object.keys(change)) && this.renumber());
  }

  /** After a zoom, the axes get numbers for what they now show. */
  renumber() {
    const change = {};
    for (const name of ["x", "y"]) {
      const ticks = plotlyTicks(this.shown[name], this.plot.layout[`${name}axis`].range, this.room[name], name === "x");
      for (const [key, value] of Object.entries(ticks)) change[`${name}axis.${key}`] = value;
    }
    Plotly.relayout(this.plot, change);
  }
}

/** Draw the charts one at a time, so that the page answers meanwhile. */
async function enableCharts(report, openRow) {
  for (const chart of $$("figure.chart").map((figure) => new ChartFigure(figure, report, openRow))) {
    await new Promise((resolve) => setTimeout(resolve, 30));
    await chart.load();
  }
}
