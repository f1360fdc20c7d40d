"""What each method is called."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.files import PathLike
from segscore.base.lists import as_list
from segscore.base.names import plain_name
from segscore.cases.patterns import fixed_folder, is_pattern
from segscore.cases.pseudonyms import shareable_name
from segscore.readers.dicom.find_files import first_header
from segscore.readers.dicom.selection import selection_of
from segscore.readers.registry import file_stem

Methods = PathLike | Iterable[PathLike] | Mapping[str, PathLike]


def name_methods(methods: Methods, reference: Path | None = None, *companions: object) -> dict[str, Path]:
    """`NAME=PATH` or a mapping names a method. Otherwise the last part of its path that tells it from the others.

    That part becomes a pseudonym if the DICOM headers of any input, such as a scan, show that it names the patient.
    """
    if isinstance(methods, Mapping):
        return {str(name): Path(path) for name, path in methods.items()}
    entries = [_name_and_path(os.fspath(method)) for method in as_list(methods)]
    derived_names = iter(_telling_parts([path for name, path in entries if not name], reference))
    other_paths = [Path(source) for source in (reference, *companions) if isinstance(source, str | os.PathLike)]
    headers = [first_header(fixed_folder(path)) for path in other_paths]
    named = {}
    for name, path in entries:
        if not name:
            name = shareable_name(next(derived_names), [first_header(fixed_folder(path)), *headers], "method")
        if name in named:
            raise InputError("Two predictions have the same name. Name each one: unet=PATH resunet=PATH.")
        named[name] = path
    return named


def _name_and_path(text: str) -> tuple[str, Path]:
    name, equals, path = text.partition("=")
    if equals and name and not Path(text).exists() and not is_pattern(Path(name)) and not _opens_selection(name):
        return plain_name(name), Path(path).expanduser()
    return "", Path(text)


def _opens_selection(text: str) -> bool:
    return text.count("[") > text.count("]")


def _telling_parts(paths: list[Path], reference: Path | None) -> list[str]:
    """Of each path, as many of its last parts as it takes to tell them all apart."""
    parts = [_parts(path, reference) for path in paths]
    depth = 1
    while depth < max(map(len, parts), default=0) and len({tuple(own[-depth:]) for own in parts}) < len(parts):
        depth += 1
    return ["/".join(own[-depth:]) for own in parts]


def _parts(path: Path, reference: Path | None) -> list[str]:
    whole = Path(os.path.normpath(fixed_folder(path).absolute()))
    parts = list(map(plain_name, whole.parent.parts[1:]))
    names_the_case = reference and whole.is_file() and file_stem(whole) == file_stem(reference)
    if not names_the_case:
        parts.append(file_stem(whole))
    if selection := selection_of(path):
        parts.append(" ".join(own.value.replace("*", " ").strip() for own in selection.conditions) or "prediction")
    return parts or ["prediction"]
