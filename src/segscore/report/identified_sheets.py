"""Review sheets that say who the patient is, for the patient's own record.

`--identified-sheets DIR` writes one sheet for each case, for the patient's own record. It has the patient's name, ID,
birth date and study date from the DICOM header, the reference's path, and the decisions with their reviewers and
comments. The files are named after the cases, and only you can read them; on Windows they take the folder's
permissions. The folder cannot lie inside a run folder or the folder of `-o`. The inputs must be where they were scored,
and unchanged. A sheet that is already there is replaced only with `--overwrite`.
"""

import re
from functools import partial
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.files import writing
from segscore.base.names import file_names
from segscore.base.outputs import Outputs
from segscore.cases.manifest import PATIENT, Case
from segscore.readers.dicom.file import read_dataset
from segscore.readers.file_group import paths_of
from segscore.readers.stream import parsing
from segscore.report.review import Review, case_pages
from segscore.runs.input_checksums import changed_roles
from segscore.runs.input_fields import cases_by_scan
from segscore.runs.key_file import KEY_FOLDER, patient_header
from segscore.runs.record import RECORD
from segscore.runs.result import Result

_OWNER_ONLY_FOLDER, _OWNER_ONLY_FILE = 0o700, 0o600
_ATTRIBUTES = {"Patient": "PatientName", "ID": "PatientID", "Born": "PatientBirthDate", "Study": "StudyDate"}
Identity = dict[str, str]  # what a sheet says of its patient, by heading


class IdentifiedSheets:
    """Making one refuses whatever would be refused later, so that `qa` writes all of its files or none."""

    def __init__(self, run: Result, cases: list[str], folder: Path, shared: Path | None, *, overwrite: bool) -> None:
        """`shared` is the folder that gets the other pages."""
        _refuse_shared_place(folder, shared)
        if not run.manifest.cases:
            raise InputError(
                "Identified sheets need the run's inputs, and this copy has no record of them. Write them on the "
                f"computer that scored the run, with its folder {KEY_FOLDER} in place."
            )
        inputs = cases_by_scan(run.manifest, run.facts)
        self._identities = {case: _identity(run, case, inputs[case]) for case in cases}
        # After the case and not the patient, since others may be able to list the folder.
        self._file_names = {case: f"review-{name}.html" for case, name in file_names(cases).items()}
        if not overwrite and (earlier := [name for name in self._file_names.values() if (folder / name).exists()]):
            raise InputError(
                f"{folder / earlier[0]} is a patient's record, and may hold decisions that a new sheet would lack. "
                "Give `--identified-sheets=` another folder, or pass `--overwrite`."
            )
        self._outputs = Outputs(folder, overwrite)
        self._outputs.claim(self._file_names.values())

    def write(self, review: Review) -> list[Path]:
        with writing(self._outputs.folder):
            self._outputs.folder.mkdir(mode=_OWNER_ONLY_FOLDER, parents=True, exist_ok=True)
        paths = []
        for pages in case_pages(review):
            html = review.page("identified", pages=pages, identity=self._identities[pages.case])
            paths.append(self._outputs.write(self._file_names[pages.case], partial(_write_privately, html)))
        return paths


def _refuse_shared_place(folder: Path, shared: Path | None) -> None:
    place = folder.resolve()
    for above in (place, *place.parents):
        if (above / RECORD).is_file() or (shared and above == shared.resolve()):
            raise InputError(
                f"Identified sheets name the patients, so they cannot go into {above}, which is made to be passed "
                "on. Give `--identified-sheets=` a folder outside it."
            )


def _identity(run: Result, name: str, case: Case) -> Identity:
    """From the DICOM header, or else all that the inputs' paths say."""
    if changed := changed_roles(run.facts[name].checksums, case):
        raise InputError(
            f"The files of case {name} have moved or changed since they were scored ({', '.join(changed)}), so its "
            "sheet could name the wrong patient. Put them back, or evaluate again."
        )
    identity = {"Patient": case.covariates().get(PATIENT, "")}
    if header := patient_header(case):
        with parsing(header.path):
            dataset = read_dataset(header.path, str(header.path))
            stated = {heading: str(dataset.get(keyword) or "") for heading, keyword in _ATTRIBUTES.items()}
        identity |= {heading: _readable(heading, text) for heading, text in stated.items() if text}
    identity["Reference"] = "".join(map(str, paths_of(case.reference)[:1]))
    return {heading: text for heading, text in identity.items() if text}


def _readable(heading: str, stored: str) -> str:
    if heading == "Patient":
        return stored.strip("^").replace("^", ", ", 1).replace("^", " ")
    return stored if heading == "ID" else re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", stored)


def _write_privately(html: str, path: Path) -> None:
    path.touch(mode=_OWNER_ONLY_FILE)
    path.write_text(html, encoding="utf-8", newline="")
