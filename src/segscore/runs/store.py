"""A run folder: writing it, and reading it back.

`segscore evaluate -o RUN` writes these files, and `segscore.load_run` opens them again:

- `results.csv`: one row per method, case and structure.
- `summary.csv`: one row per method, structure and metric.
- `hotspots.csv` and `signed_distances.csv`: the worst errors, and how far each side of each structure is off.
- `branches.csv`, `diameters.csv`, `slices.csv`, `lesions.csv`, `dvh.csv`, `constraints.csv` and
  `ejection_fraction.csv`: details, where the run has such metrics.
- `report.html`, unless `--no-report` is given.
- `protocol.toml`: all settings.
- `run.json`: the format version, the protocol, library versions, each case's geometry, the SHA-256 of every file that
  was read, and all findings.
- `inputs.local.json`: the paths of the inputs. If an input is DICOM or has a `{patient}`, it only names the key.
- `.segscore/`: the checksum of each file as it was written, and the lock. Copy it with the folder.
- `.cases/`: each finished case, for resuming. It can be deleted.

`--challenge`, `--vary`, `qa`, `export` and `raters` add files of their own.
"""

import platform
from dataclasses import replace
from importlib import metadata
from operator import methodcaller
from pathlib import Path

from segscore.base.csv_text import csv_text
from segscore.base.errors import InputError, missing_path
from segscore.base.files import PARTIAL_PREFIX, text_checksum, writing
from segscore.base.outputs import Outputs
from segscore.base.sheet import Sheet
from segscore.base.version import __version__
from segscore.metrics.user_metrics import declaration_of, declared_metric
from segscore.protocol.tables import PROTOCOL_FILE, protocol_tables, protocol_toml, stored_protocol
from segscore.runs.journal import JOURNAL
from segscore.runs.json_files import json_text
from segscore.runs.key_file import LOCAL
from segscore.runs.local_inputs import read_manifest, save_inputs
from segscore.runs.official_files import official_texts, saved_official_files
from segscore.runs.read_sheets import read_sheets
from segscore.runs.record import FORMAT_VERSION, RECORD, Record, read_record, sheet_files
from segscore.runs.result import Result
from segscore.runs.run_outputs import REPORT, SUMMARY
from segscore.runs.scores import Scores

# Made from the results, and so out of date once those change.
_QA_SHEETS = ("qa.csv", "pass_rates.csv", "stage_confusion.csv", "review_agreement.csv")
DERIVED = (REPORT, *_QA_SHEETS, "review.html", "commissioning.html")
LIBRARIES = ("numpy", "numba", "zlib-ng", "scipy", "scikit-image", "nibabel", "pynrrd", "pydicom", "pillow")


def save_run(run: Result, outputs: Outputs) -> Result:
    """The record is removed first and written last: without it a folder is unfinished, never a mixture of runs."""
    folder = outputs.folder
    versions = {"segscore": __version__, "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in LIBRARIES}
    run = replace(run, folder=folder, versions=versions)
    sheets: dict[str, Scores | Sheet] = {"results": run.results, **run.details}
    record = Record(
        format_version=FORMAT_VERSION,
        versions=versions,
        protocol=protocol_tables(run.protocol),
        text_columns={name: _text_columns(sheet) for name, sheet in sheets.items()},
        cases=dict(run.facts),
        findings=run.findings,
        user_metrics=[declaration_of(metric) for metric in run.results.user_metrics],
    )
    texts = {f"{name}.csv": csv_text(sheet.columns, sheet.rows) for name, sheet in sheets.items()}
    texts |= official_texts(run)
    texts[RECORD] = json_text(record)
    outputs.claim([LOCAL, PROTOCOL_FILE, *texts, SUMMARY])
    is_same_run = all(text_checksum(text) in outputs.checksums(name) for name, text in texts.items())
    if not is_same_run and (folder / RECORD).is_file():
        dropped = [name for name in (*sheet_files(folder), *saved_official_files(outputs)) if name not in texts]
        # Nothing takes the place of an annotated sheet, so the user's word to replace the run does not cover it.
        replace(outputs, overwrite=False).discard([*DERIVED, *dropped])
        outputs.discard([SUMMARY, RECORD])
    elif not is_same_run and outputs.is_untouched(REPORT):  # of another run, which `--output` put here
        outputs.discard([REPORT])
    save_inputs(run.manifest, outputs)
    outputs.write_text(PROTOCOL_FILE, protocol_toml(run.protocol))
    for name, text in texts.items():
        outputs.write_text(name, text)
    outputs.write_text(SUMMARY, csv_text(run.summary_sheet.columns, run.summary_sheet.rows))
    # Left by a kill. Other subfolders may hold runs that are being written now.
    with writing(folder):
        for partial in (*folder.glob(f"{PARTIAL_PREFIX}*"), *(folder / JOURNAL).glob(f"{PARTIAL_PREFIX}*")):
            partial.unlink(missing_ok=True)
    return run


def _text_columns(sheet: Scores | Sheet) -> list[str]:
    def holds_text(column: str) -> bool:
        cells = map(methodcaller("get", column), sheet.rows)
        return any(issubclass(kind, str) for kind in set(map(type, cells)))

    return list(filter(holds_text, sheet.columns))


def read_run(folder: Path) -> Result:
    if not (folder / RECORD).is_file():
        if not folder.exists():
            raise missing_path(folder)
        if folder.is_file():
            raise InputError(f"{folder} is a file, not a run folder. Give the output folder of `segscore evaluate`.")
        if (folder / JOURNAL).is_dir():
            raise InputError(f"{folder} holds an unfinished run. Repeat its `segscore evaluate` to finish it.")
        raise InputError(
            f"{folder} is not a run folder: it has no {RECORD}. Make one with `segscore evaluate` and `--output=`."
        )
    record = read_record(folder)
    protocol = stored_protocol(record.protocol, str(folder / RECORD))
    sheets = read_sheets(folder, record)
    results = sheets.pop("results")
    user_metrics = [declared_metric(declaration) for declaration in record.user_metrics]
    return Result(
        protocol=protocol,
        results=Scores.of_run(results, protocol, record.cases, user_metrics),
        details=sheets,
        findings=record.findings,
        facts=record.cases,
        manifest=read_manifest(folder, record.cases),
        folder=folder,
        versions=record.versions,
    )
