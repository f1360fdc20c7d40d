// What is wrong with the layout of the page, or of its open viewer, as a list of sentences.
({ tablesMayScroll }) => {
  const faults = [];
  const root = document.querySelector("dialog[open]") ?? document.body;
  const all = (selector, within = root) => [...within.querySelectorAll(selector)];
  const page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push(`The page is ${page.scrollWidth} px wide.`);
  for (const box of tablesMayScroll ? [] : all(".scrolls"))
    if (box.scrollWidth > box.clientWidth + 1)
      faults.push(`Clipped by ${box.scrollWidth - box.clientWidth} px: ${box.innerText.slice(0, 40)}`);

  const clips = new Map();
  const clipOf = (node) => {
    if (!node || node === document.body) return { left: -1e9, right: 1e9, top: -1e9, bottom: 1e9 };
    if (!clips.has(node)) {
      let clip = clipOf(node.parentElement);
      if (getComputedStyle(node).overflowX === "auto" || node.matches(".plot-page, .plot-page ~ .plot"))
        clip = shared(clip, node.getBoundingClientRect());
      clips.set(node, clip);
    }
    return clips.get(node);
  };
  const shared = (a, b) => ({
    left: Math.max(a.left, b.left),
    right: Math.min(a.right, b.right),
    top: Math.max(a.top, b.top),
    bottom: Math.min(a.bottom, b.bottom),
  });

  const lines = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());) {
    const [text, parent] = [node.data.trim(), node.parentElement];
    if (!text || !parent.checkVisibility() || parent.closest("option, .unseen, #js-plotly-tester")) continue;
    const range = document.createRange();
    range.selectNodeContents(node);
    const boxes = [...range.getClientRects()].filter((box) => box.width > 0);
    const fontSize = parseFloat(getComputedStyle(parent).fontSize);
    if (boxes.length > 2 && Math.max(...boxes.map((box) => box.width)) < 3 * fontSize)
      faults.push(`Too narrow for its text: ${text}`);
    const holder = parent.closest(".plot, td, th, .thumbnail, body").getBoundingClientRect();
    for (const box of boxes) {
      const seen = shared(box, clipOf(parent));
      if (seen.right <= seen.left || seen.bottom <= seen.top) continue;
      const isCutOff = parent.closest(".plot") && (box.top < holder.top - 2 || box.bottom > holder.bottom + 2);
      if (seen.left < holder.left - 1 || seen.right > holder.right + 1 || isCutOff) faults.push(`Sticks out: ${text}`);
      // A line's box is taller than its letters.
      const slack = Math.min(box.height, fontSize) / 4;
      lines.push({ ...seen, top: seen.top + slack, bottom: seen.bottom - slack, node, text });
    }
  }
  lines.sort((a, b) => a.top - b.top);
  lines.forEach((line, place) => {
    for (let next = place + 1; lines[next]?.top < line.bottom; next++) {
      const both = shared(line, lines[next]);
      if (both.right - both.left > 1 && line.node !== lines[next].node)
        faults.push(`${line.text} overlaps ${lines[next].text}`);
    }
  });

  for (const plot of all("figure > .js-plotly-plot")) {
    const [name, area] = [plot.parentElement.id, plot.querySelector(".nsewdrag").getBoundingClientRect()];
    if (area.width < 0.45 * plot.parentElement.clientWidth || area.height < 80)
      faults.push(`${name} is ${area.width} × ${area.height} px.`);
    const legend = plot.querySelector(".legend .bg")?.getBoundingClientRect();
    if (legend?.bottom > area.top + 1) faults.push(`The legend covers ${name}.`);
    if (plot.querySelector(".legend .scrollbar")?.getAttribute("height") > 0)
      faults.push(`The legend of ${name} scrolls.`);
    for (const kind of [".xtick", ".ytick", ".legendtext"]) {
      const labels = all(kind, plot).map((label) => label.textContent);
      if (new Set(labels).size < labels.length) faults.push(`${name} has equal labels: ${labels}`);
      if (!labels.length && kind !== ".legendtext") faults.push(`${name} has no ${kind}.`);
    }
  }
  return [...new Set(faults)];
};
