// Reviewers' decisions. The browser keeps them, and saves them as the file that `segscore qa --decisions` reads.

const DECISION_COLUMNS = ["method", "case", "structure", "decision", "comment", "reviewer", "time", "contour_id"];

/** As in base/csv_text.py: an apostrophe keeps a spreadsheet from running the text as a formula. */
const csvCell = (text) => `"${text.replace(/^'*[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

class Decisions extends EventTarget {
  /** `ids` are those of the page's contours. Decisions on any others, such as one that has changed, stay unseen. */
  constructor(settings, ids) {
    super();
    // All local files may share one storage, so the key names the run: by its place and by its settings.
    const place = location.pathname.replace(/\/(report|review)\.html$/, "");
    this.prefix = `segscore ${place} ${settings} `;
    Object.assign(this, { ids: new Set(ids), byContour: new Map(), reviewer: "", isRefused: false });
    this.load();
    addEventListener("storage", () => this.load());
    addEventListener("beforeunload", (event) => this.isRefused && this.unsavedCount && event.preventDefault());
  }

  /** Whatever the browser refuses, the decisions stay in this page, and the page says so. */
  withStorage(work) {
    try {
      work(localStorage);
    } catch {
      this.isRefused = true;
    }
    this.dispatchEvent(new Event("change"));
  }

  load() {
    this.withStorage((storage) => {
      for (const key of Object.keys(storage).filter((key) => key.startsWith(`${this.prefix}id`))) {
        const record = JSON.parse(storage.getItem(key));
        if (this.ids.has(record.contour_id)) this.remember(record);
      }
      this.reviewer ||= storage.getItem(`${this.prefix}reviewer`) ?? "";
      storage.setItem(`${this.prefix}opened`, "");
    });
  }

  remember(record) {
    const byReviewer = this.byContour.get(record.contour_id) ?? new Map();
    this.byContour.set(record.contour_id, byReviewer.set(record.reviewer.toLowerCase(), record));
  }

  keep(records) {
    for (const record of records) this.remember(record);
    this.withStorage((storage) => {
      for (const record of records)
        storage.setItem(`${this.prefix}${record.contour_id} ${record.reviewer.toLowerCase()}`, JSON.stringify(record));
    });
  }

  nameReviewer(name) {
    this.reviewer = name.trim();
    this.withStorage((storage) => storage.setItem(`${this.prefix}reviewer`, this.reviewer));
  }

  /** Every reviewer's record of a contour. */
  on(id) {
    return [...(this.byContour.get(id)?.values() ?? [])];
  }

  own(id) {
    return this.byContour.get(id)?.get(this.reviewer.toLowerCase());
  }

  /** `contour` has the names and the id; `change` has a decision or a comment. */
  set(contour, change) {
    const before = this.own(contour.contour_id) ?? { decision: "", comment: "" };
    const stamp = { reviewer: this.reviewer, time: new Date().toISOString(), isSaved: false };
    this.keep([{ ...before, ...contour, ...change, ...stamp }]);
  }

  get records() {
    return [...this.ids].flatMap((id) => this.on(id));
  }

  get unsavedCount() {
    return this.records.filter((record) => !record.isSaved).length;
  }

  /** A decision that was taken back is saved too, so that it overrules an earlier file. */
  save() {
    const { records } = this;
    const lines = [DECISION_COLUMNS, ...records.map((record) => DECISION_COLUMNS.map((name) => csvCell(record[name])))];
    // By the first character, a spreadsheet knows that the file is UTF-8.
    const file = new Blob(["\uFEFF", ...lines.map((cells) => `${cells.join(",")}\r\n`)], { type: "text/csv" });
    const name = ["decisions", this.reviewer.replace(/[^\p{L}\p{N}]+/gu, "-")].filter(Boolean).join("-");
    element("a", { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
    this.keep(records.map((record) => ({ ...record, isSaved: true })));
  }
}
