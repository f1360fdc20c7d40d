"""The methods paragraph, written from the protocol that was used, and what the data support."""

from collections.abc import Sequence

from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.cube import OVERALL, ScoreCube
from segscore.analysis.statistics.merge_runs import setting_text
from segscore.base.version import __version__
from segscore.base.wording import counted, listed
from segscore.protocol.reading import SIDES, Reading, SourceSettings
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import protocol_differences
from segscore.protocol.tasks import VOLUMES
from segscore.report.numbers import in_sentence
from segscore.report.tables import notes
from segscore.report.tables.paper import main_metrics
from segscore.runs.scores import UNSCORED, is_whole
from segscore.surfaces.wording import described

_NAMES_LISTED = 8
_Wins = dict[str, dict[str, list[str]]]  # the structures won, by winner and by the metric's title


def methods_paragraph(comparison: Comparison) -> str:
    run, cube = comparison.run, comparison.cube
    metrics = [metric for metric in cube.metrics if metric.name not in VOLUMES] or cube.metrics
    names = [metric.name for metric in metrics]
    sentences = [
        _what_was_compared(cube),
        *_preparation(run.protocol),
        f"We measured {listed([in_sentence(metric.title) for metric in metrics])}.",
    ]
    if any(metric.unit == "length" or metric.name.startswith(("nsd", "boundary_f1")) for metric in metrics):
        sentences += _distances(cube, names)
    sentences += [_tolerances(comparison, names), *_detail_settings(run.protocol, names)]
    if cube.scores.has_regions:
        sentences.append("Each structure was also scored within each region of a region map.")
    sentences += [notes.aggregation_note(cube), notes.failure_note(cube)]
    if len(cube.cases) > 1:
        sentences.append(notes.interval_note(cube))
    if comparison.tests.rows:
        sentences += [
            notes.test_note(comparison),
            "Where the reference was empty, an empty prediction ranked above a spurious one.",
            notes.ranking_note(cube),
        ]
    return " ".join(filter(None, sentences))


def _what_was_compared(cube: ScoreCube) -> str:
    structures = counted(len(cube.scored_structures), "structure")
    if 0 < len(cube.scored_structures) <= _NAMES_LISTED:
        structures += f" ({listed(cube.scored_structures)})"
    cases = counted(len(cube.cases), "case")
    case_count = len(set(map(cube.run.case_of, cube.cases)))
    if case_count < len(cube.cases):
        cases = f"{counted(len(cube.cases), 'frame')} of {counted(case_count, 'case')}"
    if cube.patient_count < case_count:
        cases += f" from {counted(cube.patient_count, 'patient')}"
    reference = "the reference"
    if cube.run.of_raters:
        consensus = notes.CONSENSUS_NAMES[cube.settings.consensus]
        reference = f"the raters' {consensus}, from which a scored rater was left out,"
    return (
        f"Segmentations of {structures} by {listed(cube.methods)} were compared with {reference} in {cases}, "
        f"using segscore {cube.run.versions.get('segscore', __version__)}."
    )


def _preparation(protocol: Protocol) -> list[str]:
    reading = protocol.reading
    ignored = list(protocol.preprocessing.ignore)
    if reading.ignore_label is not None:
        ignored.append(f"label {reading.ignore_label}")
    unions = [
        f"{selection.name} = {'+'.join(selection.reference)}"
        for selection in protocol.labels
        if selection.name and len(selection.reference) > 1
    ]
    sentences = []
    if unions:
        sentences.append(f"Labels were united as follows: {'; '.join(unions)}.")
    if reading.spacing:
        sentences.append(f"The voxel spacing was given as {' × '.join(f'{size:g}' for size in reading.spacing)} mm.")
    sentences += _values(reading)
    if reading.same_grid:
        sentences.append("Masks were compared voxel by voxel, on one geometry.")
    if reading.resample:
        sentences.append("Predictions on another grid were resampled to the reference's (nearest neighbour).")
    sentences += _preprocessing(protocol)
    if ignored:
        sentences.append(f"Voxels of {listed(ignored)} were left out of scoring.")
    if protocol.slices.annotated_only != "off":
        sentences.append("Only slices that the reference annotates were scored.")
    if protocol.lesions.instances:
        sentences.append("Label values were read as instances.")
    return sentences or ["The masks were not preprocessed."]


def _values(reading: Reading) -> list[str]:
    """How stored values became structures."""
    sentences = []
    settings: dict[str, Reading | SourceSettings] = {"": reading, **reading.sources}
    for name, own in settings.items():
        whose = name and f" of {'the ' if name in SIDES else ''}{name}"
        if own.activation:
            how = "passed through a sigmoid" if own.activation == "sigmoid" else "reduced to their argmax"
            sentences.append(f"Output channels{whose} were {how}.")
        if own.threshold not in (None, "none"):
            sentences.append(f"Probability maps{whose} were thresholded at {own.threshold:g}.")
        if own.background:
            sentences.append(f"The background{whose} was {own.background}.")
    return sentences


def _preprocessing(protocol: Protocol) -> list[str]:
    steps = protocol.preprocessing
    cleaned = "both masks" if steps.apply_to == "both" else "the prediction"
    sentences = []
    if steps.isotropic_mm:
        sentences.append(
            f"Both masks were resampled to {steps.isotropic_mm:g} mm isotropic voxels (nearest neighbour)."
        )
    if limited := steps.reference_slices_only:
        sentences.append(f"Scoring of {listed(limited)} was limited to the reference's range of slices.")
    if limited := steps.shared_slices_only:
        sentences.append(f"Scoring of {listed(limited)} was limited to the range of slices that both sides share.")
    if steps.min_component_ml:
        sentences.append(f"Components below {steps.min_component_ml:g} ml were removed from {cleaned}.")
    if steps.keep_largest:
        sentences.append(f"Only the largest component of each structure was kept in {cleaned}.")
    if steps.erode_mm:
        sentences.append(f"Structures were eroded by {steps.erode_mm:g} mm in {cleaned}.")
    return sentences


def _distances(cube: ScoreCube, names: list[str]) -> list[str]:
    convention, unit = cube.run.protocol.convention, cube.scores.length_unit
    units = {"mm": "millimetres", "px": "pixels"}.get(unit, unit)
    parts = described(convention, cube.scores.ndim)
    sentences = [f"Distances are in {units} and follow the {convention.name} convention: {parts}."]
    if "assd" in names:
        sentences.append("ASSD is the mean distance of both directions pooled.")
    if "masd" in names:
        sentences.append("MASD is the mean of the two directed mean distances.")
    return sentences


def _tolerances(comparison: Comparison, names: list[str]) -> str:
    """From the rows, which hold the tolerance that each structure really had."""
    users = [name for name in ("nsd", "boundary_f1", "boundary_iou", "apl", "apl_relative") if name in names]
    if not users:
        return ""
    titles = [in_sentence(comparison.run.results.metric(name).title) for name in users]
    rows = comparison.run.results.rows
    tolerances = {row["structure"]: row["tolerance"] for row in rows if row["status"] not in UNSCORED}
    by_value: dict[object, list[str]] = {}
    for structure, tolerance in tolerances.items():
        by_value.setdefault(tolerance, []).append(str(structure))
    unit = comparison.cube.scores.length_unit
    if len(by_value) > 1:
        values = [f"{value:g} {unit} for {listed(structures)}" for value, structures in by_value.items()]
    else:
        values = [f"{value:g} {unit}" for value in by_value]
    return f"The tolerance of {listed(titles)} was {'; '.join(values)}."


def _detail_settings(protocol: Protocol, names: list[str]) -> list[str]:
    def uses(*starts: str) -> bool:
        return any(name.startswith(starts) for name in names)

    lesions, tubes, slices = protocol.lesions, protocol.tubes, protocol.slices
    sentences = []
    if uses("lesion", "panoptic", "false_volume"):
        pieces = "the labelled instances" if lesions.instances else f"{lesions.neighbours}-connected components"
        rule = f"at an IoU of at least {lesions.min_iou:g}" if lesions.min_iou else "by any overlap"
        own = f"Lesions were {pieces}, matched {rule}."
        sentences.append(own if lesions.rules == "overlap" else f"Lesions were matched by the {lesions.rules} rules.")
    if uses("branches"):
        sentences.append(
            f"A branch of at least {tubes.min_branch_mm:g} mm counted as found if {tubes.min_found_share:.0%} of its "
            "centreline lay in the prediction."
        )
    if uses("betti"):
        sentences.append(f"Topology was counted with {tubes.neighbours}-connected foreground.")
    if uses("slice"):
        empty = {"skip": "left out", "one": "given a Dice of 1", "zero": "given a Dice of 0"}[slices.both_empty]
        axis = slices.axis if isinstance(slices.axis, str) else f"axis-{slices.axis}"
        sentences.append(f"Slice-wise metrics used {axis} slices; those empty in both masks were {empty}.")
    changed = protocol_differences(Protocol(), protocol)
    clinical = [
        f"{key.removeprefix('clinical.')} = {setting_text(value)}"
        for key, (_, value) in changed.items()
        if key.startswith("clinical.") and value != []
    ]
    if clinical:
        sentences.append(f"The clinical settings were: {'; '.join(clinical)}.")
    return sentences


def conclusions(comparison: Comparison, metrics: Sequence[str] = ()) -> list[str]:
    """For each pair of methods, the differences in these or else the main metrics that survive the correction."""
    pairs = _wins_by_pair(comparison, metrics)
    total = len(comparison.cube.scored_structures)
    sentences = []
    for (first, second), wins in pairs.items():
        for winner, by_metric in wins.items():
            loser = second if winner == first else first
            where = [f"{title} ({_places(own, total)})" if total > 1 else title for title, own in by_metric.items()]
            sentences.append(f"{winner} is significantly better than {loser} in {listed(where)}.")
    if even := [f"{first} and {second}" for (first, second), wins in pairs.items() if not wins]:
        between = "any two methods" if len(even) == len(pairs) > 1 else ", or between ".join(even)
        sentences.append(f"The data show no significant difference between {between}, which does not prove them equal.")
    if too_few := notes.too_few_note(comparison):
        sentences.append(too_few)
    return sentences


def _wins_by_pair(comparison: Comparison, names: Sequence[str]) -> dict[tuple[str, str], _Wins]:
    metrics = [comparison.run.results.metric(name) for name in names] or main_metrics(comparison)
    titles = {metric.name: metric.title for metric in metrics}
    pairs: dict[tuple[str, str], _Wins] = {}
    for row in comparison.tests.rows:
        if row["metric"] in titles and is_whole(row):
            wins = pairs.setdefault((str(row["method_a"]), str(row["method_b"])), {})
            if row["better"]:
                by_metric = wins.setdefault(str(row["better"]), {})
                by_metric.setdefault(titles[str(row["metric"])], []).append(str(row["structure"]))
    return pairs


def _places(structures: list[str], total: int) -> str:
    single = [structure for structure in structures if structure != OVERALL]
    if len(single) == total:
        return "both structures" if total == 2 else f"all {total} structures"
    named = len(single) <= 2 and not any(structure.isdecimal() for structure in single)
    places = single if named else [f"{len(single)} of {total} structures"]
    if OVERALL in structures:
        places.append("overall")
    return listed(places)
