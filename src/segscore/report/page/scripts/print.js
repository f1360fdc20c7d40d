// Fitting the page to paper. The charts and the table of rows fit themselves.

const PRINT_WIDTH = 680;
const PAGE_HEIGHT = 940; // on A4 and on US Letter
const PRINT_HEIGHT = 880; // of a drawing's part, with room for a heading
const PRINT_OVERLAP = 30; // so that a line of text at a cut is whole on one of the pages

/** Firefox prints only the first page of a tall drawing. This gives copies, of which each shows one page of it. */
function inPages(drawing) {
  const height = parseFloat(drawing.style.height);
  // A copy of a canvas would be empty.
  if (height <= PAGE_HEIGHT || $("canvas", drawing)) return [];
  const pages = [];
  for (let top = 0; top < height - PRINT_OVERLAP; top += PRINT_HEIGHT - PRINT_OVERLAP) {
    const copy = drawing.cloneNode(true);
    copy.style.marginTop = `${-top}px`;
    pages.push(element("div", { className: "plot-page on-paper", style: `max-height: ${PRINT_HEIGHT}px` }, copy));
  }
  return pages;
}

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
