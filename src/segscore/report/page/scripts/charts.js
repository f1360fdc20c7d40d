// Drawing the charts that report/charts describes, with plotly.js.

const MAX_SVG_POINTS = 6000;

// plotly reads a little HTML in its strings.
const plain = (text) => text.replace(/[&<>]/g, (letter) => `&#${letter.charCodeAt(0)};`);
const warped = (axis, value) => (axis.compressed ? Math.asinh(value) : value);

let webGl;
const hasWebGl = () => (webGl ??= Boolean(element("canvas").getContext("webgl")));

let plotlyLoaded;
function loadPlotly(report) {
  plotlyLoaded ??= inflateText(report.plotly).then((code) => document.head.append(element("script", {}, code)));
  return plotlyLoaded;
}

function plotlyAxis(axis) {
  return {
    title: { text: plain(axis.title), standoff: 10 },
    range: axis.limits.map((value) => warped(axis, value)),
    tickvals: axis.ticks.map(([value]) => warped(axis, value)),
    ticktext: axis.ticks.map(([, text]) => plain(text)),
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
  return lines.map(plain).join("<br>");
}

function plotlyTrace(mark, chart, results) {
  const trace = {
    type: "scatter",
    x: Array.from(mark.x, (value) => warped(chart.x, value)),
    y: Array.from(mark.y, (value) => warped(chart.y, value)),
    name: plain(mark.name),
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

async function drawChart(figure, report, openRow) {
  const choice = $("select", figure).value;
  const [chart] = await Promise.all([unpack(choice), loadPlotly(report)]);
  if (choice !== $("select", figure).value) return;
  const plot = $(".plot", figure);
  const layout = {
    height: chart.height,
    margin: { t: 34, r: 12, b: 30, l: 40 },
    font: { family: getComputedStyle(figure).fontFamily, size: 13, color: report.colours.ink },
    xaxis: { ...plotlyAxis(chart.x), side: chart.height > innerHeight ? "top" : "bottom" },
    yaxis: plotlyAxis(chart.y),
    legend: {
      orientation: "h",
      x: 0,
      y: 1,
      yref: "container",
      yanchor: "top",
      traceorder: "normal",
      itemsizing: "constant",
      itemwidth: 30,
    },
    showlegend: true,
    hovermode: "closest",
    hoverlabel: { bgcolor: "#fff", font: { color: report.colours.ink }, align: "left" },
    annotations: chart.marks.filter((mark) => mark.kind === "labels").map((mark) => plotlyLabel(mark, chart)),
  };
  const traces = chart.marks
    .filter((mark) => mark.kind !== "labels")
    .map((mark) => plotlyTrace(mark, chart, report.results));
  const buttons = [["zoom2d", "pan2d", "resetScale2d", "toImage"]];
  plot.style.height = `${chart.height}px`;
  await Plotly.newPlot(plot, traces, layout, {
    displaylogo: false,
    responsive: true,
    modeBarButtons: buttons,
    showTips: false,
  });
  const rowAt = (event) => event.points[0].customdata;
  plot.on("plotly_click", (event) => rowAt(event) !== undefined && openRow(rowAt(event)));
  plot.on("plotly_hover", (event) => plot.classList.toggle("opens", rowAt(event) !== undefined));
  plot.on("plotly_unhover", () => plot.classList.remove("opens"));
  plot.setAttribute("aria-label", chart.title);
  $("figcaption", figure).replaceChildren(element("b", {}, `${chart.title}. `), chart.caption);
  figure.dataset.drawn = choice;
}

/** Draw the charts one at a time, so that the page answers meanwhile. */
async function enableCharts(report, openRow) {
  const figures = $$("figure.chart");
  for (const figure of figures) $("select", figure).onchange = () => drawChart(figure, report, openRow);
  for (const figure of figures) {
    await new Promise((resolve) => setTimeout(resolve, 30));
    await drawChart(figure, report, openRow);
  }
}
