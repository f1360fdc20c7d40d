// Fitting the page to paper.

const PRINT_WIDTH = 680;

function enablePrinting() {
  const resize = (width) => $$(".js-plotly-plot").forEach((plot) => Plotly.relayout(plot, { width, autosize: !width }));
  addEventListener("beforeprint", () => {
    resize(PRINT_WIDTH);
    for (const details of $$("#overview details, #record details")) details.open = true;
    // The viewer is printed as it is on the screen, only smaller.
    const { style } = $("#viewer");
    style.setProperty("--screen-width", `${innerWidth}px`);
    style.setProperty("--screen-height", `${innerHeight}px`);
    style.setProperty("--to-paper", PRINT_WIDTH / innerWidth);
  });
  addEventListener("afterprint", () => resize(null));
}
