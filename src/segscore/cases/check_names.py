"""Patients' names that one case alone cannot show to be such: another patient's, and those that the user typed."""

from collections.abc import Sequence
from contextlib import suppress

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.wording import listed
from segscore.cases.case_notes import CaseNotes
from segscore.cases.diagnostics import NAMES_SHOWN
from segscore.cases.manifest import Manifest
from segscore.protocol.schema import Protocol
from segscore.readers.dicom.identifiers import naming_patients
from segscore.readers.read_sources import mask_header


def patient_name_findings(manifest: Manifest, cases: Sequence[CaseNotes], protocol: Protocol) -> list[Finding]:
    """These names are not replaced: one patient called Low would rename the PTV_Low of all the others."""
    names = {name for case in cases for name, _ in case.structures | case.excluded if not name.isdecimal()}
    names |= {name for case in cases for name in (*case.helpers, *case.undeclared.values())}
    names |= {*protocol.reading.aliases, *map(str, protocol.labels)}
    if not names:
        return []
    headers = []
    for case in manifest.cases:
        with suppress(InputError):  # it has been reported with its case
            if header := mask_header(case.reference):
                headers.append(header)
    if not (headers and (telling := naming_patients(sorted(names), headers))):
        return []
    message = (
        f"The run folder may name a patient: {listed([repr(name) for name in telling], NAMES_SHOWN)}. Before you pass "
        "it on, rename such a structure in its file, or write such an alias with the name that segscore shows."
    )
    return [Finding("patient-named", "warning", message)]
