"""segscore check"""

import sys
from collections import Counter
from pathlib import Path
from typing import Unpack

from segscore.api.options import CheckOptions
from segscore.base.wording import counted
from segscore.cli.options import with_options
from segscore.cli.output import Format, cell_text, exit_status, print_rows, progress_bar, say, say_findings

STRUCTURES_WIDTH = 48  # a longer list goes below the table, once for all the inputs that share it


@with_options
def check(
    reference: Path | None = None, /, *predictions: str, format: Format = "table", **options: Unpack[CheckOptions]
) -> int:
    """Say what the files hold, whether they pair up, and whether their grids and labels agree.

    Parameters
    ----------
    reference
        The reference: a file, a folder with one per case, or a pattern such as 'data/{case}/seg.nii.gz'. Given
        a clinic's whole export alone, it lists the structure sets and prints the command that scores them.
    predictions
        One file, folder or pattern per method, if any. NAME=PATH names a method.
    format
        How to print the list of inputs.
    """
    from segscore.api.check import check as run_check

    with progress_bar("Reading cases") as progress:
        result = run_check(reference, predictions, progress=progress, **options)
    if result.structure_sets:
        print_rows(result.structure_sets.columns, result.structure_sets.rows, format)
        sys.stdout.flush()
        say_findings(result.findings)
        if result.command:
            print(f"\n{result.command}", file=sys.stdout if format == "table" else sys.stderr)
        return exit_status(result.findings)
    rows = [dict(row) for row in result.inputs.rows]
    long_lists: dict[str, str] = {}
    for row in rows:
        listed = str(row["structures"])
        if format == "table" and len(listed) > STRUCTURES_WIDTH:
            row["structures"] = long_lists.setdefault(listed, f"list {len(long_lists) + 1}")
    print_rows(result.inputs.columns, rows, format)
    for listed, title in long_lists.items():
        print(f"\n{title}: {cell_text(listed)}")
    sys.stdout.flush()
    for row in result.skipped.rows:
        files = f": {row['files']}" if row["files"] else ""
        say(f"skipped in {row['input']}: {counted(int(row['count'] or 0), 'file')} ({row['reason']}){files}")
    say_findings(result.findings, shown_per_kind=len(result.findings))
    cases = len({row["case"] for row in rows})
    kinds = Counter(finding.severity for finding in result.findings)
    counts = ", ".join(counted(kinds[kind], kind) for kind in ("error", "warning", "note"))
    say(f"{counted(cases, 'case')} checked: {counts}.")
    return exit_status(result.findings)
