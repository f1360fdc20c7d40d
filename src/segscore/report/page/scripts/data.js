// Unpacking the data that the page carries. Nothing is fetched.

async function inflate(name) {
  const text = atob(document.getElementById(`blob-${name}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

const inflateText = async (name) => new TextDecoder().decode(await inflate(name));

/** A JSON blob, with the arrays that it names filled in. */
async function unpack(name) {
  const filling = [];
  const value = JSON.parse(await inflateText(name), function (key, item) {
    if (item?.typedArray) {
      filling.push(inflate(item.blob).then((buffer) => (this[key] = new globalThis[item.typedArray](buffer))));
    }
    return item;
  });
  await Promise.all(filling);
  return value;
}

const WHOLE = "whole";

/** The rows of results, held as columns. */
class Results {
  constructor({ columns, count, refusals }) {
    this.refusals = new Map(refusals); // why, by each row that could not be scored
    this.columns = columns;
    this.count = count;
    this.named = new Map(columns.map((column) => [column.name, column]));
  }

  value(name, row) {
    const column = this.named.get(name);
    return column && (column.names ? column.names[column.values[row]] : column.values[row]);
  }

  text(name, row) {
    const column = this.named.get(name);
    if (!column) return "";
    return column.names ? column.titles[column.values[row]] : numberText(column.values[row], column.steps);
  }

  /** The rows that have these values in these text columns. A column that the run lacks rules out none. */
  findAll(wanted) {
    let rows = Array.from({ length: this.count }, (_, row) => row);
    for (const [name, value] of Object.entries(wanted)) {
      const column = this.named.get(name);
      const code = column?.names.indexOf(value);
      if (column) rows = rows.filter((row) => column.values[row] === code);
    }
    return rows;
  }

  /** The first of those rows, or -1. Regions come after their whole. */
  find(wanted) {
    return this.findAll(wanted)[0] ?? -1;
  }

  /** What a row is about. The region of a whole structure is WHOLE. */
  keyOf(row) {
    const [method, name, structure, region] = ["method", "case", "structure", "region"].map((column) =>
      this.value(column, row),
    );
    return { method, case: name, structure, region: region ?? WHOLE };
  }
}

/** `steps` are the sizes up to which a number has so many decimals, from the formatter of all other tables. */
function numberText(value, steps) {
  if (Number.isNaN(value)) return "n/a";
  const size = Math.abs(value);
  const [, decimals] = steps.find(([limit]) => size < limit) ?? [Infinity, 0];
  const digits = size === Infinity ? "∞" : size.toFixed(decimals);
  return value < 0 && Number(digits) !== 0 ? `−${digits}` : digits;
}
