"""The variants of a run, each a run folder of its own inside the run's.

`--vary` takes any setting but the metrics and those that decide how files are read: `labels`, `[reading]`, `[regions]`,
`lesions.instances` and, with that, `lesions.neighbours`. For those, evaluate again and use `compare --robustness`.
Varying `tolerance` leaves out the structures that have a tolerance of their own. `none` turns off a setting that is off
by default, and a list stands in brackets. Several `--vary` give every combination, up to 100. Each file is read once,
and a variant's numbers are exactly those of `evaluate --protocol RUN --set SETTING=VALUE`.

`variants/` has a run folder for each, named like `tolerance=1,convention=surfel`. It holds no paths of the inputs, so a
report made from it alone has no pictures. A further value scores only the new variants, and `--add` keeps all up to
date. Any other call that leaves a variant out removes its folder. Its cases stay in `.cases/` until `--overwrite`.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from segscore.base.findings import Finding
from segscore.base.names import natural_order
from segscore.base.outputs import BOOKKEEPING, Outputs
from segscore.base.wording import listed
from segscore.cases.manifest import Manifest
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import protocol_differences, stored_protocol
from segscore.runs.key_file import LOCAL
from segscore.runs.record import RECORD, read_record, sheet_files
from segscore.runs.result import Result
from segscore.runs.run_outputs import RUN_FILES
from segscore.runs.score_case import Scoring
from segscore.runs.store import DERIVED, read_run, save_run

VARIANTS = "variants"
CONCLUSIONS = "conclusions"  # the main run's sheet of what holds under them


def _saved_folders(run_folder: Path) -> dict[str, Path]:
    """By the variant's name. Whatever has no record is unfinished or dropped."""
    folders = {record.parent.name: record.parent for record in (run_folder / VARIANTS).glob(f"*/{RECORD}")}
    return {name: folders[name] for name in sorted(folders, key=natural_order)}


def read_with_variants(run_folder: Path) -> Result:
    run = read_run(run_folder)
    folders = _saved_folders(run_folder).items()
    variants = {name: replace(read_run(folder), manifest=run.manifest) for name, folder in folders}
    details = dict(run.details)
    conclusions = details.pop(CONCLUSIONS, None)
    return replace(run, details=details, variants=variants, conclusions=conclusions)


def saved_variants_of(main: Protocol, run_folder: Path) -> dict[str, Protocol]:
    """The protocols of the folder's variants. There are none if those are variants of another protocol."""

    def protocol_in(folder: Path) -> Protocol:
        return stored_protocol(read_record(folder).protocol, str(folder / RECORD))

    if protocol_differences(protocol_in(run_folder), main):
        return {}
    return {name: protocol_in(folder) for name, folder in _saved_folders(run_folder).items()}


def _outputs_of(name: str, main: Outputs) -> Outputs:
    """Its findings join those of the main run."""
    return Outputs(main.folder / VARIANTS / name, main.overwrite, findings=main.findings)


def claim_variants(main: Outputs, scoring: Scoring, variants: Mapping[str, Protocol]) -> None:
    """Refuse now if saving the variants would lose anything."""
    if variants:
        main.claim([f"{CONCLUSIONS}.csv"])
    for name, protocol in variants.items():
        own = scoring.under(protocol)
        _outputs_of(name, main).claim([*RUN_FILES, *(f"{table.name}.csv" for table in own.tables(own.metrics()))])


def save_with_variants(run: Result, main: Outputs) -> Result:
    sheets = {**run.details, CONCLUSIONS: run.conclusions} if run.conclusions else run.details
    saved = save_run(replace(run, details=sheets), main)
    _drop_all_but(run.variants, main)
    variants = {name: _saved(own, _outputs_of(name, main)) for name, own in run.variants.items()}
    return replace(saved, details=run.details, variants=variants)


def _drop_all_but(kept: Collection[str], main: Outputs) -> None:
    """The variants of an earlier call may no longer be of the same inputs."""
    dropped = {name: folder for name, folder in _saved_folders(main.folder).items() if name not in kept}
    for name, folder in dropped.items():
        replace(_outputs_of(name, main), overwrite=False).discard([*sheet_files(folder), *RUN_FILES, *DERIVED])
        with suppress(OSError):  # a file of the user's keeps its folder
            (folder / BOOKKEEPING).rmdir()
            folder.rmdir()
    if dropped:
        text = f"The run no longer holds {listed(list(dropped), 5)}. To have a variant again, give it to `--vary=`."
        main.findings.append(Finding("variants-dropped", "note", text))


def _saved(variant: Result, outputs: Outputs) -> Result:
    """Without the paths of its inputs, which the main run keeps."""
    saved = save_run(replace(variant, manifest=Manifest()), outputs)
    outputs.discard([LOCAL])
    return replace(saved, manifest=variant.manifest)
