"""Where the paths of a run's inputs are kept, since through them anyone could tell who each case is.

They stay in the run folder only if no input is DICOM and none names a patient. Otherwise that file holds only the
name of a key, which lies beside the folder and which only its owner can read.
"""

import stat
from contextlib import suppress
from pathlib import Path

import msgspec

from segscore.base.errors import InputError
from segscore.base.files import atomic_path, text_checksum
from segscore.base.findings import Finding
from segscore.base.option_words import option
from segscore.cases.manifest import PATIENT, Case, Manifest
from segscore.readers.dicom.file import DicomHeader
from segscore.readers.dicom.find_files import first_header
from segscore.readers.file_group import paths_of
from segscore.runs.json_files import json_text, read_json

LOCAL = "inputs.local.json"
KEY_FOLDER = "segscore-keys"
_OWNER_ONLY_FOLDER, _OWNER_ONLY_FILE = 0o700, 0o600


class _Pointer(msgspec.Struct):
    key: str | None = None


def patient_header(case: Case) -> DicomHeader | None:
    headers = (first_header(path) for source in case.inputs().values() for path in paths_of(source)[:1])
    return next(filter(None, headers), None)


def needs_key(manifest: Manifest) -> bool:
    return any(PATIENT in case.covariates() or patient_header(case) for case in manifest.cases)


def write_key(text: str, run_folder: Path) -> str:
    """Returns what stands for it in the run folder. It is named by its content, so no other run's key is replaced."""
    name = f"{text_checksum(text)[:10]}.json"
    folder = run_folder.resolve().parent / KEY_FOLDER
    try:
        folder.mkdir(mode=_OWNER_ONLY_FOLDER, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make {folder} for the key to the patients: {error.strerror}. It lies beside the run folder, so "
            f"write the run one level deeper, as by {option('output', run_folder / 'run')}."
        ) from error
    with atomic_path(folder / name) as partial:
        partial.touch(mode=_OWNER_ONLY_FILE)
        partial.write_text(text, encoding="utf-8", newline="")
    return json_text(_Pointer(f"{KEY_FOLDER}/{name}"))


def local_file(run_folder: Path) -> Path | None:
    """The file with the paths, or None if the run came without it. A key may lie beside any folder above."""
    if not (run_folder / LOCAL).is_file():
        return None
    if (key := read_json(run_folder / LOCAL, _Pointer).key) is None:
        return run_folder / LOCAL
    places = (parent / KEY_FOLDER / Path(key).name for parent in run_folder.resolve().parents)
    return next(filter(_is_readable, places), None)


def _is_readable(path: Path) -> bool:
    """`os.access` ignores the permissions of Windows."""
    with suppress(OSError), path.open("rb"):
        return True
    return False


def key_findings(run_folder: Path) -> list[Finding]:
    """For the caller alone, and never for a report: the key's own path may name a patient."""
    path = local_file(run_folder)
    if path is None or path.name == LOCAL:
        return []
    # Windows and some network drives do not keep the file's mode.
    is_private = not path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)
    advice = "Only you can read it; do not pass it on." if is_private else "Check who can read it; do not pass it on."
    return [Finding("key-file", "note", f"The key from cases to patients is {path}. {advice}")]
