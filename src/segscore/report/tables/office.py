"""Paper tables as a Word document and as a workbook."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import isfinite, isnan
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import docx
import openpyxl
from docx.enum.table import WD_TABLE_ALIGNMENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Pt, RGBColor
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from segscore.base.sheet import Sheet
from segscore.base.types import Cell
from segscore.metrics.citations import cited_in
from segscore.report.tables.paper import Entry, PaperTable
from segscore.report.tables.text import one_line

_TEXT_WIDTH_CM, _MARGIN_PT = 17, 5.4  # the second is what Word leaves on each side of a cell
_MARK_DIGITS = 0.8
MAX_SHEET_CELLS = 150_000  # which take seconds to write
_RAISED = '<w:vertAlign w:val="superscript"/>'


def write_word(path: Path, tables: Sequence[PaperTable], paragraph: str) -> None:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    page = document.sections[0]
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
    for name in ("Normal", "Caption"):
        font = document.styles[name].font
        font.name, font.size, font.color.rgb = "Times New Roman", Pt(10), RGBColor(0, 0, 0)
    document.styles["Normal"].paragraph_format.space_after = Pt(1)
    document.styles["Normal"].paragraph_format.line_spacing = 1
    for number, table in enumerate(tables, 1):
        caption = document.add_paragraph(one_line(f"Table {number}. {table.caption}"), style="Caption")
        caption.paragraph_format.page_break_before = number > 1
        _add_table(document, table)
        for note in table.notes:
            document.add_paragraph().add_run(one_line(note)).font.size = Pt(8)
    if paragraph:
        document.add_paragraph("Methods", style="Caption").paragraph_format.page_break_before = True
        for text in (paragraph, *map(str, cited_in(paragraph))):
            document.add_paragraph(one_line(text)).paragraph_format.space_after = Pt(6)
    document.save(str(path))


def _add_table(document: Any, table: PaperTable) -> None:
    """Ruled as journals do. Rows are written as XML, because python-docx takes seconds over a long table."""
    # In digits, which are half as wide as the font is high.
    needs = [
        max(entry.width for entry in [Entry(heading, bold=True), *table.column(place)]) + _MARK_DIGITS
        for place, heading in enumerate(table.headings)
    ]
    room_pt = Cm(_TEXT_WIDTH_CM).pt - 2 * _MARGIN_PT * len(needs)
    widths = [Pt(room_pt * need / sum(needs) + 2 * _MARGIN_PT) for need in needs]
    grid = document.add_table(0, len(widths))
    grid.alignment, grid.autofit = WD_TABLE_ALIGNMENT.CENTER, False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = width
    size = f'<w:sz w:val="{int(max(12, min(18, 4 * room_pt / sum(needs))))}"/>'  # in half points
    twips = [width.twips for width in widths]

    def cells_of(entries: Sequence[Entry], *rules: str) -> list[str]:
        alignments = ["left" if place < table.key_columns else "center" for place in range(len(entries))]
        return [
            _cell_xml(entry, [width], alignment, size, rules, starts_group=bool(entries[0].text))
            for entry, width, alignment in zip(entries, twips, alignments, strict=True)
        ]

    headings = [Entry(heading, bold=True) for heading in table.headings]
    if table.groups:
        heads = [_group_cells(table, twips, size), cells_of(headings, "bottom")]
    else:
        heads = [cells_of(headings, "top", "bottom")]
    rows = [_row_xml(cells, is_heading=True) for cells in heads]
    rows += [_row_xml(cells_of(row)) for row in table.rows[:-1]]
    rows += [_row_xml(cells_of(row, "bottom")) for row in table.rows[-1:]]
    grid._tbl.extend(map(parse_xml, rows))


def _group_cells(table: PaperTable, twips: Sequence[int], size: str) -> list[str]:
    cells, first = [], 0
    for title, count in table.spans:
        rules = ("top", "bottom") if title else ("top",)
        cells.append(_cell_xml(Entry(title, bold=True), twips[first : first + count], "center", size, rules))
        first += count
    return cells


def _row_xml(cells: Sequence[str], *, is_heading: bool = False) -> str:
    repeats = "<w:trPr><w:tblHeader/></w:trPr>" if is_heading else ""  # on each page
    return f"<w:tr {nsdecls('w')}>{repeats}{''.join(cells)}</w:tr>"


def _cell_xml(
    entry: Entry, twips: Sequence[int], alignment: str, size: str, rules: Sequence[str], *, starts_group: bool = True
) -> str:
    """`twips` are the widths of the columns that it spans. Word demands this order of the elements."""
    span = f'<w:gridSpan w:val="{len(twips)}"/>' if len(twips) > 1 else ""
    borders = "".join(f'<w:{side} w:val="single" w:sz="6" w:space="0" w:color="000000"/>' for side in rules)
    gap = '<w:spacing w:before="60"/>' if starts_group else ""
    style = ("<w:b/>" if entry.bold else "") + size + ('<w:u w:val="single"/>' if entry.underlined else "")
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{sum(twips)}" w:type="dxa"/>{span}<w:tcBorders>{borders}</w:tcBorders></w:tcPr>'
        f'<w:p><w:pPr>{gap}<w:jc w:val="{alignment}"/><w:rPr>{size}</w:rPr></w:pPr>'
        f"{_run(entry.text, style)}{_run(entry.mark, size + _RAISED)}</w:p></w:tc>"
    )


def _run(text: str, style: str) -> str:
    if not text:
        return ""
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{escape(one_line(text))}</w:t></w:r>'


def write_workbook(path: Path, tables: Sequence[PaperTable], sheets: Mapping[str, Sheet]) -> None:
    """Each table as it is printed, and then the numbers behind them in full precision."""
    book, seen = openpyxl.Workbook(write_only=True), Counter[str]()
    for table in tables:
        seen[table.name] += 1
        page = book.create_sheet(f"{table.name} {seen[table.name]}" if seen[table.name] > 1 else table.name)
        for place, width in enumerate(_column_widths(table), 1):
            page.column_dimensions[get_column_letter(place)].width = width + 3
        page.append([_cell(page, table.caption, bold=True)])
        if table.groups:
            titles = [text for title, count in table.spans for text in (title, *[""] * (count - 1))]
            page.append([_cell(page, title, bold=True) for title in titles])
        page.append([_cell(page, heading, bold=True) for heading in table.headings])
        for row in table.rows:
            page.append(
                [_cell(page, entry.text + entry.mark, bold=entry.bold, underlined=entry.underlined) for entry in row]
            )
        for note in ("", *table.notes):
            page.append([_cell(page, note)])
    for name, sheet in sheets.items():
        page = book.create_sheet(f"{name} (numbers)")
        if len(sheet.rows) * len(sheet.columns) > MAX_SHEET_CELLS:
            page.append([f"These {len(sheet.rows):,} rows are too many. A folder of tables has them as {name}.csv."])
            continue
        page.freeze_panes = "A2"
        page.append([_cell(page, column, bold=True) for column in sheet.columns])
        for cells in sheet.rows:
            page.append([_cell(page, cells.get(column)) for column in sheet.columns])
    book.save(path)


def _cell(page: Any, value: Cell, *, bold: bool = False, underlined: bool = False) -> Any:
    if isinstance(value, float) and not isfinite(value):
        return None if isnan(value) else str(value)
    if not value or not isinstance(value, str):
        return None if value == "" else value
    cell = WriteOnlyCell(page, one_line(value))
    cell.data_type = "s"  # never a formula
    if bold or underlined:
        cell.font = Font(bold=bold, underline="single" if underlined else None)
    return cell


def _column_widths(table: PaperTable) -> list[int]:
    """In characters."""
    columns = zip(map(Entry, table.headings), *table.rows, strict=True)
    return [max(len(entry.text + entry.mark) for entry in column) for column in columns]
