// The case viewer: which contour is shown, where the cursor is, and the controls that move it.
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
    Object.assign(this, { dialog, report, results: report.results, form: $("form", dialog), panes: [] });
    this.controls = this.form.elements;
    this.slot = $(".slot", dialog);
    this.redraw = oncePerFrame(() => this.draw());
    new ResizeObserver(this.redraw).observe($(".panels", dialog));
    this.form.onsubmit = (event) => event.preventDefault();
    this.form.oninput = ({ target }) => this.changed(target);
    $(".close", dialog).onclick = () => dialog.close();
    $(".earlier", dialog).onclick = () => this.step(-1);
    $(".later", dialog).onclick = () => this.step(1);
  }

  /** Show a row's contour, at that method's worst spot. */
  async open(row, rows = Array.from({ length: this.results.count }, (_, each) => each)) {
    const { results, dialog } = this;
    const [method, name, structure] = ["method", "case", "structure"].map((column) => results.value(column, row));
    Object.assign(this, { row, rows });
    const blob = this.report.viewOf(row);
    const view = blob && (await loadView(blob));
    for (const panel of view?.panels ?? []) panel.surfaces = await unpack(panel.surfaces);
    if (this.row !== row) return;
    this.view = view;
    this.painter?.forget();
    this.listContours(name, structure);
    dialog.classList.toggle("empty", !view);
    $(".command", dialog).textContent = this.report.commands[results.named.get("case").values[row]];
    const reason = this.whyEmpty(row);
    $(".why", dialog).textContent = view
      ? ""
      : (reason ?? "To keep this file small, it leaves this contour out.");
    $(".remedy", dialog).hidden = view ? !view.solid || view.colourLimit !== null : reason !== undefined;
    this.panes = [];
    const cards = view
      ? view.panels.map((panel) => this.panelElement(panel, name, structure))
      : [scoreCard(this.report, row, [])];
    $(".panels", dialog).replaceChildren(...cards);
    if (view) this.prepare(view.panels.find((panel) => panel.method === method) ?? view.panels[0]);
    if (!dialog.open) dialog.showModal();
    $(".chosen", dialog)?.scrollIntoView({ block: "nearest", inline: "nearest" });
    dialog.dispatchEvent(new CustomEvent("rowshown", { detail: row }));
  }

  whyEmpty(row) {
    const status = this.results.value("status", row);
    if (status === "absent")
      return "Neither the reference nor this prediction has this structure, so there is nothing to draw.";
    if (status === "error")
      return "This prediction could not be scored. The findings at the end of the report say why.";
    const unavailable = this.report.unavailable.get(this.results.value("case", row)) ?? this.report.withoutInputs;
    return unavailable ? `There are no pictures of this case. ${unavailable}` : undefined;
  }

  listContours(name, structure) {
    const fill = (column, chosen) => {
      const { names, titles } = this.results.named.get(column);
      const options = names.map((value, code) => new Option(titles[code], code, false, value === chosen));
      this.controls[column].replaceChildren(...options);
    };
    fill("case", name);
    fill("structure", structure);
  }

  step(by) {
    const next = this.rows[this.rows.indexOf(this.row) + by];
    if (next !== undefined) return this.open(next, this.rows);
  }

  prepare(panel) {
    const { view, controls, dialog } = this;
    const meshes = view.colourLimit !== null;
    if (meshes && this.painter === undefined) this.painter = SurfacePainter.create();
    const shown = [0, 1, 2].map((axis) => axis < view.planes.length).concat(Boolean(meshes && this.painter));
    $$(".layouts label", dialog)
      .slice(1)
      .forEach((label, pane) => {
        label.hidden = !shown[pane];
        if (view.planes[pane]) $("span", label).textContent = view.planes[pane];
      });
    $(".layouts", dialog).hidden = view.planes.length === 1;
    this.available = [0, 1, 2, SURFACE].filter((pane) => shown[pane]);
    if (!this.available.includes(Number(controls.layout.value))) controls.layout.value = "all";
    $$(".slider", dialog).forEach((slider, axis) => {
      $("input", slider).max = view.shape[axis] - 1;
      $("span", slider).textContent = view.planes[axis];
    });
    controls.scan.closest("label").hidden = !view.scan;
    if (meshes) controls.limit.value = view.colourLimit;
    const notes = [view.note, view.ends[0] ? "" : "The file has no orientation, so there are no left and right marks."];
    if (meshes && !this.painter) notes.push("This browser has no WebGL, which the 3D view needs.");
    if (view.solid && !meshes) notes.push("To keep this file small, it does not hold this contour's 3D view.");
    $(".why", dialog).textContent = notes.join(" ").trim();
    this.camera = { azimuth: panel.azimuth, elevation: 0.1 };
    this.zoom = { slices: 0, surface: 0 }; // from 0, the whole view, to 1
    this.lookAt(panel, panel.focus, panel.hotSpots[0]?.field ?? view.longest);
  }

  lookAt(panel, voxel, field) {
    this.zoom.slices = Math.min(Math.log(this.view.longest / field) / Math.log(MAX_ZOOM), 1);
    for (const pane of this.panes) pane.canvas.closest(".panel").classList.toggle("chosen", pane.panel === panel);
    this.moveTo(voxel);
    this.centre = this.cursor;
  }

  moveTo(voxel) {
    this.cursor = voxel.map((index, axis) => clamp(index, 0, this.view.shape[axis] - 1));
    this.redraw();
  }

  moveAlong(axis, index) {
    this.moveTo(this.cursor.map((old, other) => (other === axis ? index : old)));
  }

  changed(control) {
    if (control.name === "case" || control.name === "structure") {
      const [name, structure] = ["case", "structure"].map(
        (column) => this.results.named.get(column).names[this.controls[column].value],
      );
      this.open(this.results.find({ method: this.results.value("method", this.row), case: name, structure }));
    } else if (control.dataset.axis) {
      this.moveAlong(Number(control.dataset.axis), control.valueAsNumber);
    } else if (control.name === "zoom") {
      this.zoomTo(this.sliderZooms, control.valueAsNumber);
    } else {
      this.redraw();
    }
  }

  panelElement(panel, name, structure) {
    const spots = panel.hotSpots.map((spot) =>
      element(
        "button",
        {
          type: "button",
          className: spot.kind,
          title: spot.text,
          onclick: () => this.lookAt(panel, spot.at, spot.field),
        },
        spot.text,
      ),
    );
    const canvases = [0, 1, 2, SURFACE].map((kind) => {
      const pane = {
        panel,
        kind,
        canvas: element("canvas", { tabIndex: 0, className: kind === SURFACE ? "surface" : "slice" }),
      };
      const what =
        kind === SURFACE ? "3D view. Arrow keys turn it" : `${this.view.planes[kind]} slice. Arrow keys change it`;
      pane.canvas.setAttribute("aria-label", `${panel.method}: ${what}.`);
      listenTo(pane, this);
      this.panes.push(pane);
      return pane.canvas;
    });
    const card = scoreCard(this.report, this.results.find({ method: panel.method, case: name, structure }), spots);
    return element("section", { className: "panel" }, card, element("div", { className: "panes" }, ...canvases));
  }

  turn(right, down) {
    this.camera = {
      azimuth: this.camera.azimuth - right,
      elevation: clamp(this.camera.elevation + down, -Math.PI / 2, Math.PI / 2),
    };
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
    if (!view || !dialog.open) return;
    const shown = controls.layout.value === "all" ? this.available : [Number(controls.layout.value)];
    dialog.dataset.layout = shown.length === 1 ? "one" : view.panels.length === 1 ? "alone" : "all";
    dialog.dataset.surface = shown.includes(SURFACE) ? controls.surface.value : "none";
    $$(".slider", dialog).forEach((slider, axis) => {
      slider.hidden = !shown.includes(axis) || view.shape[axis] === 1;
      if (slider.hidden) return;
      const [first, step] = view.numbering[axis];
      $("input", slider).value = this.cursor[axis];
      $("output", slider).value = `slice ${Math.round(first + step * this.cursor[axis])}`;
    });
    controls.zoom.value = this.zoom[this.sliderZooms];
    const limit = controls.limit.valueAsNumber > 0 ? controls.limit.valueAsNumber : view.colourLimit;
    $(".ramp .low", dialog).textContent = `−${limit} mm missing`;
    $(".ramp .high", dialog).textContent = `+${limit} mm excess`;
    const look = {
      ...this.camera,
      colours: this.report.colours,
      cursor: this.cursor,
      centre: this.centre,
      zoom: MAX_ZOOM ** this.zoom.surface,
      field: view.longest / MAX_ZOOM ** this.zoom.slices,
      fill: controls.fill.checked,
      scan: controls.scan.checked,
      surface: controls.surface.value,
      limit,
    };
    for (const pane of this.panes) pane.canvas.hidden = !shown.includes(pane.kind);
    for (const pane of this.panes.filter(({ canvas }) => canvas.clientWidth && canvas.clientHeight)) {
      if (pane.kind === SURFACE) this.painter.draw(pane.canvas, view, pane.panel, look);
      else pane.voxelAt = drawSlice(pane.canvas, view, pane.panel, pane.kind, look);
    }
  }
}
