"""The option `write_aliases` of `check`."""

from functools import partial
from pathlib import Path

from segscore.api.study import Study
from segscore.base.csv_text import csv_text
from segscore.base.findings import Finding
from segscore.base.outputs import Outputs
from segscore.base.threads import map_in_threads
from segscore.cases.propose_aliases import alias_sheet, written_names
from segscore.readers.name_files import ACCEPT_HEADING


def write_aliases(study: Study, path: Path, *, overwrite: bool) -> Finding:
    """Write the table, and say what is left to do with it."""
    outputs = Outputs(path.parent, overwrite)
    outputs.claim([path.name])
    by_case = map_in_threads(partial(written_names, protocol=study.protocol), study.manifest.cases, study.jobs)
    sheet = alias_sheet([file for files in by_case for file in files], study.protocol.reading)
    if not sheet.rows:
        return Finding("aliases-proposed", "note", f"No name needs an alias, so {path} was not written.")
    # Without a byte-order mark, Excel does not read it as UTF-8.
    outputs.write_text(path.name, "\ufeff" + csv_text(sheet.columns, sheet.rows))
    answers = [row[ACCEPT_HEADING] for row in sheet.rows]
    message = (
        f"{path} lists the names: {answers.count('yes'):,} certain, {answers.count('no'):,} proposed and "
        f"{answers.count(''):,} unknown. Write yes beside the proposals that are right, and give it to `--aliases=`."
    )
    return Finding("aliases-proposed", "note", message)
