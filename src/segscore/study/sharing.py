"""Findings in the form that may leave the machine: without paths, which stay in the run's local file."""

import re
from pathlib import Path

from msgspec.structs import replace

from segscore.base.findings import Finding
from segscore.readers.formats import image_suffix
from segscore.study.case import Case


def shareable_findings(findings: list[Finding], case: Case) -> list[Finding]:
    """Each path becomes `role/case`, and what is said for several methods alike is said once."""
    if not findings:
        return findings
    sources = [("reference", case.reference), *case.predictions.items(), *case.companions.items()]
    names = {str(p): f"{role}/{case.name}{image_suffix(p)}" for role, p in sources[::-1] if isinstance(p, Path)}
    any_path = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    unique: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        message = finding.message
        if names:
            message = re.sub(rf"(?<![\w/])(?:{any_path})(?![\w-])", lambda path: names[path[0]], message)
        key = message, finding.method if finding.severity == "error" else ""
        same_method = key not in unique or unique[key].method == finding.method
        unique[key] = replace(finding, message=message, method=finding.method if same_method else "")
    return list(unique.values())
