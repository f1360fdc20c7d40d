// Starting the page.

async function drawThumbnail(button, report) {
  const canvas = $("canvas", button);
  const row = Number(button.dataset.row);
  if (!canvas) return;
  const view = await loadView(report.viewOf(row));
  const panel = view.panels.find(({ method }) => method === report.results.value("method", row));
  if (!panel) return;
  const axis = tellingAxis(view, panel);
  const look = {
    colours: report.colours,
    cursor: panel.focus,
    centre: panel.focus,
    field: panel.hotSpots[0]?.field < view.longest ? panel.hotSpots[0].field : Infinity,
    fill: true,
    window: view.scan?.windows[0],
    thumbnail: true,
  };
  await new Promise((drawn) => {
    new ResizeObserver(() => drawn(canvas.clientWidth && drawSlice(canvas, view, panel, axis, look))).observe(canvas);
  });
}

/** A number of the dashboard lists the rows behind it, worst first, and opens the worst. */
function enableDashboard(table, openRow) {
  $("main").addEventListener("click", ({ target }) => {
    const cell = target.closest("[data-metric]");
    if (!cell) return;
    table.filterBy(cell.dataset);
    table.sortWorstFirst(cell.dataset.metric);
    if (table.rows.length) openRow(table.rows[0], table.rows);
  });
  const choice = $("#structure-metric");
  if (choice)
    choice.onchange = () =>
      $$(".by-structure .of-metric").forEach((shown, place) => (shown.hidden = place !== choice.selectedIndex));
}

async function start() {
  const report = await unpack(document.body.dataset.report);
  const results = (report.results = new Results(report.results));
  const blobs = new Map(
    report.contours.map((contour) => [JSON.stringify([contour.case, contour.structure]), contour.blob]),
  );
  report.viewOf = (row) => blobs.get(JSON.stringify([results.value("case", row), results.value("structure", row)]));
  report.unavailable = new Map(report.unavailable);

  const viewer = new Viewer($("#viewer"), report);
  enableReview(viewer, report);
  const openRow = (row, rows) => viewer.open(row, rows);
  enableDashboard(new RowTable($("#rows"), report, openRow), openRow);
  enableCopying();
  enablePrinting();
  for (const button of $$("button[data-row]")) button.onclick = () => openRow(Number(button.dataset.row));
  if (report.opensAt !== null) await openRow(report.opensAt);
  await Promise.all($$(".thumbnail").map((button) => drawThumbnail(button, report)));
  document.body.dataset.state = "open";
  await enableCharts(report, openRow);
  document.body.dataset.state = "complete";
}

start();
