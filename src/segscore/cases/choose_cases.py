"""The option `cases`: which of the references are scored.

`--cases` takes any of these. The report says how many references were left out, and an unknown name is refused.

- `predicted`: the cases for which any method has a file
- `case_01 'case_1*'`: these names
- `test.txt` or `test.csv`: the names in that file, or in its column `case`
- `splits_final.json:0`: the validation cases of nnU-Net's fold 0
"""

import json
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key, plain_name
from segscore.base.text_table import read_text, read_text_table
from segscore.base.wording import counted, listed
from segscore.cases.case_names import CASE_HEADINGS, loosely
from segscore.cases.manifest import NO_FILE, Case, Manifest
from segscore.readers.file_group import paths_of

LEFT_OUT = "cases-left-out"
NAMES_SHOWN = 5


class _Split(msgspec.Struct):
    val: list[str]


def chosen_cases(manifest: Manifest, words: Iterable[object]) -> Manifest:
    """Each word is `predicted`, a case, a name with stars, a file of names, or nnU-Net's splits with a fold."""
    exact: dict[str, list[Case]] = {}
    loose: dict[str, list[Case]] = {}
    for case in manifest.cases:
        name = case.frame_of[0] if case.frame_of else case.name
        exact.setdefault(name, []).append(case)
        for key in {loosely(name), *(loosely(path.name) for path in paths_of(case.reference)[:1])}:
            loose.setdefault(key, []).append(case)
    chosen: set[str] = set()
    unknown = []
    for name in (name for word in words for name in _names(str(word), exact)):
        if name == "predicted" and name not in exact:
            found = [case for case in manifest.cases if any(own is not NO_FILE for own in case.predictions.values())]
        elif "*" in name:
            found = [case for own, cases in exact.items() if fnmatchcase(own, name) for case in cases]
        else:
            found = exact.get(name) or _only_loose(name, loose)
        chosen.update(case.name for case in found)
        unknown += [] if found else [name]
    if not (unknown or chosen):
        raise InputError("`--cases=` names no case. Fill in its list, or leave it out.")
    if unknown:
        raise InputError(
            f"No reference is called {listed(unknown, NAMES_SHOWN)}; they are named like "
            f"{manifest.cases[0].name}. Correct `--cases=`."
        )
    return with_only(manifest, chosen)


def with_only(manifest: Manifest, names: Collection[str]) -> Manifest:
    cases = tuple(case for case in manifest.cases if case.name in names)
    return noting_left_out(replace(manifest, cases=cases), manifest)


def noting_left_out(manifest: Manifest, everything: Manifest) -> Manifest:
    left_out = len({case.name for case in everything.cases} - {case.name for case in manifest.cases})
    if not left_out:
        return manifest
    message = f"`--cases=` left out {left_out:,} of the {counted(len(manifest.cases) + left_out, 'reference')}."
    return replace(manifest, findings=(Finding(LEFT_OUT, "note", message), *manifest.findings))


def _only_loose(name: str, loose: dict[str, list[Case]]) -> list[Case]:
    found = loose.get(loosely(name), [])
    names = list(dict.fromkeys(case.frame_of[0] if case.frame_of else case.name for case in found))
    if len(names) > 1:
        raise InputError(f"In `--cases=`, {name} may be {listed(names, NAMES_SHOWN)}. Write the name exactly.")
    return found


def _names(word: str, cases: Iterable[str]) -> list[str]:
    if word in cases:
        return [word]
    file, _, fold = word.rpartition(":")
    if file.lower().endswith(".json") or word.lower().endswith(".json"):
        return _validation_cases(Path(file), fold) if fold.isdecimal() else _validation_cases(Path(word), "")
    if Path(word).suffix.lower() in (".txt", ".csv", ".tsv", ".list", ".lst"):
        return _listed_cases(Path(word))
    return [plain_name(name.strip()) for name in word.split(",") if name.strip()]


def _validation_cases(path: Path, fold: str) -> list[str]:
    try:
        splits = msgspec.convert(json.loads(read_text(path)), list[_Split])
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not nnU-Net's splits_final.json. Give that file, or a list of cases.") from error
    if not fold or int(fold) >= len(splits):
        raise InputError(f"{path} has the folds 0 to {len(splits) - 1}. Choose one, as in {path}:0.")
    return list(map(plain_name, splits[int(fold)].val))


def _listed_cases(path: Path) -> list[str]:
    table = read_text_table(path, CASE_HEADINGS, header_optional=True)
    column = table.column(*CASE_HEADINGS)
    names = [cell for line in table.lines for cell in (line.cells if column is None else [line.cells[column]])]
    return [plain_name(name) for name in names if name_key(name)]
