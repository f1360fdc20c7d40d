// The card beside a method's pictures: its name, verdict, scores and hot spots.

/** `choose` makes this method's row the viewer's own. Without a `row`, the method has nothing in the region. */
function scoreCard(report, { key, row }, spots, choose) {
  const { results } = report;
  const methods = results.named.get("method");
  const name = element("h3", {}, element("button", { type: "button", onclick: choose }, key.method));
  name.style.setProperty("--method", report.colours.methods[methods.names.indexOf(key.method)]);
  if (row < 0) return element("div", { className: "card" }, element("header", {}, name));
  const scores = report.headline.map((metric) =>
    element(
      "div",
      {},
      element("dt", {}, results.named.get(metric).title),
      element("dd", {}, results.text(metric, row)),
    ),
  );
  const states = [results.value("status", row), results.value("qa", row)].filter((state) => state && state !== "ok");
  return element(
    "div",
    { className: "card" },
    element("header", {}, name, ...states.map(stateBadge)),
    element("p", { className: "reasons" }, results.text("reasons", row)),
    element("dl", {}, ...scores),
    element("div", { className: "spots" }, ...spots),
  );
}

function stateBadge(state) {
  const badge = element("span", { className: "badge" }, state);
  badge.dataset.state = state;
  return badge;
}

/** Equal errors differ in their number, which the pictures show too, and in their size and place. */
function spotButton(view, spot, onclick) {
  const size = spot.size && `${Number(spot.size.toPrecision(2))} ${view.unit}${view.planes.length > 1 ? "²" : ""}`;
  const height = view.heights && view.planes.includes("Axial") && heightText(view, spot.at);
  const details = [size, height, `voxel ${spot.voxel.join(", ")}`].filter(Boolean).join(" · ");
  const words = [element("b", {}, `${spot.rank}: `), spot.description, element("small", {}, details)];
  return element("button", { type: "button", className: spot.kind, onclick }, ...words);
}

/** Why a method has no picture. */
function absenceText(report, { key, row }) {
  const { results } = report;
  if (row < 0) return "Neither the reference nor this prediction has a voxel in this region.";
  if (results.refusals.has(row)) return `This prediction could not be scored. ${results.refusals.get(row)}`;
  if (results.value("status", row) === "absent")
    return "Neither the reference nor this prediction has this structure, so there is nothing to draw.";
  const unavailable = report.unavailable.get(key.case) ?? report.withoutInputs;
  if (unavailable) return `There are no pictures of this case. ${unavailable}`;
  return `To keep this file small, it leaves this contour out. ${remedyText(report, row)}`;
}

function remedyText(report, row) {
  const command = report.commands[report.results.named.get("case").values[row]];
  return `With RUN as the run folder, this adds it: ${command}`;
}
