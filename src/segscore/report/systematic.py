"""Systematic errors in words, and as tables.

Supported errors are put into words, unless they are less than a tenth of their structure's largest:

- "1.0 mm too large all round": the whole surface lies outside the reference, and every side by between half and twice
  as much.
- "0.4 mm too small on average": the mean over the whole surface is negative. Sides that are off are named after it.
- "shifted 2.0 mm to the left": one side gains about what the opposite one loses. The patient's left is meant. The other
  parts are then given with this shift taken away.
- "0.8 mm too thin on the superior side": the surface that faces up lies inside the reference, and no shift explains it.
- "0.8 mm too thin along the arch", or "on the outer curve": the same for a region, or for a side of a vessel's bends.
  Sides whose error this explains are not named.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.estimates import fewest_for_interval
from segscore.analysis.statistics.systematic import LEAST_ERROR_MM
from segscore.base.types import Row, number_of
from segscore.base.wording import listed, structure_title
from segscore.measures.regions import WHOLE
from segscore.measures.surface_parts import CURVES, OPPOSITE_SIDES, SHIFTS, SIDES
from segscore.report.numbers import NOT_AVAILABLE, USUAL, Style, interval_text
from segscore.report.tables.notes import confidence_text
from segscore.report.tables.paper import MARK, Entry, PaperTable

NAME = "systematic"
NO_SIGNED_DISTANCES = (
    "The run has no signed distances of two or more patients. They are measured where a prediction overlaps its "
    "reference, in every run that `segscore evaluate` saves, and in Python with signed_distances=True. If the run is "
    "from an earlier release, evaluate it again."
)
_ANALYSIS = (
    "Systematic error was the area-weighted mean distance between the two surfaces along their normal, averaged within "
    "each patient, and was tested against zero by t-tests with Holm's correction over all methods, structures and "
    "parts."
)
_TOWARDS = {
    **{"left": "to the left", "right": "to the right", "posterior": "posteriorly", "anterior": "anteriorly"},
    **{"inferior": "inferiorly", "superior": "superiorly"},
}
_ALIKE_FACTOR = 2  # two errors are about as large as each other if neither is more than this many times the other
_ACCOUNTING_SHARE = 0.75  # of a side's error; a region or curve with so much of it is named instead
_LEAST_SHARE = 0.1  # of a structure's largest error, for another to be worth words

_Parts = dict[str, Row]  # the rows of one method and structure, by part


class SystematicError(NamedTuple):
    method: str
    structure: str
    words: str  # such as "0.8 mm too thin on the superior side"
    size: float  # of its largest part


def systematic_errors(comparison: Comparison) -> list[SystematicError]:
    """Those that the data support, the largest first."""
    errors = []
    for (structure, method), parts in _grouped(comparison.systematic.rows).items():
        sizes = {part: abs(_mean(row)) for part, row in parts.items() if row["supported"]}
        size = max(sizes.values(), default=0)
        supported = [part for part in sizes if sizes[part] >= _LEAST_SHARE * size]
        if phrases := list(_phrases(parts, supported, comparison.run.results.length_unit)):
            errors.append(SystematicError(method, structure, "; ".join(phrases), size))
    return sorted(errors, key=lambda error: -error.size)


def systematic_sentences(comparison: Comparison) -> list[str]:
    """One for each error that the data support, or else one that says why there is none."""
    sentences = [
        f"{error.method}, {structure_title(error.structure)}: {error.words}." for error in systematic_errors(comparison)
    ]
    return sentences or [no_error_sentence(comparison)]


def no_error_sentence(comparison: Comparison) -> str:
    fewest = fewest_for_interval(comparison.cube.settings.confidence)
    if all(number_of(row["patients"]) < fewest for row in comparison.systematic.rows):
        return f"It takes at least {fewest} patients to show a systematic error."
    return "The data show no systematic error. The intervals say how large one could still be."


def _grouped(rows: Sequence[Row]) -> dict[tuple[str, str], _Parts]:
    groups: dict[tuple[str, str], _Parts] = {}
    for row in rows:
        groups.setdefault((str(row["structure"]), str(row["method"])), {})[str(row["part"])] = row
    return groups


def _mean(row: Row) -> float:
    return number_of(row["mean"])


def _are_alike(first: float, second: float) -> bool:
    return first * second > 0 and 1 / _ALIKE_FACTOR <= first / second <= _ALIKE_FACTOR


def _phrases(parts: _Parts, supported: Sequence[str], unit: str) -> Iterator[str]:
    """A shift and the size come first. A part is named only where those two do not account for it."""

    def amount(part: str) -> str:
        return f"{abs(_mean(parts[part])):.1f} {unit}"

    whole = _mean(parts[WHOLE])
    local = [part for part in parts if part not in (WHOLE, *SHIFTS)]
    shifts = []
    for shift, (first, second) in zip(SHIFTS, OPPOSITE_SIDES, strict=True):
        # An error on one side moves the centre too. In a shift, one side loses what the other gains.
        if shift in supported and _are_alike(_mean(parts[second]) - whole, whole - _mean(parts[first])):
            shifts.append(f"{amount(shift)} {_TOWARDS[second if _mean(parts[shift]) > 0 else first]}")
            local = [part for part in local if part not in (first, second)]
    if shifts:
        yield f"shifted {listed(shifts)}"
        # A shift shows on every slanted part too, so only what it leaves of their errors is put into words.
        least = max(LEAST_ERROR_MM, _LEAST_SHARE * max(abs(_mean(parts[part])) for part in supported))
        parts = parts | {part: parts[part] | {"mean": parts[part]["unshifted"]} for part in (WHOLE, *local)}
        supported, whole = [part for part in supported if abs(_mean(parts[part])) >= least], _mean(parts[WHOLE])
    if WHOLE in supported:
        # A segment that few patients have need not be supported by itself.
        are_sides_sure = all(part in supported for part in local if part in SIDES)
        is_even = local and are_sides_sure and all(_are_alike(_mean(parts[part]), whole) for part in local)
        extent = "all round" if is_even and not shifts else "on average"
        yield f"{amount(WHOLE)} too {'large' if whole > 0 else 'small'} {extent}"
        if is_even:
            return
    places: dict[str, list[str]] = {}
    named = _most_telling({part: _mean(parts[part]) for part in local if part in supported})
    for part in sorted(named, key=lambda part: -abs(_mean(parts[part]))):
        places.setdefault(f"{amount(part)} too {'thick' if _mean(parts[part]) > 0 else 'thin'}", []).append(part)
    for error, own in places.items():
        yield f"{error} {_place_words(own)}"


def _most_telling(means: dict[str, float]) -> list[str]:
    """An error in one segment also shows on the sides that the segment faces, and on both curves if it is bent."""
    regions = [part for part in means if part not in (*SIDES, *CURVES)]
    curves = [part for part in CURVES if part in means]
    if regions and len(curves) == 2 and _are_alike(means[curves[0]], means[curves[1]]):
        curves = []
    sides = [
        side
        for side in SIDES
        if side in means and not any(means[part] / means[side] >= _ACCOUNTING_SHARE for part in regions + curves)
    ]
    return sides + regions + curves


def _place_words(parts: Sequence[str]) -> str:
    sides = [part for part in SIDES if part in parts]
    regions = [part for part in parts if part not in (*SIDES, *CURVES)]
    places = [f"on the {part}" for part in CURVES if part in parts]
    if regions:
        places.insert(0, f"along {listed([name if name[-1].isdecimal() else f'the {name}' for name in regions])}")
    if sides:
        places.insert(0, f"on the {listed(sides)} {'side' if len(sides) == 1 else 'sides'}")
    return listed(places)


def systematic_tables(comparison: Comparison, style: Style = USUAL) -> list[PaperTable]:
    """The size and the shifts; the six sides; and any regions and curves. One patient has no tables."""
    rows = comparison.systematic.rows
    if not any(number_of(row["patients"]) > 1 for row in rows):
        return []
    held = {row["part"] for row in rows}
    columns = {"Systematic error in size and position": (WHOLE, *SHIFTS), "Systematic error by side": SIDES}
    tables = [
        _with_parts_across(comparison, caption, shown, style)
        for caption, parts in columns.items()
        if (shown := [part for part in parts if part in held])
    ]
    if others := [row for row in rows if row["part"] not in (WHOLE, *SHIFTS, *SIDES)]:
        tables.append(_with_parts_down(comparison, others, style))
    return tables


def _with_parts_across(comparison: Comparison, caption: str, shown: Sequence[str], style: Style) -> PaperTable:
    lines = []
    for (structure, method), parts in _grouped(comparison.systematic.rows).items():
        if not parts.keys().isdisjoint(shown):
            keys = [Entry(structure), Entry(method), Entry(str(parts[WHOLE]["patients"]))]
            lines.append(keys + [_entry(parts.get(part), style) for part in shown])
    headings = ["Structure", "Method", "Patients", *(part[:1].upper() + part[1:] for part in shown)]
    return _table(comparison, caption, headings, lines, key_columns=2)


def _with_parts_down(comparison: Comparison, rows: Sequence[Row], style: Style) -> PaperTable:
    """A vessel has a dozen segments, and not every patient has each."""
    lines = [
        [*(Entry(str(row[name])) for name in ("structure", "method", "part", "patients")), _entry(row, style)]
        for row in rows
    ]
    headings = ["Structure", "Method", "Part", "Patients", "Signed distance"]
    return _table(comparison, "Systematic error by part", headings, lines, key_columns=3)


def _table(
    comparison: Comparison, caption: str, headings: list[str], lines: list[list[Entry]], *, key_columns: int
) -> PaperTable:
    unit = comparison.run.results.length_unit
    notes = [
        f"Mean signed distance over patients [{confidence_text(comparison.cube)} CI], positive where the prediction is "
        "too large, or is shifted the named way. Missed, spurious and unscored contours have none.",
        f"{MARK} At least {LEAST_ERROR_MM:g} {unit}, and p ≤ {comparison.cube.settings.alpha:g} after Holm's "
        "correction over all methods, structures and parts. The intervals are not corrected.",
    ]
    caption = f"{caption} ({unit})."
    return PaperTable(NAME, caption, headings, lines, notes=notes, key_columns=key_columns, analysis=[_ANALYSIS])


def _entry(row: Row | None, style: Style) -> Entry:
    if row is None:
        return Entry(NOT_AVAILABLE)
    with_decimals = Style(digits=2 if style.digits is None else style.digits)
    text = interval_text(None, row["mean"], row["low"], row["high"], with_decimals)
    return Entry(text, mark=MARK if row["supported"] else "")
