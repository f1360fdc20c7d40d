"""Paper tables as LaTeX and as Markdown. Whatever a name holds, it stays text.

A table has a label such as `tab:main-dice`, and measures itself. If it is wider than the line, it turns the structures'
names upright, and then shrinks. So the same file fits the 122 mm of LNCS and an IEEE column. If the type gets too
small, shorten the names, or change `table` to `table*`. A table of more than 36 rows, or 54 in the wide layout, is a
`longtable`, which does not shrink and needs a page of one column.

pdfLaTeX has no fonts for scripts such as Chinese, so `tables.tex` prints their code points. Use XeLaTeX or LuaLaTeX
with a suitable font for those.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from segscore.metrics.citations import cited_in
from segscore.report.tables.paper import Entry, PaperTable

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": r"\textendash{}"}
    | {"±": r"$\pm$", "∞": r"$\infty$", "−": "$-$", "×": r"$\times$", "²": "$^2$", "³": "$^3$"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$", "β": r"$\beta$", "Δ": r"$\Delta$"}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "†": r"$\dagger$"}
)
# In points: a digit's width at each font size, a line of 16 cm, and the space that a column adds.
_DIGIT_PT, _LINE_PT, _GAP_PT = {"small": 4.63, "footnotesize": 4.25, "scriptsize": 3.99}, 455, 8
_ROWS_PER_PAGE = 36
_SHORT_HEADING = 16  # letters
_SHRUNK_TO_FIT = r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi"


def one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in unicodedata.normalize("NFC", text))


def _latex_text(text: str) -> str:
    """Empty braces break ligatures, and keep a leading bracket or star from the line break before it."""
    return re.sub(r"^(?= *[\[*])|(?<=([-,']))(?=\1)", "{}", one_line(text).translate(_ESCAPES))


def _latex_entry(entry: Entry, is_number: bool) -> str:
    text = _latex_text(entry.text)
    if entry.bold:
        text = rf"\textbf{{\boldmath {text}}}" if "$" in text else rf"\textbf{{{text}}}"
    if entry.underlined:
        text = rf"\underline{{\smash{{{text}}}}}"
    if not entry.mark:
        return text
    mark = rf"\textsuperscript{{{entry.mark.translate(_ESCAPES)}}}"
    return text + (rf"\rlap{{{mark}}}" if is_number else mark)  # without width, so that the digits stay in line


def _row(table: PaperTable, entries: Sequence[Entry]) -> str:
    return " & ".join(_latex_entry(entry, place >= table.key_columns) for place, entry in enumerate(entries))


def _heading_lines(heading: str, entries: Sequence[Entry]) -> list[str]:
    """One line, or two of about equal length if one would make the column much wider than its entries."""
    breaks = [found.end() for found in re.finditer("[ -]", heading)]
    if not breaks or len(heading) <= max([_SHORT_HEADING, *(len(entry.text) for entry in entries)]):
        return [heading]
    middle = min(breaks, key=lambda place: abs(2 * place - len(heading)))
    return [heading[:middle].rstrip(), heading[middle:]]


def _can_turn(table: PaperTable, place: int) -> bool:
    """Whether setting this heading upright would make its column narrower."""
    if not (table.groups and table.groups[place]):
        return False
    return Entry(table.headings[place]).width > max(entry.width for entry in table.column(place))


def _head(table: PaperTable, *, turning: bool) -> list[str]:
    """With `turning`, the headings that can turn are arguments of the macro #1."""
    lines, rules, first = [r"\toprule"], "", 1
    if table.groups:
        cells = [rf"\multicolumn{{{count}}}{{c}}{{{_latex_text(title)}}}" for title, count in table.spans]
        for title, count in table.spans:
            rules += rf"\cmidrule(lr){{{first}-{first + count - 1}}}" if title else ""
            first += count
        lines += [" & ".join(cells) + r" \\", rules]
    headings = []
    for place, heading in enumerate(table.headings):
        texts = list(map(_latex_text, _heading_lines(heading, table.column(place))))
        text = rf"\shortstack{{{texts[0]}\\{texts[1]}}}" if texts[1:] else texts[0]
        headings.append(f"#1{{{text}}}" if turning and _can_turn(table, place) else text)
    return [*lines, " & ".join(headings) + r" \\", r"\midrule"]


def _font_size(table: PaperTable) -> str:
    """The largest at which the table fits a line."""
    width = 0.0
    for place, heading in enumerate(table.headings):
        entries = table.column(place)
        width += max(entry.width for entry in [*map(Entry, _heading_lines(heading, entries)), *entries])
    room = _LINE_PT - _GAP_PT * len(table.headings)
    return next((name for name, digit in _DIGIT_PT.items() if width * digit <= room), "tiny")


def _body(table: PaperTable) -> list[str]:
    grouped = any(not row[0].text for row in table.rows)
    body: list[str] = []
    for row in table.rows:
        if grouped and body and row[0].text:
            body.append(r"\addlinespace")
        body.append(_row(table, row) + r" \\")
    return body


def _columns(table: PaperTable) -> str:
    """A column of single numbers stands to the right, which lines up their decimal points."""
    places = range(table.key_columns, len(table.headings))
    is_plain = [bool(table.groups) and all(" " not in entry.text for entry in table.column(place)) for place in places]
    return "l" * table.key_columns + "".join("r" if plain else "c" for plain in is_plain)


def _notes(table: PaperTable) -> list[str]:
    # No line ends with a mark, or in the middle of "p < 0.05".
    texts = [
        re.sub(r"(?<=\*) |(?<=dagger\$) | (?=\\textless)|(?<=less\{\}) ", "~", _latex_text(note))
        for note in table.notes
    ]
    return [r"\par\smallskip{\scriptsize\raggedright", *(rf"{text}\par" for text in texts), "}"]


def _floating_table(table: PaperTable, caption: str) -> list[str]:
    """LaTeX itself measures the table, so one file suits a line of any width."""
    tabular = [rf"\begin{{tabular}}{{{_columns(table)}}}", *_head(table, turning=True), *_body(table), r"\bottomrule"]
    if any(_can_turn(table, place) for place in range(len(table.headings))):
        boxed = [r"\def\scoretable#1{%", *tabular, r"\end{tabular}}", r"\sbox0{\scoretable{\mbox}}"]
        boxed.append(r"\ifdim\wd0>1.15\linewidth\sbox0{\scoretable{\rotatebox{90}}}\fi % too wide: turn the headings")
    else:
        boxed = [r"\sbox0{%", *tabular, r"\end{tabular}}"]
    start = [r"\begin{table}[htbp]", r"\centering", caption, r"\footnotesize\setlength{\tabcolsep}{3.5pt}"]
    return [*start, *boxed, _SHRUNK_TO_FIT, *_notes(table), r"\end{table}"]


def _long_table(table: PaperTable, caption: str) -> list[str]:
    # An unprinted row of the widest entries aligns the headings in LaTeX's first pass.
    widest = [max(table.column(place), key=lambda entry: entry.width) for place in range(len(table.headings))]
    head = [_row(table, widest) + r" \kill", *_head(table, turning=False)]
    style = rf"{{\{_font_size(table)}\setlength{{\tabcolsep}}{{4pt}}"
    start = [style, rf"\begin{{longtable}}{{{_columns(table)}}}", rf"{caption} \\", *head, r"\endfirsthead"]
    ends = [*head, r"\endhead", r"\bottomrule", r"\endfoot"]
    return [*start, *ends, *_body(table), r"\end{longtable}", *_notes(table), "}"]


def _tables(tables: Sequence[PaperTable]) -> Iterator[str]:
    seen = Counter[str]()
    for table in tables:
        label = re.sub(r"[^a-z\d]+", "-", "-".join([table.name, *(own.name for own in table.metrics[:1])]).lower())
        seen[label] += 1
        if seen[label] > 1:
            label += f"-{seen[label]}"
        caption = rf"\caption{{{_latex_text(table.caption)}}}\label{{tab:{label}}}"
        # A long table cannot stand in two columns, nor shrink, so one with a row for each method stays a float.
        is_long = len(table.rows) > _ROWS_PER_PAGE * (1.5 if table.key_columns == 1 else 1)
        yield "\n".join((_long_table if is_long else _floating_table)(table, caption)) + "\n"


def latex(tables: Sequence[PaperTable]) -> str:
    """To put into a manuscript."""
    body = "\n".join(_tables(tables))
    packages = "booktabs,graphicx,longtable" if r"\begin{longtable}" in body else "booktabs,graphicx"
    return f"% Needs \\usepackage{{{packages}}}\n{body}"


def latex_paragraph(paragraph: str) -> str:
    """With its citations as those of the BibTeX file."""
    text = _latex_text(paragraph)
    for work in cited_in(paragraph):
        text = text.replace(f" {work.in_text}", rf"~\cite{{{work.key}}}")
    return text + "\n"


def latex_document(tables: Sequence[PaperTable], paragraph: str = "") -> str:
    """A document that compiles as it is, in one pass."""
    pages = list(_tables(tables))
    if paragraph:
        pages.append("\n\\par\\medskip\\noindent\n".join(map(_latex_text, [paragraph, *map(str, cited_in(paragraph))])))
    body = "\n\\clearpage\n".join(pages)
    preamble = [r"\documentclass[a4paper]{article}", r"\usepackage[margin=2cm]{geometry}"]
    preamble.append(r"\usepackage{booktabs,graphicx,longtable}")
    if letters := sorted(letter for letter in set(body) if not letter.isascii()):
        # pdfLaTeX stops at a letter that it has no font for, unless it is told what to print instead.
        preamble += [r"\usepackage[T1]{fontenc}", r"\ifdefined\DeclareUnicodeCharacter"]
        for letter in letters:
            code = f"{ord(letter):04X}"
            stand_in = rf"\DeclareUnicodeCharacter{{{code}}}{{{{[}}U+{code}]}}"
            preamble.append(rf"\ifcsname u8:\detokenize{{{letter}}}\endcsname\else{stand_in}\fi")
        preamble.append(r"\fi")
    return "\n".join([*preamble, r"\begin{document}", body, r"\end{document}", ""])


def _markdown_text(text: str) -> str:
    """Brackets and underscores are escaped only where they could mean something."""
    return re.sub(r"[\\`*|~$&]|<(?![\d ])|(?<=\])[(\[:]|(?<![^\W_])_|_(?![^\W_])|^[#>+-]", r"\\\g<0>", one_line(text))


def _markdown_entry(entry: Entry) -> str:
    text = _markdown_text(entry.text)
    if entry.bold:
        text = f"**{text}**"
    if entry.underlined:
        text = f"<u>{text}</u>"
    return text + _markdown_text(entry.mark)


def _markdown_grid(table: PaperTable) -> str:
    headings = [_markdown_text(heading) for heading in table.flat_headings]
    rule = [":--"] * table.key_columns + ["--:"] * (len(headings) - table.key_columns)
    rows = [[_markdown_entry(entry) for entry in row] for row in table.rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in (headings, rule, *rows))


def markdown(tables: Sequence[PaperTable], paragraph: str = "") -> str:
    blocks = []
    for number, table in enumerate(tables, 1):
        blocks.append(f"**Table {number}.** {_markdown_text(table.caption)}")
        blocks += [_markdown_grid(table), *map(_markdown_text, table.notes)]
    if paragraph:
        blocks += map(_markdown_text, [paragraph, *map(str, cited_in(paragraph))])
    return "\n\n".join(blocks) + "\n"
