"""The tables of lesion detection."""

from collections.abc import Callable, Sequence
from functools import partial
from math import isnan

from segscore.analysis.detection.tallies import ALL_SIZES
from segscore.base.types import Row, number_of
from segscore.base.wording import listed
from segscore.metrics.registry import find_metric
from segscore.protocol.lesions import LesionSettings
from segscore.report.numbers import NOT_AVAILABLE, USUAL, Style, number_text, points_text
from segscore.report.tables.paper import Entry, PaperTable
from segscore.runs.result import Result

NAME = "detection"
_POOLING = "Detection was pooled over all scans, with confidence intervals from resampling patients."
NO_LESIONS = "The run has no lesions to count. Evaluate again with `--task lesion`."


def detection_tables(run: Result, rows: Sequence[Row], style: Style = USUAL) -> list[PaperTable]:
    """The rates per lesion, the volumes, and the rates per patient, from rows of the detection sheet."""
    return [table(run, rows, style) for table in (_per_lesion, _volumes, _per_patient)] if rows else []


def matching_sentence(settings: LesionSettings) -> str:
    """What a lesion is, and when it counts as found."""
    if settings.rules != "overlap":
        return f"Lesions were matched by the {settings.rules} rules."
    pieces = "the labelled instances" if settings.instances else f"{settings.neighbours}-connected components"
    if settings.matching == "any":
        return f"Lesions were {pieces}, and any overlap was a match."
    how = "by optimal assignment" if settings.matching == "optimal" else "best overlap first"
    least = f"an IoU of at least {settings.min_iou:g}" if settings.min_iou else "any overlap"
    return f"Lesions were {pieces}, matched one to one, {how}, at {least}."


def _per_lesion(run: Result, rows: Sequence[Row], style: Style) -> PaperTable:
    cells = [
        [
            _count_text(number_of(row["found"]) + number_of(row["missed"])),
            *(_rate_text(row, name, partial(_percent_text, style)) for name in ("sensitivity", "precision", "f1")),
            _rate_text(row, "false_per_scan", "{:.2f}".format),
        ]
        for row in rows
    ]
    headings = ["Lesions", "Sensitivity (%)", "Precision (%)", "F1 (%)", "False per scan"]
    note = f"{matching_sentence(run.protocol.lesions)} They were pooled over all scans, with or without a lesion."
    return _table(run, rows, "Lesion detection.", headings, cells, note)


def _volumes(run: Result, rows: Sequence[Row], style: Style) -> PaperTable:
    volume = find_metric("false_volume_ml")
    cells = [
        [
            _rate_text(row, name, partial(number_text, volume, style=style))
            for name in ("missed_volume_ml", "false_volume_ml")
        ]
        for row in rows
    ]
    headings = [f"{kind} volume ({run.results.unit(volume)})" for kind in ("Missed", "False")]
    note = "The whole volume of the lesions that have no match, as a mean over all scans."
    return _table(run, rows, "Missed and false volume per scan.", headings, cells, note)


def _per_patient(run: Result, rows: Sequence[Row], style: Style) -> PaperTable:
    cells = [
        [
            _count_text(number_of(row["positive_patients"])),
            _rate_text(row, "patient_sensitivity", partial(_percent_text, style)),
            _count_text(number_of(row["negative_patients"])),
            _rate_text(row, "patient_specificity", partial(_percent_text, style)),
        ]
        for row in rows
    ]
    headings = ["Positive", "Patient sensitivity (%)", "Negative", "Patient specificity (%)"]
    note = (
        "Positive: patients with a lesion, who are detected if one is found. "
        "Negative: patients without any, who are cleared if none is predicted."
    )
    return _table(run, rows, "Detection per patient.", headings, cells, note)


def _count_text(count: float) -> str:
    return number_text(find_metric("lesions_found"), round(count, 6))


def _percent_text(style: Style, share: float) -> str:
    return points_text(100 * share) if style.digits is None else number_text(None, 100 * share, style)


def _rate_text(row: Row, name: str, text_of: Callable[[float], str]) -> str:
    rate, low, high = (number_of(row[name + end]) for end in ("", "_low", "_high"))
    if isnan(rate):
        return NOT_AVAILABLE
    return text_of(rate) if isnan(low) else f"{text_of(rate)} [{text_of(low)}, {text_of(high)}]"


def _table(
    run: Result, rows: Sequence[Row], caption: str, headings: list[str], cells: list[list[str]], note: str
) -> PaperTable:
    """A structure or a size that all rows share gets no column."""
    titles = {"structure": "Structure", "size": f"Size ({run.results.length_unit})", "method": "Method"}
    keys = [key for key in titles if key == "method" or len({row[key] for row in rows}) > 1]
    lines = [
        [Entry(text) for text in (*(str(row[key]) for key in keys), *own)] for row, own in zip(rows, cells, strict=True)
    ]
    notes = [note, _estimates_note(run, rows), _unscored_note(run, rows)]
    headings = [*(titles[key] for key in keys), *headings]
    analysis = [matching_sentence(run.protocol.lesions), _POOLING]
    return PaperTable(NAME, caption, headings, lines, notes=notes, key_columns=len(keys), analysis=analysis)


def _estimates_note(run: Result, rows: Sequence[Row]) -> str:
    sentences = []
    if any(number_of(row["patients"]) > 1 for row in rows):
        sentences.append(f"Brackets: {run.protocol.statistics.confidence * 100:g}% CI, from resampling patients.")
    if any(row["size"] != ALL_SIZES for row in rows):
        sentences.append("Size: the longest diameter of the reference's lesion, or of the false one.")
    if any(number_of(row["seeds"]) > 1 for row in rows):
        sentences.append("Each patient's counts were averaged over a method's seeds.")
    return " ".join(sentences)


def _unscored_note(run: Result, rows: Sequence[Row]) -> str:
    methods = list(dict.fromkeys(str(row["method"]) for row in rows if row["unscored_scans"]))
    if not methods:
        return ""
    note = f"Some predictions of {listed(methods)} are missing or unreadable. Their lesions count as missed"
    if run.protocol.empty.failed == "exclude":
        note += ", and false lesions are those of the other scans, which may favour a method that fails."
    else:
        note += ". Their false lesions are unknown, and so is all that depends on those (n/a)."
    if any(isnan(number_of(row["missed"])) for row in rows):
        note += " The run does not list the lesions of those scans: evaluate it again."
    return note
