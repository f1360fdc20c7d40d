// The review on the review sheet. The contour that last had the focus is the one that the keys decide on.

function enableSheet(contours) {
  const idsOf = (chosen) => chosen.map((contour) => contour.dataset.contour_id);
  const decisions = new Decisions(document.body.dataset.settings, idsOf(contours));
  const flagged = contours.filter((contour) => !contour.matches(".within-limits"));
  const bar = new ReviewBar($(".review-bar"), decisions, idsOf(flagged));
  const forms = new Map(contours.map((contour) => [contour, new DecisionForm(contour, bar)]));
  let current;
  for (const [contour, form] of forms) {
    form.show({ ...contour.dataset });
    contour.addEventListener("focusin", () => {
      current?.classList.remove("current");
      (current = contour).classList.add("current");
    });
  }
  const go = (contour) => {
    contour.focus({ preventScroll: true });
    contour.scrollIntoView({ block: "center" });
  };
  const start = () => go(flagged.find((contour) => !forms.get(contour).own?.decision) ?? contours[0]);
  const page = { current: () => current, formOf: (contour) => forms.get(contour), go, rest: () => go(current) };
  new ReviewSteps(page, new FlaggedCases(flagged, (contour) => contour.dataset.case), bar);
  $(".start").onclick = start;
  bar.name.addEventListener(
    "keydown",
    ({ key, isComposing }) => key === "Enter" && !isComposing && !current && start(),
  );
  $(".on-screen").hidden = false;
}

enableSheet($$("tbody.contour"));
