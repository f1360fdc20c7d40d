"""How a page names its run."""

from datetime import date

from segscore.base.files import text_checksum
from segscore.cases.manifest import PATIENT
from segscore.cases.pseudonyms import is_pseudonym, shareable_name
from segscore.protocol.tables import protocol_toml
from segscore.runs.key_file import patient_header
from segscore.runs.record import RECORD
from segscore.runs.result import Result


def settings_digest(run: Result) -> str:
    """It tells a run from another that replaced it in its folder."""
    return text_checksum(protocol_toml(run.protocol))[:12]


def run_title(run: Result) -> str:
    """Such as "Run “pelvis”, saved on 2026-03-02". The run's record holds no date, so this is that of its file."""
    if run.folder is None or not (run.folder / RECORD).is_file():
        return f"A run that was not saved, judged on {date.today()}"
    saved = date.fromtimestamp((run.folder / RECORD).stat().st_mtime)
    name = run.folder.resolve().name
    if _may_name_a_patient(name, run):
        return f"Run of {saved}, whose folder may be named after a patient"
    return f"Run “{name}”, saved on {saved}"


def _may_name_a_patient(name: str, run: Result) -> bool:
    cases = run.manifest.cases
    headers = [patient_header(case) for case in cases]
    # Without the inputs, nothing vouches for the name of a run that hides its patients.
    has_pseudonyms = any(map(is_pseudonym, run.facts))
    if (has_pseudonyms and not any(headers)) or (not cases and any(own.patient for own in run.facts.values())):
        return True
    patients = (case.covariates().get(PATIENT, "").casefold() for case in cases)
    return shareable_name(name, headers) != name or any(own and own in name.casefold() for own in patients)
