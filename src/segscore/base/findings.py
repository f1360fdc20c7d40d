"""Things noticed about the input that a user should know, returned beside the results.

`evaluate` prints the first few findings of each kind, and saves all in `run.json`. `check` prints all, and exits with 1
if `evaluate` would refuse anything. A finding's code stays the same from release to release. These are the commonest:

- `not-scored`: an input is missing, damaged or no mask, or does not fit its reference.
- `needs-geometry`: a reference, checked alone, is contours or a bare array: it needs a grid or a spacing to be scored.
- `mixed-units`, `label-not-found`: some cases have a spacing and others none, or the selected labels are unknown.
  `evaluate` refuses the run.
- `label-absent`: a selected label occurs in no mask.
- `skipped-masks`, `cases-left-out`: masks beneath a given path are not read, or `--cases` left references out.
- `slices-renumbered`, `slices-as-cases`: two stacks of slices start at different numbers, or files named like slices
  are scored one by one.
- `no-reference`, `unpaired`: a file or a structure of the prediction has no counterpart.
- `helpers-excluded`, `structures-excluded`, `not-offered`: the scope has left structures out.
- `open-mesh`, `mesh-beyond-view`, `mesh-too-small`, `mesh-grids-differ`: a mesh was closed by lids, reaches beyond the
  other side's image, holds no voxel's centre, or met the methods on different voxels.
- `patient-named`: a structure or an alias holds a word of the name of one of the run's patients.
- `no-dose`: a case has no dose, or only part of one. Its contours are still scored.
- `spacing-lost`: the reference has an identity affine, or exactly 1 mm where the prediction or other cases do not.
- `no-position`, `forms-disagree`: a NIfTI header has neither a qform nor an sform, or two that differ.
- `mixed-thickness`: the thickest slices of a cohort are over 1.5 times its thinnest.
- `labels-permuted`, `left-right-swapped`: a structure has Dice below 0.1 with its counterpart, and at least 0.5 with
  another.
- `cut-by-view`: a reference structure reaches the edge of the image.
- `sparse-slices`, `repeated-slices`: a reference is drawn on every n-th slice, or changes only on every n-th.
- `near-name`, `same-name`: two names may mean the same and were not matched, or are equal and were united.

Other notes say what was done: paired, matched, resampled, rounded or cut at a threshold. Swapped labels, cut masks and
patterns of slices are looked for in files only, and not in arrays.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, field

from segscore.base.option_words import as_keywords

Severity = Literal["note", "warning", "error"]
SEVERITIES = ("error", "warning", "note")


class Finding(Struct, frozen=True):
    """Something noticed about the input.

    Attributes
    ----------
    code
        The kind of finding. It stays the same from release to release.
    severity
        `note`, `warning`, or `error` if something could not be scored.
    message
        What was noticed, and what to do about it.
    case, method
        Where it was noticed. They are empty if it holds for all.
    """

    code: str
    severity: Severity
    text: str = field(name="message")  # as it was written, before its options are worded for a reader
    case: str = ""
    method: str = ""

    @property
    def message(self) -> str:
        return as_keywords(self.text)

    def __repr__(self) -> str:
        return f"Finding({self.code!r}, {self.severity!r}, {self.message!r}, {self.case!r}, {self.method!r})"


def by_kind(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The findings grouped by severity and code, the most serious first."""
    kinds: dict[tuple[int, str], list[Finding]] = {}
    for finding in findings:
        kinds.setdefault((SEVERITIES.index(finding.severity), finding.code), []).append(finding)
    return [kinds[key] for key in sorted(kinds)]


def finding_lines(findings: Iterable[Finding]) -> list[str]:
    """The first finding of each kind, for a result's repr."""
    lines = []
    for first, *others in by_kind(findings):
        line = f"{first.severity}: {first.message}"
        lines.append(f"{line} ({len(others):,} more in .findings)" if others else line)
    return lines
