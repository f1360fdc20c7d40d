"""The pattern under which folders would pair that do not as they are."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from segscore.base.wording import listed
from segscore.cases.patterns import is_pattern
from segscore.readers.list_files import is_snapshot, voxel_files
from segscore.readers.registry import image_suffix

MAX_FILES_SEARCHED = 20_000
NAMES_SHOWN = 3
LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
_MASK_WORD = re.compile(r"gt|seg|mask|label|ground|manual", re.IGNORECASE)
_TOKEN = re.compile(r"\{\w+}|[^\W\d_]+|\d+|.")
Forms = dict[str, dict[Path, str]]  # each way in which files spell a case's name, with those files and their cases


class Proposal(NamedTuple):
    share: float = 0  # of the cases that it pairs
    mask_words: int = 0
    text: str = ""  # for a message


def proposal(folder: Path, names: Collection[str]) -> Proposal:
    """The pattern that finds these cases beneath a folder."""
    forms = _forms(folder, set(names)) if folder.is_dir() and not is_pattern(folder) else {}
    if not forms:
        return Proposal()

    def merit(form: str) -> tuple[int, int, int]:
        return len(set(forms[form].values())), len(_MASK_WORD.findall(form)), -len(form)

    best = max(forms, key=merit)
    count, mask_words, _ = merit(best)
    stem = best.removesuffix(image_suffix(Path(best)))
    longer = [path.name for form in forms if form != best and form.startswith(stem) for path in forms[form]]
    if not (mask_words or longer):
        best = _with_structure([form for form in forms if image_suffix(Path(form)) == image_suffix(Path(best))])
    text = f"The pattern '{folder / best}' would pair {count:,} of the {len(names):,} cases."
    if longer:
        with_parts = folder / f"{stem}{{part}}{best.removeprefix(stem)}"
        text += (
            f" These have longer names: {listed(longer, NAMES_SHOWN)}. "
            f"To unite them with their cases, write '{with_parts}'."
        )
    return Proposal(count / len(names), mask_words, text)


def deeper_pattern(folder: Path) -> str:
    """For a folder whose masks lie deeper than its cases' subfolders: a sentence, or nothing."""
    paths = [path.relative_to(folder) for path in islice(_images(folder), MAX_FILES_SEARCHED)]
    if not paths:
        return ""
    case, *inner, name = max(paths, key=lambda path: len(_MASK_WORD.findall(path.as_posix()))).parts
    name = _with_slice(name) if is_snapshot(Path(name)) else name.replace(case, "{case}")
    return f"For those further down, give a pattern such as '{Path(folder, '{case}', *inner, name)}'."


def _forms(folder: Path, names: set[str]) -> Forms:
    by_shape: dict[tuple[str | None, ...], dict[Path, str]] = defaultdict(dict)
    for path in islice(_images(folder), MAX_FILES_SEARCHED):
        parts = path.relative_to(folder).parts
        if name := max((_first_name_in(part, names) for part in parts), key=len):
            *folders, file_name = (_with_case(part, name) for part in parts)
            if is_snapshot(path) and ("{case}" not in file_name or re.search("slice|img", file_name, re.IGNORECASE)):
                file_name = _with_slice(file_name)
            by_shape[*(part if "{case}" in part else None for part in folders), file_name][path] = name
    forms: Forms = defaultdict(dict)
    for shape, files in by_shape.items():
        for form, own in _with_folders(shape, files, folder).items():
            forms[form] |= own
    return forms


def _with_folders(shape: tuple[str | None, ...], files: dict[Path, str], top: Path) -> Forms:
    """A folder that differs between the files divides the cases, unless a case has a file in several."""
    parts = {path: path.relative_to(top).parts for path in files}
    varying = [
        place for place, part in enumerate(shape) if not part and len({own[place] for own in parts.values()}) > 1
    ]
    seeds = [place for place in varying if all(_field_of(own[place]) == "seed" for own in parts.values())]
    divides = len({(files[path], path.name, *(own[at] for at in seeds)) for path, own in parts.items()}) == len(files)
    forms: Forms = defaultdict(dict)
    for path, own in parts.items():
        spelt = [part or own[place] for place, part in enumerate(shape)]
        for place in varying if divides else ():
            field = _field_of(own[place])
            spelt[place] = re.sub(r"\d+", f"{{{field}}}", own[place], count=1) if field else "*"
        forms["/".join(spelt)][path] = files[path]
    return forms


def _field_of(folder_name: str) -> str:
    """`fold` for fold_0, `seed` for seed42, or nothing."""
    found = re.match(r"(fold|seed)_?\d", folder_name)
    return found[1] if found else ""


def _with_structure(forms: list[str]) -> str:
    """What the forms have in common, around the words in which they differ."""
    if len(forms) == 1:
        return forms[0]
    words = [_TOKEN.findall(form) for form in forms]
    start, end = (_shared_start([own[::way] for own in words])[::way] for way in (1, -1))
    form = f"{''.join(start)}{{structure}}{''.join(end)}"
    return form if "{case}" in form else forms[0]


def _shared_start(words: list[list[str]]) -> list[str]:
    return [same[0] for same in takewhile(lambda same: len(set(same)) == 1, zip(*words, strict=False))]


def _with_slice(file_name: str) -> str:
    ending = image_suffix(Path(file_name))
    return LAST_NUMBER.sub("{slice}", file_name.removesuffix(ending)) + ending


def _images(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != ".")
        yield from voxel_files([Path(parent, name) for name in sorted(names) if name[0] != "."])


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """From the start of a word to the end of one, so that case1 is not found in case12. The longest come first."""
    edges = [0, *(word.end() for word in _TOKEN.finditer(text))]
    return ((start, end) for start in edges for end in reversed(edges) if start < end)


def _first_name_in(text: str, names: set[str]) -> str:
    return next((text[start:end] for start, end in _spans(text) if text[start:end] in names), "")


def _with_case(text: str, name: str) -> str:
    return next((f"{text[:start]}{{case}}{text[end:]}" for start, end in _spans(text) if text[start:end] == name), text)
