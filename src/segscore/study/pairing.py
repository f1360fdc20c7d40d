"""Finding the cases of a cohort, and each method's file for each case."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import natural_order
from segscore.readers.formats import SUFFIXES, image_suffix
from segscore.readers.options import Reading
from segscore.study.case import Case

_SEPARATORS = "_-. "


def case_name(path: Path) -> str:
    return path.name.removesuffix(image_suffix(path))


def name_methods(predictions: Sequence[str | os.PathLike[str]], reference: Path) -> dict[str, Path]:
    """`NAME=PATH` names a method. Otherwise the last part of its path that tells it from the others does."""
    named, unnamed = [], []
    for text in map(os.fspath, predictions):
        name, equals, path = text.partition("=")
        if equals and name and not Path(text).exists():
            named.append((name, Path(path).expanduser()))
        else:
            named.append(("", Path(text)))
            whole = Path(os.path.normpath(Path(text).absolute()))
            own_name = [] if whole.is_file() and case_name(whole) == case_name(reference) else [case_name(whole)]
            unnamed.append([*whole.parent.parts[1:], *own_name] or ["prediction"])
    depth = 1
    while depth < max(map(len, unnamed), default=0) and len({tuple(p[-depth:]) for p in unnamed}) < len(unnamed):
        depth += 1
    derived = ("/".join(parts[-depth:]) for parts in unnamed)
    methods = {name or next(derived): path for name, path in named}
    if len(methods) < len(named):
        raise InputError("Two predictions have the same name. Name each one: unet=PATH resunet=PATH.")
    return methods


def find_cases(
    reference: Path, predictions: Mapping[str, Path], companions: Mapping[str, Path], reading: Reading
) -> tuple[list[Case], list[Finding]]:
    """One case per reference. `companions` maps image, regions and dose to a file or a folder of them."""
    for path in (reference, *predictions.values(), *companions.values()):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
    references = _listed(reference)
    if not references:
        raise InputError(f"{reference} holds no masks. Looked for files ending in {', '.join(SUFFIXES)}.")
    findings: list[Finding] = []

    def paired(path: Path, method: str) -> dict[str, Path]:
        if reference.is_file() and path.is_file():
            return dict.fromkeys(references, path)
        files = _listed(path)
        names = pair_names(list(references), list(files))
        if not names:
            raise InputError(
                f"No file of {path} pairs with a reference. Its cases are named like {next(iter(files), 'nothing')!r} "
                f"and the references like {next(iter(references))!r}. Give both the same case names."
            )
        for name in files.keys() - names.values() if method and reference.is_dir() else ():
            findings.append(
                Finding("no-reference", "warning", f"{method}/{files[name].name} has no reference.", "", method)
            )
        return {case: files[name] for case, name in names.items()}

    by_method = {method: paired(path, method) for method, path in predictions.items()}
    by_role = {role: paired(path, "") for role, path in companions.items()}
    cases = [
        Case(
            name,
            references[name],
            {method: files.get(name) for method, files in by_method.items()},
            {role: files.get(name) for role, files in by_role.items()},
        )
        for name in sorted(references, key=natural_order)
    ]
    return cases, sorted(findings, key=lambda finding: finding.message)


def _listed(folder: Path) -> dict[str, Path]:
    if folder.is_file():
        return {case_name(folder): folder}
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and image_suffix(path) and not path.is_dir():
            if (other := files.setdefault(case_name(path), path)) != path:
                raise InputError(f"{other} and {path} are the same case. Keep one of them in that folder.")
    return files


def pair_names(references: Sequence[str], others: Sequence[str]) -> dict[str, str]:
    """The other folder's name for each reference, seeing through what a whole folder puts around its names."""
    pairings = [
        {ours[core]: theirs[core] for core in ours.keys() & theirs.keys()}
        for ours in _cores(references)
        for theirs in _cores(others)
    ]
    best = max(pairings, key=len)
    rivals = [pairing for pairing in pairings if len(pairing) == len(best) and pairing != best]
    return pairings[0] if rivals or len(pairings[0]) == len(best) else best


def _cores(names: Sequence[str]) -> list[dict[str, str]]:
    """The names under each way of dropping shared leading and trailing words, starting with none."""
    words = [re.split(f"[{re.escape(_SEPARATORS)}]+", name.removesuffix("_0000").casefold()) for name in names]

    def droppable(end: int) -> int:
        count = 0
        # A word with a digit may be the case's identity, above all where a folder holds one file.
        while words and all(len(w) > count + 1 for w in words):
            shared = {w[-1 - count] if end else w[count] for w in words}
            if len(shared) > 1 or (len(words) == 1 and re.search(r"\d", shared.pop())):
                break
            count += 1
        return count

    ways = [{name: name for name in names}]
    for leading in range(droppable(0) + 1):
        for trailing in range(droppable(1) + 1):
            cores = {"_".join(w[leading : len(w) - trailing]): name for w, name in zip(words, names, strict=True)}
            if len(cores) == len(names) and "" not in cores:
                ways.append(cores)
    return ways
