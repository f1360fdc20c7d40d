"""Folders that pair, but not as their owner means."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.wording import counted
from segscore.cases.entries import Entry
from segscore.cases.propose_pattern import LAST_NUMBER
from segscore.readers.dicom.file import DicomHeader
from segscore.readers.dicom.selection import selection_of
from segscore.readers.file_group import paths_of
from segscore.readers.folders import MIN_SLICES
from segscore.readers.registry import file_stem, image_suffix

_SLICE_ENDING = re.compile(r"([_\-. ]?slice[_\-. ]?|[_\-. ])\d+$", re.IGNORECASE)


def masks_of_one_scan(headers: Iterable[DicomHeader], *, also_segs: bool = False) -> list[list[DicomHeader]]:
    """For each scan that has several. Where all are SEG files, they may be cases that pair by name."""
    by_scan = defaultdict(list)
    for header in headers:
        by_scan[header.scan].append(header)
    repeated = (own for own in by_scan.values() if len(own) > 1)
    return [own for own in repeated if also_segs or any(header.modality == "RTSTRUCT" for header in own)]


def refuse_one_scan_twice(references: Sequence[Entry], top: Path) -> None:
    """One of them may be the very prediction, and the patient would count several times."""
    is_selection = selection_of(top) is not None
    if repeated := masks_of_one_scan(filter(None, (entry.header for entry in references)), also_segs=is_selection):
        narrower = "a further condition" if is_selection else f"a selection such as '{top}[StructureSetLabel=Clinical]'"
        raise InputError(
            f"The references have several structure sets for {counted(len(repeated), 'scan')}, such as "
            f"{repeated[0][0].path} and {repeated[0][1].path}. Only one can be a scan's reference. Choose it with "
            f"{narrower}, a pattern or a `--manifest=`. `segscore check` on the folder alone prints what to write."
        )


def refuse_shifted_numbers(references: Sequence[Entry], others: Sequence[Entry]) -> None:
    """Names that count from 0 against names that count from 1 would pair one apart."""
    ours, theirs = _countings(references), _countings(others)
    if len(references) == len(others) > 2 and sorted([[*ours], [*theirs]]) == [[0], [1]]:
        raise InputError(
            f"The references are numbered from {min(ours)} and the others from {min(theirs)}, so they would pair one "
            f"apart. If they are slices, give '{_as_slices(references)}' and '{_as_slices(others)}'. "
            "Otherwise renumber one set, or pair them in a `--manifest=`."
        )


def _countings(entries: Sequence[Entry]) -> Counter[int]:
    """How many series of names count up from each first number; -1 for those that do not count."""
    series = defaultdict(list)
    for entry in entries:
        number = LAST_NUMBER.search(entry.name)
        series[LAST_NUMBER.sub("", entry.name)].append(int(number[0]) if number else -1)
    return Counter(min(own) if max(own) - min(own) == len(own) - 1 else -1 for own in series.values())


def _as_slices(entries: Sequence[Entry]) -> Path:
    path = paths_of(entries[0].path)[0]
    stem, ending = file_stem(path), _SLICE_ENDING.search(file_stem(path))
    if ending and len({LAST_NUMBER.sub("", entry.name) for entry in entries}) > 1:
        stem = "{case}" + ending[0]
    return path.with_name(LAST_NUMBER.sub("{slice}", stem) + image_suffix(path))


def slice_findings(references: Sequence[Entry]) -> list[Finding]:
    """A mean over slices is a legitimate score too, but seldom the one that is meant."""
    endings = (_SLICE_ENDING.search(entry.name) for entry in references)
    are_slices = len(references) >= MIN_SLICES and all(own and "slice" in own[1].lower() for own in endings)
    if not are_slices or references[0].header:
        return []
    message = (
        "The references are named like slices, and each is scored as a case in 2D. For volumes, give patterns that "
        f"end like '{_as_slices(references).name}'."
    )
    return [Finding("slices-as-cases", "warning", message)]


def refuse_folds(cases: Mapping[Path, Collection[object]]) -> None:
    """Takes each method's cases. Methods that share none are the folds of one."""
    apart = [pair for pair in combinations(cases, 2) if set(cases[pair[0]]).isdisjoint(cases[pair[1]])]
    patterns = [pattern for pair in apart if (pattern := _fold_pattern(*pair))]
    if patterns or (apart and len(apart) == len(cases) * (len(cases) - 1) // 2):
        example = patterns[0] if patterns else "cv/fold_{fold}/validation"
        raise InputError(
            f"{apart[0][0]} and {apart[0][1]} share no case, as the folds of one model do. Give each model as one "
            f"pattern: 'model={example}'. To keep folds apart, score each by itself with `--cases predicted`."
        )


def _fold_pattern(first: Path, second: Path) -> str:
    """Empty unless the paths differ in just one number."""
    ours, theirs = (re.split(r"(\d+)", path.as_posix()) for path in (first, second))
    differing = [place for place, (own, other) in enumerate(zip(ours, theirs, strict=False)) if own != other]
    if len(ours) != len(theirs) or len(differing) != 1 or not ours[differing[0]].isdecimal():
        return ""
    return "".join("{fold}" if place in differing else own for place, own in enumerate(ours))
