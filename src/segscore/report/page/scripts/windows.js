// The controls of a scan's window and level.

const OWN_WINDOW = "Own";

class WindowControls {
  /** `preset` is a select, and `width` and `level` are inputs of numbers. */
  constructor({ preset, width, level }) {
    Object.assign(this, { preset, width, level });
    preset.oninput = () => {
      this.choice = preset.value;
      this.showPreset();
    };
    width.oninput = level.oninput = () => (this.choice = preset.value = OWN_WINDOW);
  }

  /** The reader's choice holds from one scan to the next, but their own numbers only where those are in HU. */
  offer(scan) {
    const names = scan.windows.map(({ name }) => name);
    const holds = this.choice === OWN_WINDOW ? scan.isCt && this.scan.isCt : names.includes(this.choice);
    this.scan = scan;
    this.preset.replaceChildren(...[...names, OWN_WINDOW].map((name) => new Option(name)));
    this.preset.value = holds ? this.choice : names[0];
    this.showPreset();
  }

  showPreset() {
    const preset = this.scan.windows.find(({ name }) => name === this.preset.value);
    if (preset) this.show(preset);
  }

  show({ width, level }) {
    const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(width)), 0), 20);
    this.width.value = Number(width.toFixed(decimals));
    this.level.value = Number(level.toFixed(decimals));
  }

  /** By so many pixels. To the right widens the window, and down darkens the picture. */
  drag(right, down) {
    const { width, level } = this.window;
    this.show({ width: width * 1.01 ** right, level: level + (down * width) / 200 });
    this.choice = this.preset.value = OWN_WINDOW;
  }

  /** While a number is being typed, the scan's first window stands in for it. */
  get window() {
    const [width, level] = [this.width.valueAsNumber, this.level.valueAsNumber];
    return width > 0 && Number.isFinite(level) ? { width, level } : this.scan.windows[0];
  }
}
