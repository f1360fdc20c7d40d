"""Paper tables as LaTeX and as Markdown. Whatever a name holds, it stays text."""

import re
import unicodedata
from collections.abc import Sequence

from segscore.report.tables.paper import Entry, PaperTable

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": r"\textendash{}"}
    | {"±": r"$\pm$", "∞": r"$\infty$", "−": "$-$", "×": r"$\times$", "²": "$^2$", "³": "$^3$"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$", "β": r"$\beta$", "Δ": r"$\Delta$"}
)
# Font sizes, with the characters that fit a line of 16 cm.
_SIZES = (("small", 104), ("footnotesize", 116), ("scriptsize", 132), ("tiny", 10_000))
_ROWS_PER_PAGE = 36


def one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in unicodedata.normalize("NFC", text))


def _latex_text(text: str) -> str:
    """Empty braces break ligatures, and keep a leading bracket or star from the line break before it."""
    return re.sub(r"^(?= *[\[*])|(?<=([-,']))(?=\1)", "{}", one_line(text).translate(_LATEX))


def _latex_entry(entry: Entry) -> str:
    text = _latex_text(entry.text)
    if entry.bold:
        text = rf"\textbf{{\boldmath {text}}}" if "$" in text else rf"\textbf{{{text}}}"
    return text + (rf"\textsuperscript{{{entry.mark}}}" if entry.mark else "")


def column_widths(table: PaperTable) -> list[int]:
    """In characters."""
    columns = zip(map(Entry, table.headings), *table.rows, strict=True)
    return [max(len(entry.text + entry.mark) for entry in column) for column in columns]


def _latex_table(table: PaperTable) -> str:
    width = sum(column_widths(table)) + 2 * len(table.headings)
    size = next((name for name, fits in _SIZES if width <= fits), _SIZES[-1][0])
    columns = "l" * table.key_columns + "c" * (len(table.headings) - table.key_columns)
    head = [r"\toprule", " & ".join(map(_latex_text, table.headings)) + r" \\", r"\midrule"]
    grouped = any(not row[0].text for row in table.rows)
    body: list[str] = []
    for row in table.rows:
        body += [r"\addlinespace"] * bool(grouped and body and row[0].text)
        body.append(" & ".join(map(_latex_entry, row)) + r" \\")
    style, caption = rf"\{size}\setlength{{\tabcolsep}}{{4pt}}", rf"\caption{{{_latex_text(table.caption)}}}"
    notes = [r"\par\smallskip{\footnotesize\raggedright", *(rf"{_latex_text(note)}\par" for note in table.notes), "}"]
    if len(table.rows) > _ROWS_PER_PAGE:
        # An unprinted row of the widest entries aligns the headings in LaTeX's first pass.
        widest = (max(column, key=lambda e: len(e.text + e.mark) + e.bold) for column in zip(*table.rows, strict=True))
        head.insert(0, " & ".join(map(_latex_entry, widest)) + r" \kill")
        start = [rf"{{{style}", rf"\begin{{longtable}}{{{columns}}}", rf"{caption} \\", *head, r"\endfirsthead"]
        lines = [*start, *head, r"\endhead", r"\bottomrule", r"\endfoot", *body, r"\end{longtable}", *notes, "}"]
    else:
        start = [r"\begin{table}[htbp]", r"\centering", caption, style, rf"\begin{{tabular}}{{{columns}}}"]
        lines = [*start, *head, *body, r"\bottomrule", r"\end{tabular}", *notes, r"\end{table}"]
    return "\n".join(lines) + "\n"


def latex(tables: Sequence[PaperTable]) -> str:
    """To put into a manuscript."""
    parts = [_latex_table(table) for table in tables]
    packages = "booktabs,longtable" if any(r"\begin{longtable}" in part for part in parts) else "booktabs"
    return f"% Needs \\usepackage{{{packages}}}\n" + "\n".join(parts)


def latex_document(tables: Sequence[PaperTable], paragraph: str = "") -> str:
    """A document that compiles as it is."""
    body = "\n\\clearpage\n".join([*map(_latex_table, tables), *[_latex_text(paragraph)] * bool(paragraph)])
    preamble = [r"\documentclass[a4paper]{article}", r"\usepackage[margin=2cm]{geometry}"]
    preamble.append(r"\usepackage{booktabs,longtable}")
    if letters := sorted(letter for letter in set(body) if not letter.isascii()):
        # pdfLaTeX stops at a letter that it has no font for, unless it is told what to print instead.
        preamble += [r"\usepackage[T1]{fontenc}", r"\ifdefined\DeclareUnicodeCharacter"]
        for letter, code in ((letter, f"{ord(letter):04X}") for letter in letters):
            stand_in = rf"\DeclareUnicodeCharacter{{{code}}}{{{{[}}U+{code}]}}"
            preamble.append(rf"\ifcsname u8:\detokenize{{{letter}}}\endcsname\else{stand_in}\fi")
        preamble.append(r"\fi")
    return "\n".join([*preamble, r"\begin{document}", body, r"\end{document}", ""])


def _markdown_text(text: str) -> str:
    """Brackets and underscores are escaped only where they could mean something."""
    return re.sub(r"[\\`*|~$&]|<(?![\d ])|(?<=\])[(\[:]|(?<![^\W_])_|_(?![^\W_])|^[#>+-]", r"\\\g<0>", one_line(text))


def markdown(tables: Sequence[PaperTable], paragraph: str = "") -> str:
    def cell(entry: Entry) -> str:
        return (f"**{_markdown_text(entry.text)}**" if entry.bold else _markdown_text(entry.text)) + _markdown_text(
            entry.mark
        )

    blocks = []
    for number, table in enumerate(tables, 1):
        rule = [":--"] * table.key_columns + ["--:"] * (len(table.headings) - table.key_columns)
        lines = [
            [_markdown_text(heading) for heading in table.headings],
            rule,
            *([cell(e) for e in row] for row in table.rows),
        ]
        blocks.append(f"**Table {number}.** {_markdown_text(table.caption)}")
        blocks += ["\n".join(f"| {' | '.join(line)} |" for line in lines), *map(_markdown_text, table.notes)]
    return "\n\n".join(blocks + [_markdown_text(paragraph)] * bool(paragraph)) + "\n"
