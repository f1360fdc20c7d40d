// The card beside a method's pictures: its name, verdict, scores and hot spots.

function scoreCard(report, row, spots) {
  const { results } = report;
  const name = element("h3", {}, results.text("method", row));
  name.style.setProperty("--method", report.colours.methods[results.named.get("method").values[row]]);
  const states = ["status", "qa"]
    .map((column) => results.value(column, row))
    .filter((state) => state && state !== "ok");
  const badges = states.slice(0, 1).map((state) => element("span", { className: "badge" }, state));
  badges.forEach((badge) => (badge.dataset.state = badge.textContent));
  const scores = report.headline.map((metric) =>
    element(
      "div",
      {},
      element("dt", {}, results.named.get(metric).title),
      element("dd", {}, results.text(metric, row)),
    ),
  );
  const heading = element("header", {}, name, ...badges);
  return element(
    "div",
    { className: "card" },
    heading,
    element("dl", {}, ...scores),
    element("div", { className: "spots" }, ...spots),
  );
}
