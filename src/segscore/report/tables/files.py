r"""Writing a paper's files.

`compare -o FOLDER` writes these. `-o results.docx` writes that one file, and so do `.tex`, `.md` and `.xlsx`.

- `tables.tex`: every table and the methods paragraph, as a document that `pdflatex` compiles.
- `latex/main.tex`, ...: one file per kind of table, to `\input`. They need `booktabs` and `graphicx`, and a long one
  needs `longtable`.
- `tables.docx`, `tables.md`, `tables.xlsx`: the same tables. The workbook also has the numbers in full precision, up to
  150,000 cells a sheet.
- `methods.txt`, `latex/methods.tex`: the methods paragraph, written from the protocol and from what the tables show.
- `references.bib`: the works that the paragraph cites.
- `estimates.csv`, `differences.csv`, `ranking.csv`, ...: the numbers behind the tables, for every metric.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from segscore.base.csv_text import csv_text
from segscore.base.errors import InputError
from segscore.base.outputs import Outputs, Writer
from segscore.base.sheet import Sheet
from segscore.metrics.citations import cited_in
from segscore.report.tables.bibliography import bibtex
from segscore.report.tables.paper import PaperTable
from segscore.report.tables.text import latex, latex_document, latex_paragraph, markdown

SUFFIXES = (".tex", ".md", ".docx", ".xlsx")
SHEETS = (
    *("estimates", "differences", "ranking", "agreement", "ejection", "subgroups", "robustness"),
    *("spread", "test-sets", "leaderboard", "friedman", "non-inferiority", "detection", "systematic"),
)
_FIRST_RECORD = ".segscore-tables.json"  # where release 0.1 kept its checksums


def save_paper(
    target: Path, tables: Sequence[PaperTable], paragraph: str, sheets: Mapping[str, Sheet], overwrite: bool
) -> list[Path]:
    """A target with one of the four suffixes is that one file. Any other is a folder for all of them."""
    from segscore.report.tables.office import write_word, write_workbook

    def text(make: Callable[[], str]) -> Writer:
        return lambda path: path.write_text(make(), encoding="utf-8", newline="")

    formats: dict[str, Writer] = {
        ".tex": text(lambda: latex_document(tables, paragraph)),
        ".md": text(lambda: markdown(tables)),
        ".docx": lambda path: write_word(path, tables, paragraph),
        ".xlsx": lambda path: write_workbook(path, tables, sheets),
    }
    if target.suffix.lower() in SUFFIXES:
        return _write(target.parent, {target.name: formats[target.suffix.lower()]}, overwrite)
    if target.suffix.lower() in (".csv", ".json", ".txt", ".pdf", ".doc", ".xls", ".html") or target.is_file():
        raise InputError(
            f"Cannot write tables as {target}. Name a folder, or a file that ends in {', '.join(SUFFIXES)}. "
            "A folder also gets the numbers as CSV."
        )
    files = {f"tables{suffix}": writer for suffix, writer in formats.items()}
    for name in dict.fromkeys(table.name for table in tables):
        files[f"latex/{name}.tex"] = text(partial(latex, [table for table in tables if table.name == name]))
    files["methods.txt"] = text(lambda: "\n\n".join([paragraph, *map(str, cited_in(paragraph))]) + "\n")
    files["latex/methods.tex"] = text(lambda: latex_paragraph(paragraph))
    files["references.bib"] = text(lambda: bibtex(cited_in(paragraph)))
    files |= {f"{name}.csv": text(partial(csv_text, sheet.columns, sheet.rows)) for name, sheet in sheets.items()}
    return _write(target, files, overwrite, whole_folder=True)


def _write(folder: Path, files: Mapping[str, Writer], overwrite: bool, *, whole_folder: bool = False) -> list[Path]:
    vouched: dict[str, str] = {}
    with suppress(OSError, msgspec.DecodeError):
        vouched = msgspec.json.decode((folder / _FIRST_RECORD).read_bytes(), type=dict[str, str])
    outputs = Outputs(folder, overwrite, vouched=vouched)
    outputs.claim(files)
    if whole_folder:
        # A table that this comparison lacks would pass for one of its own.
        earlier = [f"latex/{path.name}" for path in folder.glob("latex/*.tex")] + [f"{name}.csv" for name in SHEETS]
        outputs.discard(name for name in earlier if name not in files and outputs.is_untouched(name))
    return [outputs.write(name, writer) for name, writer in files.items()]
