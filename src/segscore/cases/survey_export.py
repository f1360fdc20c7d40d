"""What an export holds, and the selections that tell its clinical structure sets from each vendor's."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from segscore.base.names import words_of
from segscore.base.option_words import command_line
from segscore.base.sheet import Sheet
from segscore.base.types import Row
from segscore.cases.list_export import distinct_masks, export_headers, readable_plans
from segscore.cases.mistaken_layouts import masks_of_one_scan
from segscore.readers.dicom.file import DicomHeader
from segscore.readers.dicom.identifiers import is_harmless
from segscore.readers.dicom.selection import Condition, FileSelection, attribute

_LABEL, _MAKER, _SOFTWARE = "StructureSetLabel", "Manufacturer", "SoftwareVersions"
COLUMNS = (_LABEL, _MAKER, _SOFTWARE, "files", "scans", "with_ct", "with_dose", "planned_on", "role")
# By these a maker's files are told apart, where it has several for a scan. The first that does it is taken.
_TELLING = (_LABEL, "ManufacturerModelName", "ApprovalStatus", _SOFTWARE, "SeriesDescription", "StructureSetName")
_CLINICAL_WORDS = frozenset({"approved", "clinical", "clin", "manual", "final", "reference", "gt"})
Masks = list[DicomHeader]


class Survey(NamedTuple):
    structure_sets: Sheet
    command: str  # empty if no attribute tells the structure sets of a scan apart


def is_unsorted_export(path: Path) -> bool:
    return path.is_dir() and bool(masks_of_one_scan(distinct_masks(export_headers(path))))


def survey_export(folder: Path) -> Survey:
    headers = export_headers(folder)
    masks = distinct_masks(headers)
    planned = {uid for plan in readable_plans(headers) for uid in plan.structure_sets}
    sources = sorted(_sources(masks, planned), key=lambda own: _clinical_signs(own, planned), reverse=True)
    names = _source_names(sources)
    roles = {mask.path: name for name, own in zip(names, sources, strict=True) for mask in own}

    series = {header.series for header in headers if header.is_image}
    dosed_frames = {header.frame_of_reference for header in headers if header.modality == "RTDOSE"}
    kinds: dict[tuple[str, ...], Masks] = defaultdict(list)
    for mask in (mask for own in sources for mask in own):
        kinds[_shown(mask, _LABEL), _shown(mask, _MAKER), _shown(mask, _SOFTWARE), roles[mask.path]].append(mask)
    rows: list[Row] = []
    for (*texts, role), own in kinds.items():
        counts = (
            len(own),
            len({mask.scan for mask in own}),
            sum(bool(mask.referenced_series & series) for mask in own),
            sum(mask.frame_of_reference in dosed_frames for mask in own),
            sum(mask.instance in planned for mask in own),
        )
        rows.append(dict(zip(COLUMNS, (*texts, *counts, role), strict=True)))
    return Survey(Sheet(COLUMNS, rows), _command(folder, sources, names, masks))


def _shown(mask: DicomHeader, keyword: str) -> str:
    """With a star for whatever is one patient's own. It then holds for the others too, and still selects the file."""
    value = re.sub(r"[\[\]|]", "*", attribute(mask.path, keyword))
    if keyword in (_MAKER, _SOFTWARE) or is_harmless(value, [mask]):
        return value
    starred = re.sub(r"[^\W_]+", lambda word: word[0] if _is_plain_word(word[0], mask) else "*", value)
    return re.sub(r"\*[\W_]*\*", "*", starred)


def _is_plain_word(word: str, mask: DicomHeader) -> bool:
    return word.isalpha() and is_harmless(word, [mask])


def _grouped(masks: Masks, text_of: Callable[[DicomHeader], str]) -> list[Masks]:
    groups = defaultdict(list)
    for mask in masks:
        groups[text_of(mask).casefold()].append(mask)
    return list(groups.values())


def _has_one_per_scan(masks: Masks) -> bool:
    return len({mask.scan for mask in masks}) == len(masks)


def _sources(masks: Masks, planned: set[str]) -> Iterator[Masks]:
    """Each maker's files, and apart from each other those that it has for one scan, in as few sources as will do."""
    for own in _grouped(masks, partial(_shown, keyword=_MAKER)):
        splits = [[own], *(_grouped(own, partial(_shown, keyword=keyword)) for keyword in _TELLING)]
        splits.append(_grouped(own, _label_stem))
        # Clinicians label their sets as they please.
        splits.append(
            _grouped(own, lambda mask: "" if any(_clinical_signs([mask], planned)[:2]) else _label_stem(mask))
        )
        usable = [split for split in splits if all(map(_has_one_per_scan, split))]
        yield from min(usable, key=len, default=[own])


def _label_stem(mask: DicomHeader) -> str:
    """`Auto*` for Auto_3 and for Auto head."""
    return re.split(r"[\W\d_]", _shown(mask, _LABEL))[0] + "*"


def _clinical_signs(masks: Masks, planned: set[str]) -> tuple[int, ...]:
    """The strongest first: a plan was made on it, it was approved, its label says so."""
    return (
        sum(mask.instance in planned for mask in masks),
        sum(attribute(mask.path, "ApprovalStatus") == "APPROVED" for mask in masks),
        sum(not _CLINICAL_WORDS.isdisjoint(words_of(attribute(mask.path, _LABEL))) for mask in masks),
        len(masks),
    )


def _source_names(sources: Sequence[Masks]) -> list[str]:
    makers = [next(iter(re.findall(r"\w+", _shown(own[0], _MAKER))), "auto") for own in sources[1:]]
    stems = [_label_stem(own[0]).rstrip("*") for own in sources[1:]]
    names, used = ["reference"], Counter[str]()
    for maker, stem in zip(makers, stems, strict=True):
        used[maker] += 1
        if makers.count(maker) == 1:
            names.append(maker)
        else:
            is_telling = stem and [*stems, *makers, "reference"].count(stem) == 1
            names.append(stem if is_telling else f"{maker}{used[maker]}")
    return names


def _command(folder: Path, sources: Sequence[Masks], names: Sequence[str], masks: Masks) -> str:
    if len(sources) < 2 or not all(map(_has_one_per_scan, sources)):
        return ""
    words = []
    for name, own in zip(names, sources, strict=True):
        keywords = (_LABEL, _MAKER, *_TELLING[1:]) if name == "reference" else (_MAKER, *_TELLING)
        if (selection := _selection(folder, own, masks, keywords)) is None:
            return ""
        words.append(str(selection) if name == "reference" else f"{name}={selection}")
    return command_line(["segscore", "evaluate", *words, "--task", "radiotherapy", "--names", "tg263", "-o", "run"])


def _selection(folder: Path, wanted: Masks, masks: Masks, keywords: Sequence[str]) -> FileSelection | None:
    """The shortest that takes just these files."""
    conditions = [Condition(own, "|".join(sorted({_shown(mask, own) for mask in wanted}))) for own in keywords]
    conditions.append(Condition(_LABEL, "|".join(sorted(set(map(_label_stem, wanted))))))
    selections = [FileSelection(folder, chosen) for count in (1, 2) for chosen in combinations(conditions, count)]
    selections.sort(key=lambda own: str(own).count("|") + len(own.conditions))
    paths = {mask.path for mask in wanted}
    return next((own for own in selections if {m.path for m in masks if own.takes(m.path)} == paths), None)
