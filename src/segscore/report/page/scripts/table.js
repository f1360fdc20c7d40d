// The table of all rows: filtered, sorted, and shown a page at a time.

const PAGE_ROWS = 25;
const MAX_PRINTED_ROWS = 500;
const NAME_COLUMNS = ["method", "case", "structure", "region", "status", "qa"];
const SENTENCE_COLUMNS = ["reasons", "spot"]; // they share the last cell

const withCommas = (count) => count.toLocaleString("en");

class RowTable {
  /** `openRow` takes a row, and the rows that the table lists. */
  constructor(root, report, openRow) {
    Object.assign(this, { root, report, openRow, results: report.results, first: 0, sorting: null });
    this.search = $("input[type=search]", root);
    this.everyColumn = $("[name=every-column]", root);
    this.filters = this.results.columns.filter((column) => column.filter && column.names.length > 1);
    this.search.after(...this.filters.map((column) => this.filterFor(column)));
    $(".filters", root).oninput = () => this.choose();
    $(".previous", root).onclick = () => this.show(this.first - PAGE_ROWS);
    $(".next", root).onclick = () => this.show(this.first + PAGE_ROWS);
    addEventListener("beforeprint", () => this.showOnPaper());
    addEventListener("afterprint", () => this.show(this.first));
    this.choose();
  }

  filterFor(column) {
    const options = column.titles.map((title, code) => new Option(title || "none", code));
    const select = element("select", { name: column.name }, new Option("all", -1), ...options);
    return element("label", {}, `${column.title} `, select);
  }

  /** Those of these columns that the results have. */
  columnsNamed(names) {
    return names.map((name) => this.results.named.get(name)).filter(Boolean);
  }

  /** Show only the rows with these values, such as {method: "unet"}. */
  filterBy(wanted) {
    // The rows of a method with seeds are named like "unet seed 1".
    const hasSeeds = wanted.method && !this.results.named.get("method").names.includes(wanted.method);
    this.search.value = hasSeeds ? `"${wanted.method} seed"` : "";
    for (const column of this.filters)
      $(`select[name=${column.name}]`, this.root).value = column.names.indexOf(wanted[column.name]);
    this.choose();
  }

  sortWorstFirst(name) {
    const column = this.results.named.get(name);
    this.sorting = { column, descending: column.better === "lower" };
    this.choose();
  }

  /** The first click on a heading puts its worst values first, and the next its best. */
  sortBy(column) {
    if (this.sorting?.column !== column) return this.sortWorstFirst(column.name);
    this.sorting.descending = !this.sorting.descending;
    this.choose();
  }

  /** The column and the code of each filter that is set. */
  get chosen() {
    return this.filters
      .map((column) => [column, Number($(`select[name=${column.name}]`, this.root).value)])
      .filter(([, code]) => code >= 0);
  }

  /**
   * A whole name finds that name alone, and a part of a name finds only names: "unet" does not find "resunet" beside
   * it, and "pancreas" does not find an error "next to pancreas".
   */
  testOf(words) {
    const hitsIn = (names, matches) =>
      this.columnsNamed(names)
        .map(({ values, titles }) => [values, titles.map((title) => matches(title.toLowerCase()))])
        .filter(([, matching]) => matching.includes(true));
    const [names, holdsWords] = [[...NAME_COLUMNS, "category"], (title) => title.includes(words)];
    const tries = [hitsIn(names, (title) => title === words), hitsIn(names, holdsWords)];
    const hits = tries.find((own) => own.length) ?? hitsIn(SENTENCE_COLUMNS, holdsWords);
    return (row) => hits.some(([values, matching]) => matching[values[row]]);
  }

  choose() {
    const terms = [...this.search.value.toLowerCase().matchAll(/"([^"]+)"?|[^\s"]+/g)];
    const tests = terms.map(([word, quoted]) => this.testOf(quoted ?? word));
    for (const [column, code] of this.chosen) tests.push((row) => column.values[row] === code);
    const everyRow = Array.from({ length: this.results.count }, (_, row) => row);
    this.rows = everyRow.filter((row) => tests.every((test) => test(row)));
    if (this.sorting) this.rows.sort(this.comparison(this.sorting));
    this.show(0);
  }

  comparison({ column, descending }) {
    let keys = column.values;
    if (column.names) {
      const sorted = [...column.titles].sort(new Intl.Collator(undefined, { numeric: true }).compare);
      const places = new Map(sorted.map((title, place) => [title, place]));
      keys = Float64Array.from(keys, (code) => places.get(column.titles[code]));
    }
    // Undefined values come last in either direction.
    return (a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || (descending ? -1 : 1) * (keys[a] - keys[b]) || 0;
  }

  /** The names and the main metrics, with the one that the rows are sorted by. */
  get mainColumns() {
    return this.columnsNamed([...new Set([...NAME_COLUMNS, ...this.report.headline, this.sorting?.column.name])]);
  }

  show(first) {
    this.first = first;
    const page = this.rows.slice(first, first + PAGE_ROWS);
    const metrics = this.results.columns.filter((column) => !column.names);
    const everyColumn = [...this.columnsNamed([...NAME_COLUMNS, "category"]), ...metrics];
    this.fill(page, this.everyColumn.checked ? everyColumn : this.mainColumns, this.rows.length);
    $(".range", this.root).textContent = page.length
      ? `${first + 1} to ${first + page.length} of ${withCommas(this.rows.length)}`
      : "No row matches";
    $(".previous", this.root).disabled = first === 0;
    $(".next", this.root).disabled = first + PAGE_ROWS >= this.rows.length;
  }

  showOnPaper() {
    const printed = this.rows.slice(0, MAX_PRINTED_ROWS);
    this.fill(printed, this.mainColumns, printed.length);
  }

  /** `count` is how many rows the reader can reach. The heading says "All rows" only if that is all. */
  fill(rows, columns, count) {
    const conditions = this.chosen.map(([column, code]) => `${column.title}: ${column.titles[code] || "none"}`);
    if (this.search.value.trim()) conditions.push(`Search: ${this.search.value.trim()}`);
    if (count < this.rows.length)
      conditions.push(`Only the first ${count} of ${withCommas(this.rows.length)} are printed`);
    const isAll = count === this.results.count;
    $("h2", this.root).textContent = isAll
      ? "All rows"
      : `${withCommas(count)} of ${withCommas(this.results.count)} rows`;
    $(".conditions", this.root).textContent = conditions.map((condition) => `${condition}.`).join(" ");
    this.fillHead(columns);
    $("tbody", this.root).replaceChildren(...rows.map((row) => this.line(row, columns)));
  }

  fillHead(columns) {
    const focused = $("thead :focus", this.root)?.name;
    const sentences = this.columnsNamed(SENTENCE_COLUMNS).map((column) => column.title.toLowerCase());
    $("thead tr", this.root).replaceChildren(
      element("td"),
      ...columns.map((column) => this.heading(column)),
      element("th", { scope: "col", className: "sentences" }, sentences.join(" and ")),
    );
    $$("thead button", this.root)
      .find((button) => button.name === focused)
      ?.focus();
  }

  heading(column) {
    const about = { type: "button", name: column.name, title: column.definition ?? "" };
    const button = element("button", { ...about, onclick: () => this.sortBy(column) }, column.title);
    const cell = element("th", { scope: "col", className: column.names ? "" : "number" }, button);
    if (this.sorting?.column === column)
      cell.setAttribute("aria-sort", this.sorting.descending ? "descending" : "ascending");
    return cell;
  }

  line(row, columns) {
    const { results } = this;
    const button = element("button", { type: "button", className: "open" }, "View");
    const place = ["method", "case", "structure"].map((name) => results.text(name, row)).join(", ");
    button.setAttribute("aria-label", `View ${place}`);
    const cells = columns.map((column) => {
      const text = results.text(column.name, row);
      if (!column.names) return element("td", { className: "number" }, text);
      const cell = element("td", {}, element("span", { className: "name" }, text));
      if (column.name === "status" || column.name === "qa") cell.dataset.state = text;
      return cell;
    });
    const sentences = SENTENCE_COLUMNS.map((name) => element("div", { className: name }, results.text(name, row)));
    const last = element("td", { className: "sentences" }, ...sentences);
    return element("tr", { onclick: () => this.openRow(row, this.rows) }, element("td", {}, button), ...cells, last);
  }
}
