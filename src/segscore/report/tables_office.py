"""Paper tables as a Word document and as a workbook."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import isfinite, isnan
from pathlib import Path
from typing import Any

import docx
import openpyxl
from docx.enum.table import WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Pt, RGBColor
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from segscore.base.types import Cell
from segscore.report.tables import Entry, PaperTable
from segscore.report.tables_text import column_widths, one_line
from segscore.study.run import Sheet

_TEXT_WIDTH_CM = 17
_BOLD = Font(bold=True)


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
        document.add_paragraph(one_line(paragraph))
    document.save(str(path))


def _rules(kind: str, *sides: str) -> Any:
    lines = "".join(f'<w:{side} w:val="single" w:sz="6" w:space="0" w:color="000000"/>' for side in sides)
    return parse_xml(f"<w:{kind} {nsdecls('w')}>{lines}</w:{kind}>")


def _add_table(document: Any, table: PaperTable) -> None:
    """Ruled as journals do: above, below, and under the headings."""
    widths = [
        width * (1.2 if place < table.key_columns else 1) + 3.5 for place, width in enumerate(column_widths(table))
    ]
    grid = document.add_table(0, len(widths))
    grid.alignment, grid.autofit = WD_TABLE_ALIGNMENT.CENTER, False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Cm(_TEXT_WIDTH_CM * width / sum(widths))
    size = Pt(max(6, min(9, 1060 // sum(widths))))
    lines = [[Entry(heading, bold=True) for heading in table.headings], *table.rows]
    for number, entries in enumerate(lines):
        row = grid.add_row()
        if number == 0:
            row._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {nsdecls('w')}/>"))  # repeats on each page
        for place, (cell, entry) in enumerate(zip(row.cells, entries, strict=True)):
            if number in (0, len(lines) - 1):
                cell._tc.get_or_add_tcPr().append(_rules("tcBorders", *["top"] * (number == 0), "bottom"))
            line = cell.paragraphs[0]
            if place >= table.key_columns:
                line.alignment = WD_ALIGN_PARAGRAPH.CENTER
            if entries[0].text:
                line.paragraph_format.space_before = Pt(3)
            text = line.add_run(one_line(entry.text))
            text.font.size, text.bold = size, entry.bold or None
            if entry.mark:
                mark = line.add_run(entry.mark)
                mark.font.size, mark.font.superscript = size, True


def write_workbook(path: Path, tables: Sequence[PaperTable], sheets: Mapping[str, Sheet]) -> None:
    """Each table as it is printed, and then the numbers behind them in full precision."""
    book, seen = openpyxl.Workbook(write_only=True), Counter[str]()
    for table in tables:
        seen[table.name] += 1
        page = book.create_sheet(table.name + f" {seen[table.name]}" * (seen[table.name] > 1))
        for place, width in enumerate(column_widths(table), 1):
            page.column_dimensions[get_column_letter(place)].width = width + 3
        page.append([_cell(page, table.caption, bold=True)])
        page.append([_cell(page, heading, bold=True) for heading in table.headings])
        for row in table.rows:
            page.append([_cell(page, entry.text + entry.mark, entry.bold) for entry in row])
        for note in ("", *table.notes):
            page.append([_cell(page, note)])
    for name, sheet in sheets.items():
        page = book.create_sheet(f"{name} (numbers)")
        page.freeze_panes = "A2"
        page.append([_cell(page, column, bold=True) for column in sheet.columns])
        for cells in sheet.rows:
            page.append([_cell(page, cells.get(column)) for column in sheet.columns])
    book.save(path)


def _cell(page: Any, value: Cell, bold: bool = False) -> Any:
    if isinstance(value, float) and not isfinite(value):
        return None if isnan(value) else str(value)
    if not value or not isinstance(value, str):
        return None if value == "" else value
    cell = WriteOnlyCell(page, one_line(value))
    cell.data_type = "s"  # never a formula
    if bold:
        cell.font = _BOLD
    return cell
