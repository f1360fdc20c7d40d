"""The option `add`: a saved run's study, with more methods or cases.

With `--add`, the run keeps its settings, and only what is new is scored. Its earlier inputs must still be where they
were, but a method whose folder is given again is scored as that is now.

A new case needs a file of every method, or that method fails there. If the run had chosen cases, a new method is scored
on those, unless `--cases` names more. A further folder for a method that the run has, such as another fold, brings its
own cases.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from segscore.api.study import Study, cohort_study
from segscore.base.errors import InputError
from segscore.base.files import PathLike
from segscore.base.lists import as_list
from segscore.cases.choose_cases import LEFT_OUT, noting_left_out, with_only
from segscore.cases.join_manifests import joined_manifest
from segscore.cases.manifest import NO_FILE, Companions, Manifest
from segscore.cases.name_methods import Methods, name_methods
from segscore.protocol.tables import stored_protocol
from segscore.readers.file_group import paths_of
from segscore.runs.local_inputs import read_manifest
from segscore.runs.record import RECORD, read_record


def saved_manifest(folder: Path) -> Manifest:
    """Without the run's sheets, which may be the very thing to write again."""
    if not (folder / RECORD).is_file():
        raise InputError(f"{folder} holds no finished run to add to. Leave out `--add`.")
    record = read_record(folder)
    manifest = read_manifest(folder, record.cases)
    if "rater_range" in record.text_columns or not manifest.cases:
        raise InputError(f"{folder} has no record of predictions on this computer. Evaluate into another folder.")
    return replace(manifest, findings=tuple(record.findings))


def study_with_additions(
    earlier: Manifest, reference: PathLike | None, predictions: Methods, options: Mapping[str, Any]
) -> Study:
    """The run's own settings hold, and its folders are searched for any new case."""
    folder = Path(options["output"])
    given = {name: value for name, value in options.items() if value is not None}
    defaults: dict[str, object] = {"protocol": stored_protocol(read_record(folder).protocol, str(folder / RECORD))}
    if reference is None or Path(reference).resolve() != earlier.sources.get("reference"):
        _require_inputs(earlier)
        study = cohort_study(reference, predictions, defaults | given)
        return replace(study, manifest=noting_left_out(joined_manifest(earlier, study.manifest), study.everything))

    defaults |= {role: earlier.sources.get(role) for role in Companions.__struct_fields__}
    old = {key.partition(" ")[2]: path for key, path in earlier.sources.items() if key.startswith("prediction ")}
    new = name_methods(predictions if isinstance(predictions, Mapping) else as_list(predictions), Path(reference))
    earlier = _without_withdrawn(earlier, {method for method in new if new[method].resolve() == old.get(method)})
    _require_inputs(earlier)
    study = cohort_study(reference, old | new, defaults | given)
    manifest = study.manifest
    if "cases" not in given and any(finding.code == LEFT_OUT for finding in earlier.findings):
        # A further folder for a method, such as another fold, brings its own cases.
        further = [method for method in new.keys() & old.keys() if new[method].resolve() != old[method]]
        brought = [case for case in manifest.cases if any(case.predictions[own] is not NO_FILE for own in further)]
        manifest = with_only(manifest, {case.name for case in (*earlier.cases, *brought)})
    return replace(study, manifest=noting_left_out(joined_manifest(earlier, manifest), study.everything))


def _without_withdrawn(earlier: Manifest, given_again: Collection[str]) -> Manifest:
    """A method whose folder is given again has the files that are there now."""
    cases = []
    for case in earlier.cases:
        gone = [method for method in given_again if not all(map(Path.exists, paths_of(case.predictions.get(method))))]
        cases.append(replace(case, predictions={**case.predictions, **dict.fromkeys(gone, NO_FILE)}))
    return replace(earlier, cases=tuple(cases))


def _require_inputs(earlier: Manifest) -> None:
    """A file that is gone would turn good rows into errors."""
    for case in earlier.cases:
        for key, source in case.inputs().items():
            for path in (path for path in paths_of(source) if not path.exists()):
                other_way = "evaluate into another folder and give both to `segscore compare`"
                if method := key.partition(" ")[2]:
                    other_way = f"give the folder of {method} again, to score it as it is now"
                raise InputError(f"{path} is an input of the run, and is gone. Put it back, or {other_way}.")
