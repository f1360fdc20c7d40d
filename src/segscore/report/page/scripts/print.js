// Fitting the page to paper. The charts and the table of rows fit themselves.

const PRINT_WIDTH = 680;

function enablePrinting() {
  let unfolded = [];
  addEventListener("beforeprint", () => {
    unfolded = $$(":is(#overview, #record) details:not([open])");
    for (const details of unfolded) details.open = true;
    // The viewer is printed as it is on the screen, only smaller.
    const { style } = $("#viewer");
    style.setProperty("--screen-width", `${innerWidth}px`);
    style.setProperty("--screen-height", `${innerHeight}px`);
    style.setProperty("--to-paper", PRINT_WIDTH / innerWidth);
  });
  addEventListener("afterprint", () => unfolded.forEach((details) => (details.open = false)));
}
