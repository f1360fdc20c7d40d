// The case viewer: which row is shown, where the cursor is, and the controls that move it.
//
// What other scripts may use:
//   viewer.open(row, rows)   shows a row of the results; Previous and Next then walk `rows`, in their order
//   viewer.step(by)          goes so many rows on, or back
//   viewer.row, viewer.rows  the row that is shown, and that list
//   "rowshown"               an event of viewer.dialog, whose `detail` is the row
//   viewer.slot              an element beneath the pictures, which the viewer leaves empty

const SURFACE = 3; // the pane after the three planes
const MAX_ZOOM = 20;

class Viewer {
  constructor(dialog, report) {
    Object.assign(this, { dialog, report, results: report.results, slot: $(".slot", dialog) });
    const form = $("form", dialog);
    this.controls = form.elements;
    this.pictures = new Pictures(dialog, this.controls, report.colours);
    this.history = new DialogHistory(dialog, () => this.row !== undefined && this.goTo(this.row));
    form.onsubmit = (event) => event.preventDefault();
    $(".close", dialog).onclick = () => dialog.close();
    $(".earlier", dialog).onclick = () => this.step(-1);
    $(".later", dialog).onclick = () => this.step(1);
    for (const column of ["case", "structure", "region"])
      this.controls[column].onchange = ({ target }) => this.choose({ [column]: target.value });
  }

  /** Without `rows`, Previous and Next go through this method's structures, patient by patient. */
  async open(row, rows) {
    const { results, dialog } = this;
    const key = results.keyOf(row);
    Object.assign(this, { row, givenRows: rows });
    this.rows = rows ?? results.findAll({ method: key.method, region: key.region });
    if (this.rows.includes(row)) this.place = this.rows.indexOf(row);
    dialog.ariaBusy = true;
    const name = this.report.viewOf(row);
    const view = name === this.view?.name ? this.view : name && (await loadView(name));
    if (this.row !== row) return;
    this.view = view;
    this.showPlace(key);
    this.showMethods(key);
    await this.history.showDialog();
    this.pictures.redraw();
    dialog.dispatchEvent(new CustomEvent("rowshown", { detail: row }));
  }

  step(by) {
    const next = this.rows[this.place + by];
    if (next !== undefined) return this.goTo(next);
  }

  /** Show another row. If it is not in the list, Previous and Next go on from the last one that was. */
  goTo(row) {
    return this.open(row, this.givenRows);
  }

  /** Go to the row that differs in these columns, or else to its whole structure. */
  choose(changes) {
    const key = { ...this.results.keyOf(this.row), ...changes };
    const row = this.results.find(key);
    this.goTo(row < 0 ? this.results.find({ ...key, region: WHOLE }) : row);
  }

  showPlace(key) {
    const { results, dialog, controls, rows } = this;
    for (const column of ["case", "structure"]) {
      const { names, titles } = results.named.get(column);
      if (!controls[column].length)
        controls[column].append(...names.map((name, code) => new Option(titles[code], name)));
      controls[column].value = key[column];
    }
    const parts = results.findAll({ method: key.method, case: key.case, structure: key.structure });
    const regions = parts.map((row) => results.keyOf(row).region);
    controls.region.replaceChildren(...regions.map((region) => new Option(regionTitle(region), region)));
    Object.assign(controls.region, { value: key.region, hidden: regions.length === 1 });
    controls.place.value = rows.includes(this.row) ? `${this.place + 1} of ${rows.length}` : "not in the list";
    $(".earlier", dialog).ariaDisabled = this.place === 0;
    $(".later", dialog).ariaDisabled = this.place === rows.length - 1;
  }

  /** Every method gets its card, and either its pictures or the reason why it has none. */
  showMethods(chosen) {
    const { results, report, view, pictures } = this;
    const entries = results.named.get("method").names.map((method) => {
      const key = { ...chosen, method };
      const row = results.find(key);
      const whole = results.find({ ...key, region: WHOLE });
      if (results.refusals.has(whole)) return { key, row: whole };
      const panel = row >= 0 && view?.panels.find((own) => own.method === method);
      return { key, row, panel: panel && panelIn(view, panel, key.region) };
    });
    const drawn = entries.filter(({ panel }) => panel);
    const own = entries.find(({ row }) => row === this.row);
    pictures.show(drawn.length ? view : null, (own.panel ? own : drawn[0])?.panel);
    const sections = (drawn.length ? entries : [own]).map((entry) => {
      const { key, panel } = entry;
      const spots = (panel?.hotSpots ?? []).map((spot) => spotButton(view, spot, () => pictures.lookAt(spot)));
      const card = scoreCard(report, entry, spots, () => this.choose({ method: key.method }));
      const panes = panel
        ? element("div", { className: "panes" }, ...pictures.addPanes(panel))
        : element("p", { className: "absence" }, absenceText(report, entry));
      return element("section", { className: entry === own ? "panel chosen" : "panel" }, card, panes);
    });
    const hadFocus = $(".panels", this.dialog).contains(document.activeElement);
    $(".panels", this.dialog).replaceChildren(...sections);
    if (hadFocus) $(".chosen h3 button", this.dialog).focus();
  }
}

const regionTitle = (name) => (name === WHOLE ? "whole structure" : /^\d+$/.test(name) ? `region ${name}` : name);

/** The pictures of one view. All methods share the cursor, the zoom and the angle. */
class Pictures {
  constructor(dialog, controls, colours) {
    Object.assign(this, { dialog, controls, colours, panes: [], windows: new WindowControls(controls) });
    this.redraw = oncePerFrame(() => this.draw());
    new ResizeObserver(this.redraw).observe($(".panels", dialog));
    $("form", dialog).oninput = ({ target }) => {
      if (target.dataset.axis) this.moveAlong(Number(target.dataset.axis), target.valueAsNumber);
      if (target.name === "zoom") this.zoomTo(this.sliderZooms, target.valueAsNumber);
      this.redraw();
    };
  }

  /** Start again, with no panes, at the worst spot of the `lead` panel. */
  show(view, lead) {
    const { controls, dialog } = this;
    Object.assign(this, { view, lead, panes: [], arrangement: null });
    this.painter?.forget();
    dialog.classList.toggle("empty", !view);
    if (!view) return;
    const isSolid = view.planes.length === 3;
    if (isSolid && this.painter === undefined) this.painter = SurfacePainter.create();
    this.available = [...view.planes.keys(), ...(isSolid && this.painter ? [SURFACE] : [])];
    this.offerControls();
    const notes = [view.note];
    if (!view.ends[0]) notes.push("The file has no orientation, so there are no left and right marks.");
    if (view.irregularity) notes.push(`The image has ${view.irregularity}, so these pictures are resampled.`);
    if (isSolid && !this.painter) notes.push("This browser has no WebGL, which the 3D view needs.");
    $(".why", dialog).textContent = notes.join(" ").trim();
    controls.limit.value = "";
    this.camera = { azimuth: lead.azimuth, elevation: 0.1 };
    this.zoom = { slices: 0, surface: 0 }; // from 0, the whole view, to 1
    this.lookAt({ at: lead.focus, field: lead.hotSpots[0]?.field ?? view.longest });
  }

  offerControls() {
    const { view, controls, dialog } = this;
    for (const input of [...controls.layout].slice(1)) {
      input.parentElement.hidden = !this.available.includes(Number(input.value));
      input.nextElementSibling.textContent = view.planes[input.value] ?? "3D";
    }
    $(".layouts", dialog).hidden = this.available.length === 1;
    if (!this.available.includes(Number(controls.layout.value))) controls.layout.value = "all";
    $$(".slider", dialog).forEach((slider, axis) => {
      $("input", slider).max = view.shape[axis] - 1;
      $("span", slider).textContent = view.planes[axis];
    });
    controls.surface.disabled = !view.hasDistances;
    if (!view.hasDistances) controls.surface.value = "colours";
    $(".for-scan", dialog).hidden = !view.scan;
    if (view.scan) this.windows.offer(view.scan);
    $(".for-dose", dialog).hidden = !view.dose;
    this.isodoses = view.dose ? isodosesOf(view.dose) : [];
    const keys = this.isodoses.map(({ gray, colour }) => [element("i", { style: `background: ${colour}` }), gray]);
    $(".isodoses", dialog).replaceChildren(...keys.flat(), " Gy");
  }

  /** The canvases of a panel. */
  addPanes(panel) {
    return this.available.map((kind) => {
      const what =
        kind === SURFACE ? "3D view. Arrow keys turn it" : `${this.view.planes[kind]} slice. Arrow keys change it`;
      const className = kind === SURFACE ? "surface" : "slice";
      const canvas = element("canvas", { tabIndex: 0, className, ariaLabel: `${panel.method}: ${what}.` });
      this.panes.push({ panel, kind, canvas });
      listenTo(this.panes.at(-1), this);
      return canvas;
    });
  }

  lookAt({ at, field }) {
    this.moveTo(at);
    this.zoomTo("slices", Math.log(this.view.longest / field) / Math.log(MAX_ZOOM));
  }

  moveTo(voxel) {
    this.cursor = voxel.map((index, axis) => clamp(index, 0, this.view.shape[axis] - 1));
    this.redraw();
  }

  moveAlong(axis, index) {
    this.moveTo(this.cursor.map((old, other) => (other === axis ? index : old)));
  }

  turn(right, down) {
    this.camera = {
      azimuth: this.camera.azimuth - right,
      elevation: clamp(this.camera.elevation + down, -Math.PI / 2, Math.PI / 2),
    };
    this.redraw();
  }

  dragWindow(right, down) {
    if (this.view.scan) this.windows.drag(right, down);
    this.redraw();
  }

  /** Whose zoom the slider sets. */
  get sliderZooms() {
    return Number(this.controls.layout.value) === SURFACE ? "surface" : "slices";
  }

  zoomTo(what, level) {
    this.zoom[what] = clamp(level, 0, 1);
    this.centre = this.cursor;
    this.redraw();
  }

  draw() {
    const { view, controls, dialog } = this;
    if (!view || !dialog.open) return (dialog.ariaBusy = false);
    const shown = controls.layout.value === "all" ? this.available : [Number(controls.layout.value)];
    dialog.dataset.layout = shown.length === 1 ? "one" : "all";
    dialog.dataset.surface = shown.includes(SURFACE) ? controls.surface.value : "none";
    this.showCursor(shown);
    const limit = controls.limit.valueAsNumber > 0 ? controls.limit.valueAsNumber : (view.colourLimit ?? 1);
    controls.limit.placeholder = limit;
    $(".ramp .low", dialog).textContent = `−${limit} mm missing`;
    $(".ramp .high", dialog).textContent = `+${limit} mm excess`;
    const look = {
      ...this.camera,
      colours: this.colours,
      cursor: this.cursor,
      centre: this.centre,
      zoom: MAX_ZOOM ** this.zoom.surface,
      field: view.longest / MAX_ZOOM ** this.zoom.slices,
      fill: controls.fill.checked,
      window: view.scan && controls.scan.checked && this.windows.window,
      isodoses: view.dose && controls.dose.checked && this.isodoses,
      surface: controls.surface.value,
      limit,
    };
    for (const pane of this.panes) pane.canvas.hidden = !shown.includes(pane.kind);
    this.keepChosenInView();
    for (const pane of this.panes.filter(({ canvas }) => canvas.clientWidth && canvas.clientHeight)) {
      if (pane.kind === SURFACE) this.painter.draw(pane, view, look);
      else pane.voxelAt = drawSlice(pane.canvas, view, pane.panel, pane.kind, look);
    }
    const isWaiting = shown.includes(SURFACE) && this.panes.some(({ panel }) => !panel.surfaces);
    dialog.ariaBusy = isWaiting;
    // The slices are shown first, and a reader who steps on at once does not wait for surfaces.
    clearTimeout(this.building);
    if (isWaiting) this.building = setTimeout(() => this.buildSurfaces(), 30);
  }

  /** Whenever the panels have been laid out anew, and never while the reader scrolls through them. */
  keepChosenInView() {
    const panels = $(".panels", this.dialog);
    const arrangement = [panels.clientWidth, panels.clientHeight, panels.scrollHeight].join();
    if (arrangement !== this.arrangement) $(".chosen", panels).scrollIntoView({ block: "nearest" });
    this.arrangement = arrangement;
  }

  /** Of one panel, so that the page answers in between. */
  buildSurfaces() {
    const { view } = this;
    const panel = [this.lead, ...this.panes.map((pane) => pane.panel)].find((own) => own && !own.surfaces);
    if (!view || !panel) return;
    panel.surfaces = surfacesOf(view, panel);
    view.colourLimit ??= colourLimit(panel.surfaces, Math.min(...view.spacing));
    this.redraw();
  }

  showCursor(shown) {
    const { view, controls, cursor } = this;
    $$(".slider", this.dialog).forEach((slider, axis) => {
      slider.hidden = !shown.includes(axis) || view.shape[axis] === 1;
      if (slider.hidden) return;
      const [first, step] = view.numbering?.[axis] ?? [];
      const number = view.numbering && `slice ${Math.round(first + step * cursor[axis])}`;
      const height = view.planes[axis] === "Axial" && heightText(view, cursor);
      $("input", slider).value = cursor[axis];
      $("output", slider).value = [number, height].filter(Boolean).join(", ");
    });
    controls.zoom.value = this.zoom[this.sliderZooms];
    const gray = view.dose && layerValue(view.dose, cursor);
    controls.doseHere.value = gray ? `about ${Number(gray.toPrecision(3))} Gy at the cursor` : "";
  }
}
