"""From the arguments of a call to what is scored and how. Every function that reads masks starts here."""

import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from immutabledict import immutabledict
from msgspec import Struct
from msgspec.structs import replace

from segscore.api.build_protocol import build_protocol
from segscore.api.declare import declared
from segscore.api.options import EvaluateOptions
from segscore.api.parse_regions import segments_named
from segscore.api.parse_sources import source_changes
from segscore.base.errors import InputError, SegscoreWarning, unknown_choice
from segscore.base.files import PathLike
from segscore.base.findings import Finding
from segscore.base.lists import as_list
from segscore.cases.case_notes import case_notes
from segscore.cases.check_cohort import checked_findings
from segscore.cases.choose_cases import chosen_cases
from segscore.cases.list_export import has_doses
from segscore.cases.manifest import Companions, Manifest
from segscore.cases.name_methods import Methods, name_methods
from segscore.cases.nnunet_names import with_nnunet_names
from segscore.cases.prepare import prepare_case
from segscore.cases.resolve_inputs import Layout, as_source, resolve_inputs
from segscore.measures.pair import Scene
from segscore.protocol.reading import SIDES, SourceSettings
from segscore.protocol.schema import Protocol
from segscore.readers.dicom.selection import selection_of
from segscore.runs.run_cases import thread_count


class Study(Struct, frozen=True):
    manifest: Manifest
    protocol: Protocol
    jobs: int
    everything: Manifest  # before `cases` chose


def pair_study(reference: object, prediction: object, options: Mapping[str, Any], *, batched: bool = False) -> Study:
    """One prediction against its reference, as paths or in memory."""
    reference, prediction = as_source(reference), as_source(prediction)
    options = _with_export_inputs(reference, options, EvaluateOptions)
    companions, method = _companions(options), "prediction"
    if isinstance(reference, Path) and isinstance(prediction, Path):
        (method,) = name_methods(prediction, reference, *companions.given().values())
    protocol = build_protocol(options)
    if batched:
        protocol = _with_axes_of_one_case(protocol, {"reference": reference, "prediction": prediction})
    manifest = resolve_inputs(reference, {method: prediction}, companions, "batch" if batched else "one case")
    return _study(manifest, protocol, options)


def cohort_study(reference: PathLike | None, predictions: Methods, options: Mapping[str, Any]) -> Study:
    """Files, folders or patterns of any number of methods; or a manifest."""
    if not isinstance(predictions, Mapping):
        predictions = as_list(predictions)
    if options.get("manifest") is not None:
        if reference is not None or predictions or _companions(options).given():
            raise InputError(
                "A `--manifest=` lists all inputs. Add rows to it, and give no other masks, scans or doses."
            )
        from segscore.cases.manifest_table import read_manifest

        manifest = read_manifest(Path(options["manifest"]))
        return _study(manifest, build_protocol({**options, "dose": manifest.cases[0].companions.dose}), options)
    if reference is None:
        raise InputError("Give the reference and then the predictions, or a `--manifest=`.")
    paths = predictions.values() if isinstance(predictions, Mapping) else predictions
    companions = _companions(options).given().values()
    if not all(isinstance(as_source(given), Path) for given in (reference, *paths, *companions)):
        raise InputError(
            "A cohort takes one path for the reference, and one for each method, scan, dose or map of regions. "
            "For lists of masks, call segscore.evaluate with batched=True."
        )
    return named_study(reference, name_methods(predictions, Path(reference), *companions), options)


def named_study(
    reference: object, methods: Mapping[str, Path], options: Mapping[str, Any], options_type: type = EvaluateOptions
) -> Study:
    options = _with_export_inputs(as_source(reference), options, options_type)
    protocol = build_protocol(options, options_type)
    layout: Layout = "one case" if protocol.reading.one_case else "cohort"
    return _study(resolve_inputs(reference, methods, _companions(options), layout), protocol, options)


def _study(everything: Manifest, protocol: Protocol, options: Mapping[str, Any]) -> Study:
    manifest = everything if options.get("cases") is None else chosen_cases(everything, as_list(options["cases"]))
    manifest, protocol = with_nnunet_names(manifest, protocol, is_settled=bool(options.get("add")))
    if protocol.reading.sources:
        manifest = _with_sources_checked(manifest, manifest.cases[0].predictions, protocol, options)
    return Study(manifest, protocol, thread_count(options.get("jobs")), everything)


def _with_sources_checked(
    manifest: Manifest, methods: Collection[str], protocol: Protocol, options: Mapping[str, Any]
) -> Manifest:
    """A misspelt source would get the defaults without a word. A protocol may name more methods than a run has."""
    known = list(dict.fromkeys([*SIDES, *methods]))
    for name in source_changes(options, {}).get("reading.sources", ()):
        if name not in known:
            raise unknown_choice("input", name, known)
    if unused := [name for name in protocol.reading.sources if name not in known]:
        message = f"The protocol says how to read {', '.join(unused)}, but no method of the run is called that."
        return replace(manifest, findings=(*manifest.findings, Finding("unused-setting", "warning", message)))
    return manifest


def _with_axes_of_one_case(protocol: Protocol, batches: Mapping[str, object]) -> Protocol:
    """The channel axis of a batch counts its axis of cases. Counted from the end, it holds for each case too."""
    reading = protocol.reading
    for side, batch in batches.items():
        axis = reading.of_source(side).channel_axis
        if axis is not None and axis > 0 and reading.of_source(side).one_hot and hasattr(batch, "ndim"):
            own = replace(reading.sources.get(side, SourceSettings()), channel_axis=axis - batch.ndim)
            reading = replace(reading, sources=immutabledict({**reading.sources, side: own}))
    return replace(protocol, reading=reading)


def _companions(options: Mapping[str, Any]) -> Companions:
    companions = Companions(*map(options.get, Companions.__struct_fields__))
    return replace(companions, regions=None) if segments_named(companions.regions) else companions


def _with_export_inputs(reference: object, options: Mapping[str, Any], options_type: type) -> Mapping[str, Any]:
    """References that are selected from an export have their scans and doses there."""
    if not (isinstance(reference, Path) and (selection := selection_of(reference))):
        return options
    whole_export, dose = selection.whole_folder, options.get("dose")
    if dose is None and "dose" in declared(options_type) and has_doses(selection):
        dose = whole_export
    is_declined = isinstance(dose, str | Path) and str(dose).lower() == "none"
    return {
        **options,
        "dose": None if is_declined else dose,
        "grid": whole_export if options.get("image") is None else None,
    }


def only_scene(study: Study) -> tuple[Scene, list[Finding]]:
    """The scene of a study of one pair, prepared and checked as in any run."""
    (case,) = study.manifest.cases
    prepared = prepare_case(case, study.protocol, jobs=study.jobs)
    (method,) = prepared.methods.values()
    method.require_scorable()
    return method.scene, checked_findings(study.manifest, [case_notes(prepared)], study.protocol)


def warn_of(findings: list[Finding], stacklevel: int) -> None:
    """For functions that return no object to hold their findings. Level 1 is the caller of this function."""
    for finding in findings:
        warnings.warn(f"{finding.message} [{finding.code}]", SegscoreWarning, stacklevel + 1)
