"""Files that name labels, and tables of aliases.

`--names` names the labels of every input that has no names of its own. It takes entries such as `liver=6`, or one file:
nnU-Net's `dataset.json`, a label file of ITK-SNAP, 3D Slicer or FreeSurfer, or a table with the columns `label` and
`name`, in which `1+2` unites labels.

`--aliases` gives other spellings, as entries such as `Leber=Liver` or as a table with the columns `alias` and `name`.
Where two names are nearly the same, segscore suggests an alias. It never applies one unasked, and never suggests one
across left and right. The run's protocol keeps the names and aliases themselves.
"""

import json
import re
from collections.abc import Iterable
from itertools import dropwhile
from pathlib import Path
from typing import Any, NamedTuple

from segscore.base.csv_text import original_text
from segscore.base.errors import InputError
from segscore.base.names import name_key
from segscore.base.organs.standard_names import standard_name
from segscore.base.text_table import Line, TextTable, read_text, read_text_table

Names = dict[str, int | tuple[int, ...]]

NUMBER_HEADINGS = ("label_value", "value", "label_id", "id", "index", "number", "idx", "no", "label", "labels")
NAME_HEADINGS = ("name", "label_name", "structure", "structure_name", "organ", "roi", "class", "label")
ALIAS_HEADINGS = ("alias", "aliases", "synonym", "synonyms", "from", "prediction")
TARGET_HEADINGS = ("name", "structure", "to", "reference", "standard_name")
ACCEPT_HEADING = "accept"
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")
_ITK_SNAP = re.compile(r'\s*(\d{1,18})(?:\s+[\d.]+){6}\s+"(.*)"\s*')
_COLOUR_TABLE = re.compile(r"\s*(\d{1,18})\s+([^\t]*?\S)(?:\s+\d+){3,4}\s*")  # Slicer's and FreeSurfer's
_PLAIN_LIST = re.compile(r"\s*(\d{1,18})(?:\s*[:=]\s*|\s+)([^,;|\"\s][^,;\t|]*?)\s*")
_COMMENT = re.compile(r"\s*#(?![A-Z/]{3})")  # and not a spreadsheet's #N/A or #VALUE!


class LabelNames(NamedTuple):
    names: Names
    ignore_label: int | None = None


def read_names(path: Path, background: object = 0) -> LabelNames:
    """nnU-Net's dataset.json, an ITK-SNAP, Slicer or FreeSurfer label file, or a table of numbers and names."""
    if not (text := read_text(path)).strip():
        raise InputError(f"{path} is empty. Give a table with the columns `label,name`.")
    if path.suffix.lower() == ".json":
        return _from_json(text, path, background)
    lines = [line for line in text.splitlines() if line.strip() and not _COMMENT.match(line)]
    line_count = len(lines)
    lines = list(dropwhile(lambda line: not re.match(r"\s*\d+[\s:=]", line), lines))  # a title or a header
    for pattern in (_ITK_SNAP, _COLOUR_TABLE, _PLAIN_LIST):
        found = [pattern.fullmatch(line) for line in lines]
        # A line of a table may start with a number too, but then the lines above it are no title.
        if found and all(found) and 2 * len(found) >= line_count:
            entries = [(each[2], [int(each[1])]) for each in found if each]
            return LabelNames(checked_names(entries, str(path), background))
        if 2 * sum(map(bool, found)) > len(found) and pattern is not _PLAIN_LIST:
            odd = lines[found.index(None)].strip()
            raise InputError(
                f"{path} is a label file, but its line {odd[:60]!r} is not a label. Remove it, or put # before it."
            )
    table = read_text_table(path, (*NUMBER_HEADINGS, *NAME_HEADINGS), header_optional=True)
    return LabelNames(checked_names(_table_entries(table), str(path), background))


def _from_json(text: str, path: Path, background: object) -> LabelNames:
    try:
        content = json.loads(text, object_pairs_hook=tuple)  # keeps a key that is repeated
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct it there.") from error
    sections = {key.casefold(): value for key, value in content} if isinstance(content, tuple) else {}
    if not isinstance(labels := sections.get("labels", content), tuple):
        raise InputError(f'{path} has no table of labels. Write it like {{"labels": {{"liver": 1, "spleen": 2}}}}.')
    entries = [name_entry(key, value, str(path)) for key, value in labels]
    ignored = [values[0] for name, values in entries if name == "ignore" and len(values) == 1]
    named = [(name, values) for name, values in entries if name != "ignore"]
    return LabelNames(checked_names(named, str(path), background), ignored[0] if ignored else None)


def name_entry(key: Any, value: Any, source: str) -> tuple[str, list[int]]:
    """A name and its labels, from a table that has either of them as its key."""
    if str(key).strip().isdecimal() and isinstance(value, str) and not value.strip().isdecimal():
        key, value = value, key
    written = "+".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if not (labels := _labels(written)):
        raise InputError(
            f"In {source}, {str(key)[:60]!r} has the label {str(value)[:60]!r}. Give whole numbers from 0."
        )
    return str(key), labels


def _labels(text: str) -> list[int]:
    """Whole numbers joined by +, also as a spreadsheet writes them: 1,0 or 1.00E+00. Empty if it is anything else."""
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):  # a thousands separator, or three decimals
        return []
    try:
        values = [float(part.replace(",", ".")) for part in re.split(r"(?<![eE])\+", text)]
    except ValueError:
        return []
    if not all(0 <= value < 2**53 and value.is_integer() for value in values):
        return []
    return [int(value) for value in values]


def _table_entries(table: TextTable) -> Iterable[tuple[str, list[int]]]:
    def holds_numbers(column: int, lines: Iterable[Line]) -> bool:
        found = [bool(_labels(line.cells[column])) for line in lines]
        return 2 * sum(found) > len(found)

    lines = [line for line in table.lines if not _COMMENT.match(line.cells[0])]
    if table.header:
        headed = [[table.column(heading) for heading in headings] for headings in (NUMBER_HEADINGS, NAME_HEADINGS)]
        numbers, names = ([column for column in columns if column is not None] for columns in headed)
    else:
        numbers = names = []
    spare = [0, 1] if lines and len(lines[0].cells) == 2 else []
    number = next((column for column in (*numbers, *spare) if holds_numbers(column, lines)), None)
    name = next((column for column in (*names, *spare) if not holds_numbers(column, lines)), None)
    if number is None or name is None:
        raise InputError(f"{table.path} has no column of label numbers beside one of names. Head them `label,name`.")
    while not table.header and not _labels(lines[0].cells[number]):
        lines = lines[1:]  # a title, or headings in another language
    for line in lines:
        if not (_labels(line.cells[number]) and line.cells[name]):
            raise table.refusal(
                line, "it needs a name and a whole number, or several joined by +. Correct or remove it."
            )
        yield name_entry(line.cells[name], line.cells[number], str(table.path))


def checked_names(entries: Iterable[tuple[str, list[int]]], source: str, background: object) -> Names:
    """Without the background. A name or a label that is given twice, differently, is refused."""
    names: Names = {}
    by_key: dict[str, list[int]] = {}
    by_label: dict[int, str] = {}
    for spelling, given in entries:
        name, labels = spelling.strip(), sorted(set(given) - {background})
        if not labels or by_key.get(name_key(name)) == labels:
            continue
        if not name:
            raise InputError(f"In {source}, label {labels[0]} has an empty name. Name it, or remove it.")
        if by_key.setdefault(name_key(name), labels) != labels:
            raise InputError(
                f"In {source}, the name {name!r} is given twice. Rename one, or unite their labels as 1+2."
            )
        if len(labels) == 1 and by_label.setdefault(labels[0], name) != name:
            raise InputError(
                f"In {source}, label {labels[0]} is both {by_label[labels[0]]!r} and {name!r}. Keep one name."
            )
        names[name] = labels[0] if len(labels) == 1 else tuple(labels)
    if not names:
        raise InputError(f"{source} names no label. Give a table with the columns `label,name`.")
    return names


def read_aliases(path: Path) -> dict[str, str]:
    """A table with the columns `alias` and `name`. Without a header it would not be known which is which.

    If it has the column `accept`, only the rows that say yes count.
    """
    table = read_text_table(path, ALIAS_HEADINGS)
    alias, name = table.column(*ALIAS_HEADINGS), table.column(*TARGET_HEADINGS)
    if alias is None or name is None:
        raise InputError(f"{path} has no column `name` beside its aliases. Head the columns `alias,name`.")
    if not table.lines:
        raise InputError(f"{path} has a header and no aliases. Add them below it.")
    accept = table.column(ACCEPT_HEADING)
    entries = []
    for line in table.lines:
        written, meant = original_text(line.cells[alias]), original_text(line.cells[name])
        if accept is None or _is_accepted(table, line, line.cells[accept], has_name=bool(meant)):
            if not (written and meant):
                raise table.refusal(line, "it needs both an alias and a name. Correct or remove it.")
            entries.append((written, meant))
        elif meant and standard_name(written):  # the nomenclature must not do what the user has turned down
            entries.append((written, written))
    return checked_aliases(entries, str(path))


def _is_accepted(table: TextTable, line: Line, answer: str, *, has_name: bool) -> bool:
    if answer.casefold() in _YES:
        return True
    if answer.casefold() in _NO or not (answer or has_name):
        return False
    raise table.refusal(line, f"its column `{ACCEPT_HEADING}` holds {answer!r}. Write yes or no there.")


def checked_aliases(entries: Iterable[tuple[str, str]], source: str) -> dict[str, str]:
    aliases: dict[str, str] = {}
    targets: dict[str, str] = {}
    for alias, name in entries:
        if name_key(first := targets.setdefault(name_key(alias), name)) != name_key(name):
            raise InputError(f"In {source}, {alias!r} stands for both {first!r} and {name!r}. Keep one of them.")
        aliases[alias] = name
    for alias, name in aliases.items():
        if name_key(further := targets.get(name_key(name), name)) != name_key(name):
            raise InputError(
                f"In {source}, {alias!r} stands for {name!r}, itself an alias of {further!r}. Give the final name."
            )
    return aliases
