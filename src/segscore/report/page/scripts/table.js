// The table of all rows: filtered, sorted, and shown a page at a time.

const PAGE_ROWS = 25;

class RowTable {
  constructor(root, report, openRow) {
    Object.assign(this, { root, report, openRow, results: report.results, first: 0, sorting: null });
    this.filters = this.results.columns.filter((column) => column.filter && column.names.length > 1);
    $(".filters", root).append(...this.filters.map((column) => this.filterFor(column)));
    $("thead tr", root).append(
      element("th", { scope: "col" }, ""),
      ...this.results.columns.map((column) => this.heading(column)),
    );
    $(".filters", root).oninput = () => this.choose();
    $(".previous", root).onclick = () => this.show(this.first - PAGE_ROWS);
    $(".next", root).onclick = () => this.show(this.first + PAGE_ROWS);
    this.choose();
  }

  filterFor(column) {
    const options = column.titles.map((title, code) => new Option(title || "none", code));
    const select = element("select", { name: column.name }, new Option("all", -1), ...options);
    return element("label", {}, `${column.title} `, select);
  }

  heading(column) {
    const button = element("button", { type: "button", title: column.definition ?? "" }, column.title);
    const cell = element("th", { scope: "col", className: column.names ? "" : "number" }, button);
    button.onclick = () => {
      // The first click on a metric puts its worst values first.
      const descending = this.sorting?.column === column ? !this.sorting.descending : column.better === "lower";
      this.sorting = { column, descending };
      for (const other of $$("th", this.root)) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", descending ? "descending" : "ascending");
      this.choose();
    };
    return cell;
  }

  /** Show only the rows with these values, such as {method: "unet"}. */
  filterBy(wanted) {
    // The rows of a method with seeds are named like "unet seed 1".
    const hasSeeds = wanted.method && !this.results.named.get("method").names.includes(wanted.method);
    $("input[type=search]", this.root).value = hasSeeds ? `${wanted.method} seed` : "";
    for (const column of this.filters)
      $(`select[name=${column.name}]`, this.root).value = column.names.indexOf(wanted[column.name]);
    this.choose();
  }

  sortWorstFirst(name) {
    this.sorting = null;
    $$("thead button", this.root)[this.results.columns.findIndex((column) => column.name === name)].click();
  }

  choose() {
    const { columns, count } = this.results;
    const tests = this.filters
      .map((column) => [column.values, Number($(`select[name=${column.name}]`, this.root).value)])
      .filter(([, code]) => code >= 0)
      .map(
        ([values, code]) =>
          (row) =>
            values[row] === code,
      );
    for (const word of $("input[type=search]", this.root).value.toLowerCase().split(/\s+/).filter(Boolean)) {
      const hits = columns
        .filter((column) => column.names)
        .map((column) => [column.values, column.titles.map((title) => title.toLowerCase().includes(word))]);
      tests.push((row) => hits.some(([values, matching]) => matching[values[row]]));
    }
    this.rows = Array.from({ length: count }, (_, row) => row).filter((row) => tests.every((test) => test(row)));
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

  show(first) {
    this.first = first;
    const page = this.rows.slice(first, first + PAGE_ROWS);
    $("tbody", this.root).replaceChildren(...page.map((row) => this.line(row)));
    const total = this.rows.length.toLocaleString("en");
    $(".range", this.root).textContent = page.length
      ? `${first + 1} to ${first + page.length} of ${total}`
      : "No row matches";
    $(".previous", this.root).disabled = first === 0;
    $(".next", this.root).disabled = first + PAGE_ROWS >= this.rows.length;
  }

  line(row) {
    const { results } = this;
    const embedded = this.report.viewOf(row) !== undefined;
    const button = element(
      "button",
      { type: "button", className: embedded ? "open" : "open elsewhere" },
      embedded ? "View" : "Add",
    );
    const place = ["method", "case", "structure"].map((name) => results.text(name, row)).join(", ");
    button.setAttribute("aria-label", `${embedded ? "View" : "How to add"} ${place}`);
    const cells = results.columns.map((column) => {
      const cell = element("td", { className: column.names ? "" : "number" }, results.text(column.name, row));
      if (column.name === "status" || column.name === "qa") cell.dataset.state = results.value(column.name, row);
      return cell;
    });
    return element("tr", { onclick: () => this.openRow(row) }, element("td", {}, button), ...cells);
  }
}
