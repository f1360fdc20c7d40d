"""Per-case scores that another tool computed, from a table or from nnU-Net's `summary.json`."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf, nan
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, NamedTuple

from segscore.analysis.statistics.select_scores import meant_by
from segscore.analysis.statistics.user_tables import (
    AMBIGUOUS_COMMA,
    BLANK,
    WORKBOOKS,
    number_in_cell,
    read_sheets,
    read_table,
)
from segscore.base.csv_text import original_text
from segscore.base.errors import InputError
from segscore.base.names import name_key, plain_name
from segscore.base.text_table import Line, TextTable, read_text
from segscore.base.wording import listed
from segscore.cases.case_names import CASE_HEADINGS, PATIENT_HEADINGS
from segscore.measures.regions import WHOLE
from segscore.metrics.metric import Metric
from segscore.metrics.registry import find_metric

if TYPE_CHECKING:
    from segscore.analysis.statistics.user_tables import TableSource

_CASE_HEADINGS = (*CASE_HEADINGS, "image", "image_id", "id", *PATIENT_HEADINGS, "name")
_HEADINGS = {
    "method": ("method", "model", "algorithm", "team"),
    "seed": ("seed",),
    "frame": ("frame",),
    "structure": ("structure", "organ", "roi", "class", "label", "region"),
    "region": ("region",),
    "metric": ("metric", "measure"),
    "value": ("value", "score"),
    "status": ("status",),
}
_UNITS = re.compile(r"[(\[]\s*(mm|ml|px|%)\s*[)\]]|[\s_]mm$|%|[↑↓]|(?<=dice)[\s_](score|coefficient)", re.IGNORECASE)
_INFINITY = re.compile(r"\+?(inf|infinity|∞)", re.IGNORECASE)


class Score(NamedTuple):
    """One number, under the file's own names for all but the structure and the metric."""

    case: str
    structure: str
    metric: str
    value: float
    place: str  # where it stands, for a message
    is_percent: bool = False  # whether its heading says so
    is_empty: bool = False  # whether the file says that the prediction is
    method: str = ""
    seed: str = ""
    frame: str = ""


@dataclass
class FileScores:
    title: str
    scores: list[Score] = field(default_factory=list)
    unused: dict[str, None] = field(default_factory=dict)  # columns, structures and metrics that the run lacks


@dataclass(frozen=True)
class Vocabulary:
    """What a file's words can mean in one run."""

    structures: Mapping[str, str]  # by each spelling
    metrics: Sequence[Metric]  # that the run has
    only_metric: str | None  # what a number is if the file names no metric
    only_structure: str | None = None

    def structure(self, text: str) -> str | None:
        return meant_by(re.sub(r"^(label|class)[\s_]*(?=\d+$)", "", text, flags=re.IGNORECASE), self.structures)

    def metric(self, text: str) -> str | None:
        for metric in self.metrics:
            if name_key(text) in (name_key(metric.name), name_key(metric.title)):
                return metric.name
        with suppress(InputError):
            if (metric := find_metric(re.sub(r"(?<=\d)\s+", "", text))) in self.metrics:
                return metric.name
        return None

    def heading(self, heading: str) -> tuple[str | None, str | None]:
        """The structure and the metric that it names, such as "liver", "Dice (%)" or "dice_liver"."""
        text = _UNITS.sub("", heading).strip()
        if metric := self.metric(text):
            return None, metric
        if structure := self.structure(text):
            return structure, None
        for gap in re.finditer(r"[\s_\-/.:,(\[]+", text):
            halves = text[: gap.start()], text[gap.end() :].rstrip(")]")
            for first, second in (halves, halves[::-1]):
                if (structure := self.structure(first)) and (metric := self.metric(second)):
                    return structure, metric
        return None, None


def read_scores(source: "TableSource", name: str, vocabulary: Vocabulary) -> FileScores:
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".json":
        return _read_nnunet(Path(source), vocabulary)
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in WORKBOOKS:
        return _read_workbook(Path(source), vocabulary)
    return _TableReader(read_table(source, _CASE_HEADINGS, f"the data frame {name}"), vocabulary).read()


def _read_workbook(path: Path, vocabulary: Vocabulary) -> FileScores:
    """A sheet's name may say which metric or structure it holds."""
    found, unnamed = FileScores(str(path)), []
    for name, table in read_sheets(path, _CASE_HEADINGS).items():
        structure, metric = vocabulary.heading(name)
        if not (structure or metric) and _is_any_metric(name):
            found.unused[name] = None
            continue
        of_sheet = replace(vocabulary, only_metric=metric or vocabulary.only_metric, only_structure=structure)
        own = _TableReader(table, of_sheet).read()
        found.scores += own.scores
        found.unused |= own.unused
        if own.scores and not (structure or metric):
            unnamed.append(name)
    if len(unnamed) > 1:
        raise InputError(
            f"{path} has scores on the sheets {listed(unnamed)}. Name each sheet after its metric or its structure, "
            "or save the one that is meant as a file of its own."
        )
    return found


def _is_any_metric(name: str) -> bool:
    with suppress(InputError):
        return bool(find_metric(_UNITS.sub("", name).strip()))
    return False


def _read_nnunet(path: Path, vocabulary: Vocabulary) -> FileScores:
    text, found = read_text(path), FileScores(str(path))
    try:
        for entry in json.loads(text)["metric_per_case"]:  # its NaN is no JSON to a stricter parser
            case = PureWindowsPath(entry["reference_file"]).name
            for key, numbers in entry["metrics"].items():
                structure = vocabulary.structure("+".join(sorted(re.findall(r"\d+", key), key=int)))
                if structure is None:
                    found.unused[key] = None
                    continue
                for heading in ("Dice", "IoU"):
                    value = nan if numbers[heading] is None else float(numbers[heading])
                    if metric := vocabulary.metric(heading):
                        is_empty = numbers["n_pred"] == 0
                        found.scores.append(Score(case, structure, metric, value, str(path), is_empty=is_empty))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not the summary.json of nnU-Net v2, with its list metric_per_case. "
            "Give that file, a run's folder, or the scores as CSV."
        ) from error
    return found


class _TableReader:
    """A number's structure and metric each come from its column's heading, or else from a cell of its row."""

    def __init__(self, table: TextTable, vocabulary: Vocabulary) -> None:
        self.table, self.vocabulary, self.found = table, vocabulary, FileScores(str(table.path))
        columns = {role: table.column(*headings) for role, headings in _HEADINGS.items()}
        columns["case"] = table.column(*_CASE_HEADINGS)
        if columns["region"] == columns["structure"]:
            columns["region"] = None
        self.columns = {role: column for role, column in columns.items() if column is not None}
        self.meanings: dict[int, tuple[str | None, str | None]] = {}
        for column, heading in enumerate(table.header):
            if column == columns["value"]:
                self.meanings[column] = None, None
            elif heading and column not in self.columns.values():
                meaning = vocabulary.heading(heading)
                if any(meaning):
                    self.meanings[column] = meaning
                else:
                    self.found.unused[heading] = None
        cells = [line.cells[column] for line in table.lines for column in self.meanings]
        self.has_decimal_commas = any("," in cell and not AMBIGUOUS_COMMA.fullmatch(cell) for cell in cells)

    def read(self) -> FileScores:
        for line in self.table.lines:
            self.found.scores += self._scores_of(line)
        return self.found

    def _scores_of(self, line: Line) -> Iterator[Score]:
        cells = {role: plain_name(original_text(line.cells[column])) for role, column in self.columns.items()}
        if cells.get("region", WHOLE) != WHOLE:
            return
        for column, (structure, metric) in self.meanings.items():
            structure, metric = structure or self._structure(cells), metric or self._metric(cells)
            if structure and metric:
                cell = line.cells[column]
                yield Score(
                    case=PureWindowsPath(cells["case"]).name if "\\" in cells["case"] else cells["case"],
                    structure=structure,
                    metric=metric,
                    value=self._number(line, cell),
                    place=f"{self.table.path}, line {line.number}",
                    is_percent="%" not in cell and "%" in self.table.header[column] + cells.get("metric", ""),
                    is_empty=cells.get("status", "").casefold() in ("absent", "missed"),
                    method=cells.get("method", ""),
                    seed=cells.get("seed", ""),
                    frame=cells.get("frame", ""),
                )

    def _structure(self, cells: Mapping[str, str]) -> str | None:
        if "structure" in cells:
            return self._known(cells["structure"], self.vocabulary.structure(cells["structure"]))
        if self.vocabulary.only_structure:
            return self.vocabulary.only_structure
        names = set(self.vocabulary.structures.values())
        if len(names) == 1 and not any(structure for structure, _ in self.meanings.values()):
            return names.pop()
        return None  # such as a column with the mean over structures

    def _metric(self, cells: Mapping[str, str]) -> str | None:
        if "metric" in cells:
            return self._known(cells["metric"], self.vocabulary.heading(cells["metric"])[1])
        if self.vocabulary.only_metric is None:
            raise InputError(
                f"{self.table.path} does not say which metric it holds. Name that one with `--metrics dice`, "
                "or head its columns like dice_liver."
            )
        return self.vocabulary.only_metric

    def _known(self, text: str, meaning: str | None) -> str | None:
        if meaning is None and text:
            self.found.unused[text] = None
        return meaning

    def _number(self, line: Line, cell: str) -> float:
        if BLANK.fullmatch(cell) or cell == "None":
            return nan
        if _INFINITY.fullmatch(cell):
            return inf
        if AMBIGUOUS_COMMA.fullmatch(cell) and not self.has_decimal_commas:
            raise self.table.refusal(line, f"the comma of {cell} is ambiguous. Write a point, or nothing.")
        if (number := number_in_cell(cell.removesuffix("%").strip())) is None:
            raise self.table.refusal(line, f"{cell!r} is not a number. Write one, or clear the cell for a failure.")
        return number / 100 if cell.endswith("%") else number
