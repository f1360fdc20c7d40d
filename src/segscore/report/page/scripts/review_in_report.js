// The review in the report: it starts in the section on QA, and goes on beneath the viewer's pictures.

function enableReview(viewer, report) {
  const { results, review } = report;
  if (!review) return;
  const rows = [...review.ids.keys()].filter((row) => review.ids[row]);
  const idsOf = (chosen) => chosen.map((row) => review.ids[row]);
  const [cases, structures] = ["case", "structure"].map((name) => results.named.get(name).values);
  const flaggedRows = rows.filter((row) => results.value("qa", row) !== "accept");
  flaggedRows.sort((a, b) => cases[a] - cases[b] || structures[a] - structures[b]);
  const flagged = new FlaggedCases(flaggedRows, (row) => results.value("case", row));
  const decisions = new Decisions(review.settings, idsOf(rows));

  const panel = $("#review-panel").content.firstElementChild;
  viewer.slot.append(panel);
  new ReviewBar($("#review .review-bar"), decisions, idsOf(flaggedRows));
  const bar = new ReviewBar($(".review-bar", panel), decisions, idsOf(flaggedRows));
  const form = new DecisionForm($(".decision-form", panel), bar);
  // The row on the screen. The viewer names the next before it has drawn it, and no decision may land on that.
  let shown;
  const page = {
    current: () => (viewer.dialog.open ? viewer.row : undefined),
    formOf: (row) => (row === shown && review.ids[row] ? form : undefined),
    isLoading: () => viewer.row !== shown,
    go: (row) => viewer.open(row, flagged.beside(row)),
    rest: () => panel.focus(),
  };
  const steps = new ReviewSteps(page, flagged, bar);
  $(".next-flagged", panel).onclick = () => steps.step(1);

  viewer.dialog.addEventListener("rowshown", ({ detail: row }) => {
    shown = row;
    form.root.hidden = !review.ids[row];
    const [method, name, structure] = ["method", "case", "structure"].map((column) => results.value(column, row));
    if (review.ids[row]) form.show({ method, case: name, structure, contour_id: review.ids[row] });
    const place = flagged.beside(row).indexOf(row);
    const count = place < 0 ? "" : ` (flagged, ${place + 1} of ${flagged.beside(row).length})`;
    $(".subject", panel).textContent = `${results.text("structure", row)} by ${method}${count}`;
    bar.say("");
  });
  offerCases($("#review .start"), flagged.byCase, decisions, {
    isDecided: (row) => decisions.own(review.ids[row])?.decision,
    start: (row) => page.go(row).then(() => bar.hasName() && page.rest()),
  });
}

/** A menu of the cases with their progress, and a button that starts at the first contour without a decision. */
function offerCases(root, cases, decisions, { isDecided, start }) {
  const options = [...cases.keys()].map((name) => new Option("", name));
  const showProgress = () => {
    for (const option of options) {
      const rows = cases.get(option.value);
      option.text = `${option.value}: ${rows.filter(isDecided).length} of ${rows.length} decided`;
    }
  };
  $("select", root).append(...options);
  decisions.addEventListener("change", showProgress);
  showProgress();
  $("button", root).onclick = () => {
    const rows = cases.get($("select", root).value);
    start(rows.find((row) => !isDecided(row)) ?? rows[0]);
  };
  root.hidden = !cases.size;
}
