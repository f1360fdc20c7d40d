"""Findings in the form that may leave the machine: without paths, which stay in the run's local file."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from segscore.base.findings import Finding
from segscore.base.names import readable
from segscore.cases.manifest import Case
from segscore.cases.pseudonyms import shareable_file_name
from segscore.readers.dicom.file import DicomHeader
from segscore.readers.dicom.find_files import first_header
from segscore.readers.dicom.identifiers import harmless_name, without_known
from segscore.readers.file_group import paths_of

_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)""")


def shareable_findings(findings: Sequence[Finding], case: Case) -> list[Finding]:
    """Each path becomes `role/name`, and what is said for several methods alike is said once."""
    if not findings:
        return []
    sources = [("reference", case.reference), *case.predictions.items(), *case.companions.given().items()]
    paths = [(role, path) for role, source in sources for path in paths_of(source)]
    headers = list(filter(None, (first_header(path) for _, source in sources for path in paths_of(source)[:1])))
    names = {str(path): f"{role}/{shareable_file_name(path, case.name, headers)}" for role, path in paths[::-1]}
    any_path = re.compile(rf"(?<![\w/.])(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})(?![\w-])")
    of_reference = set(map(str, paths_of(case.reference)))
    unique: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        message, method = finding.text, finding.method
        if names:
            if (
                finding.severity != "error"
                and set(any_path.findall(message)) <= of_reference
                and any_path.search(message)
            ):
                method = ""
            message = _without_identifiers(any_path.sub(lambda path: names[path[0]], message), headers)
        message = readable(message)
        key = message, method if finding.severity == "error" else ""
        same_method = key not in unique or unique[key].method == method
        unique[key] = replace(finding, text=message, method=method if same_method else "")
    return list(unique.values())


def _without_identifiers(message: str, headers: Sequence[DicomHeader]) -> str:
    """A reader quotes the names that it speaks of."""
    return without_known(_QUOTED.sub(lambda quoted: harmless_name(quoted[0], headers), message), headers)
