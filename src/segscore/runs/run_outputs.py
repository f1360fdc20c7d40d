"""Which files of a run folder a command may replace.

No command replaces or deletes a file that you edited, or that segscore did not write, unless you pass `--overwrite`. It
refuses before it starts its work. This holds for every output, in a run folder or elsewhere, since their checksums are
in a hidden folder `.segscore` beside them. Each file is written whole or not at all.

A folder that holds a run on other inputs or with other settings needs `--overwrite`, and even then the old run stays
until the new one has been scored. While one run is being made in a folder, a second is refused.

New results make the report and the files of `qa` out of date, so `evaluate` deletes those. One that you have annotated
stays, with a warning, even under `--overwrite`.

Every later command reads `results.csv` and the other sheets, so a run in which one was changed does not open. Saving
one from a spreadsheet changes it: work on a copy. To write them again from the saved cases, repeat the run's command
with `--overwrite`.
"""

import csv
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from segscore.base.errors import InputError, given_path
from segscore.base.files import PathLike, checksum
from segscore.base.outputs import Outputs
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import PROTOCOL_FILE, protocol_differences, stored_protocol
from segscore.runs.key_file import LOCAL, local_file
from segscore.runs.local_inputs import has_sources
from segscore.runs.lock import locked
from segscore.runs.read_sheets import RESULTS, read_sheets
from segscore.runs.record import RECORD, Record, read_record, sheet_files
from segscore.runs.score_case import Scoring
from segscore.runs.time_series import EJECTION

SUMMARY, REPORT = "summary.csv", "report.html"
RUN_FILES = (RECORD, LOCAL, PROTOCOL_FILE, RESULTS, SUMMARY)  # of every run


def output_folder(output: PathLike) -> Path:
    """The folder that a command is to write into."""
    folder = given_path(output, "the output folder")
    looks_like_file = folder.suffix.lower() in (".csv", ".json", ".xlsx", ".html") and not folder.is_dir()
    if folder.is_file() or looks_like_file:
        raise InputError(
            f"The output is a folder, and {folder} names a file. Write `--output run`, and the tables go into "
            "that folder as CSV files."
        )
    return folder


@contextmanager
def new_run(
    folder: Path, sources: Mapping[str, Path], scoring: Scoring, more_files: Iterable[str], *, overwrite: bool
) -> Iterator[Outputs]:
    """Lock the folder for a run, and refuse it if saving the run and `more_files` there would lose anything."""
    with locked(folder):
        if not overwrite:
            _refuse_other_run(folder, sources, scoring)
        outputs = run_outputs(folder, overwrite=overwrite)
        sheets = [f"{table.name}.csv" for table in scoring.tables(scoring.metrics())]
        outputs.claim([*RUN_FILES, *sheets, f"{EJECTION}.csv", *more_files])
        yield outputs


def _refuse_other_run(folder: Path, sources: Mapping[str, Path], scoring: Scoring) -> None:
    """Refuse a folder that holds anything but an earlier attempt at this run."""
    reason = other_way = ""
    if local_file(folder) is None:
        if taken := [name for name in RUN_FILES if (folder / name).exists()]:
            reason = f"holds results or a protocol from elsewhere ({taken[0]})"
    elif not has_sources(folder, sources):
        reason, other_way = "holds a run on other inputs", " `segscore evaluate` can extend it with `--add`."
    elif (folder / RECORD).is_file() and (changed := _changed_settings(folder, scoring.protocol)):
        reason = f"holds a run with other settings ({', '.join(changed)})"
        other_way = " Together with `--add`, that keeps the run's methods and scores them again."
    if reason:
        raise InputError(f"{folder} {reason}. Choose another folder, or pass `--overwrite` to replace it.{other_way}")


def _changed_settings(folder: Path, protocol: Protocol) -> list[str]:
    record = read_record(folder)
    changed = protocol_differences(stored_protocol(record.protocol, str(folder / RECORD)), protocol)
    # Defaults of format 1 that have changed, where the same command still means the same.
    former_defaults: dict[str, tuple[object, object]] = {"reading.first_label": (0, None)}
    if not protocol.preprocessing.cleans:
        former_defaults["preprocessing.apply_to"] = ("both", "prediction")
    return [key for key, values in changed.items() if record.format_version > 1 or values != former_defaults.get(key)]


def run_outputs(folder: Path, *, overwrite: bool) -> Outputs:
    """The guard of any folder. If that holds a run without checksums, as of format 1, its files are judged by sight."""
    outputs = Outputs(folder, overwrite)
    if outputs.checksums(RECORD) or not (folder / RECORD).is_file():
        return outputs
    try:
        record = read_record(folder)
    except InputError:
        return outputs
    # A copy of this file would give the patients away when the folder is shared.
    vouched = {LOCAL: checksum(folder / LOCAL)} if (folder / LOCAL).is_file() else {}
    return Outputs(folder, overwrite, vouched=vouched, unverified=_seemingly_unedited(folder, record))


def _seemingly_unedited(folder: Path, record: Record) -> list[str]:
    """Never the files of `segscore qa`, which are there to be annotated."""
    names = [RECORD]
    with suppress(InputError):
        read_sheets(folder, record)
        names += sheet_files(folder)
    with suppress(OSError, ValueError):
        text = (folder / PROTOCOL_FILE).read_text(encoding="utf-8")
        has_comment = text.count("#") > str(record.protocol).count("#")
        if tomllib.loads(text) == record.protocol and not has_comment:
            names.append(PROTOCOL_FILE)
    with suppress(OSError, ValueError, csv.Error), (folder / SUMMARY).open(encoding="utf-8", newline="") as stream:
        lines = list(csv.reader(stream))
        if len(set(map(len, lines))) == 1 and lines[0][-1:] == ["unit"]:
            names.append(SUMMARY)
    with suppress(OSError):
        page = (folder / REPORT).read_bytes()
        if b"<title>Segmentation report: " in page and page.rstrip().endswith(b"</html>"):
            names.append(REPORT)
    return names
