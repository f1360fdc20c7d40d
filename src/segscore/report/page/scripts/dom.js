// Making elements. Names only ever enter the page as text nodes.

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rgb = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
const translucent = (colour, opacity) =>
  colour +
  Math.round(255 * opacity)
    .toString(16)
    .padStart(2, "0");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Call `work` at most once per frame, however often it is asked for. */
function oncePerFrame(work) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      work();
    });
  };
}

/** A canvas's context, cleared, sharp on any screen and measured in CSS pixels. */
function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const density = Math.max(devicePixelRatio, Number(canvas.dataset.density ?? 1));
  canvas.width = width * density;
  canvas.height = height * density;
  // Without a graphics card, an accelerated canvas is emulated, which is far slower than a plain one.
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.scale(density, density);
  return { context, width, height, density };
}

function enableCopying() {
  for (const button of $$("button[data-copy]")) {
    const caption = button.textContent;
    button.onclick = async () => {
      const source = document.getElementById(button.dataset.copy);
      const forms = { "text/plain": new Blob([source.innerText], { type: "text/plain" }) };
      if ("formatted" in button.dataset) forms["text/html"] = new Blob([source.outerHTML], { type: "text/html" });
      const copying = navigator.clipboard?.write([new ClipboardItem(forms)]) ?? Promise.reject();
      button.textContent = await copying.then(
        () => "Copied",
        () => {
          source.hidden = false;
          getSelection().selectAllChildren(source);
          return "Selected: now press Ctrl+C";
        },
      );
      setTimeout(() => (button.textContent = caption), 2000);
    };
  }
}
