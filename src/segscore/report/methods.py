"""The methods paragraph, written from the protocol and the tables that it goes with, and what the data support."""

import re
from collections import Counter
from collections.abc import Sequence

from segscore.analysis.statistics.ablations import TREATMENTS
from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.cube import OVERALL, ScoreCube
from segscore.analysis.statistics.merge_runs import setting_text
from segscore.base.version import __version__
from segscore.base.wording import counted, listed, structure_title
from segscore.metrics.metric import NUMBER, Metric
from segscore.protocol.reading import SIDES, Reading, SourceSettings
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import protocol_differences
from segscore.report.numbers import in_sentence
from segscore.report.tables import notes
from segscore.report.tables.detection import matching_sentence
from segscore.report.tables.paper import PaperTable, main_metrics, paper_tables
from segscore.runs.scores import UNSCORED, is_whole
from segscore.surfaces.wording import described

_NAMES_LISTED = 8
_Wins = dict[str, dict[str, list[str]]]  # the structures won, by winner and by the metric's title
_SMALL_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_SPELT_OUT = {  # by title
    "Dice": "the Dice similarity coefficient",
    "IoU": "the intersection over union (IoU)",
    "VOE": "the volumetric overlap error (VOE)",
    "MCC": "the Matthews correlation coefficient (MCC)",
    "RVD": "the relative volume difference (RVD)",
    "RAVD": "the relative absolute volume difference (RAVD)",
    "HD": "the Hausdorff distance (HD)",
    "HD95": "the 95th-percentile Hausdorff distance (HD95)",
    "ASSD": "the average symmetric surface distance (ASSD)",
    "MASD": "the mean average surface distance (MASD)",
    "NSD": "the normalised surface Dice (NSD)",
    "clDice": "the centreline Dice (clDice)",
    "APL": "the added path length (APL)",
}


def methods_paragraph(
    comparison: Comparison, tables: Sequence[PaperTable] | None = None, other_sets: Sequence[ScoreCube] = ()
) -> str:
    """It describes what these tables show, and nothing else. By default they are the tables of scores."""
    cube, protocol = comparison.cube, comparison.run.protocol
    tables = paper_tables(comparison) if tables is None else tables
    metrics = list(dict.fromkeys(metric for table in tables for metric in table.metrics))
    names = [metric.name for metric in metrics]
    preparation = [*_preparation(protocol), *_treatments(cube)] or ["The masks were not preprocessed."]
    sentences = [_what_was_compared(cube, other_sets), *preparation]
    if metrics:
        sentences.append(f"For each {cube.scores.scan_word} and structure, we measured {_metric_names(metrics)}.")
    if any(map(_is_of_surfaces, metrics)):
        sentences += _distances(cube, names)
    sentences += [_tolerances(comparison, names), *_detail_settings(protocol, names), _imported(cube)]
    sentences += [
        notes.failure_note(cube, metrics, other_sets),
        notes.no_reference_note(cube, *other_sets),
        notes.aggregation_note(cube, metrics),
    ]
    sentences += [sentence for table in tables for sentence in table.analysis]
    return " ".join(filter(None, dict.fromkeys(sentences)))


def _several(noun: str, names: Sequence[str]) -> str:
    """Such as "two methods (a and b)"."""
    count = len(names)
    text = counted(count, noun)
    if count < len(_SMALL_NUMBERS):
        text = text.replace(str(count), _SMALL_NUMBERS[count])
    return f"{text} ({listed(names)})" if 0 < count <= _NAMES_LISTED else text


def _cases_text(cube: ScoreCube) -> str:
    cases = counted(len(cube.cases), "case")
    case_count = len(set(map(cube.run.case_of, cube.cases)))
    if case_count < len(cube.cases):
        cases = f"{counted(len(cube.cases), 'frame')} of {counted(case_count, 'case')}"
    if cube.patient_count < case_count:
        cases += f" from {counted(cube.patient_count, 'patient')}"
    return cases


def _what_was_compared(cube: ScoreCube, other_sets: Sequence[ScoreCube]) -> str:
    cases = _cases_text(cube)
    if other_sets:
        cases = _several("test set", [cases, *map(_cases_text, other_sets)])
    reference = "the reference segmentations"
    if cube.run.of_raters:
        reference = f"the raters' {notes.CONSENSUS_NAMES[cube.settings.consensus]}"
    structures = _several("structure", [structure_title(name).replace("_", " ") for name in cube.scored_structures])
    seeds = Counter(cube.method_of.values())
    methods = [f"{name} with {count} seeds" if count > 1 else name for name, count in seeds.items()]
    return (
        f"We evaluated {_several('method', methods)} against {reference} of {structures} in {cases}, "
        f"using segscore {cube.run.versions.get('segscore', __version__)}."
    )


def _metric_names(metrics: Sequence[Metric]) -> str:
    """Neighbours that have one source cite it once."""
    phrases = []
    for metric, following in zip(metrics, [*metrics[1:], None], strict=True):
        phrase = _SPELT_OUT.get(metric.title, in_sentence(metric.title))
        if metric.citation and not (following and following.citation == metric.citation):
            phrase += f" {metric.citation.in_text}"
        phrases.append(phrase)
    return listed(phrases)


def _treatments(cube: ScoreCube) -> list[str]:
    """What was done to the predictions of some methods only."""
    settings: dict[str, dict[str, None]] = {}
    for row in cube.run.details[TREATMENTS].rows if TREATMENTS in cube.run.details else ():
        phrase = notes.setting_phrase(str(row["setting"]), row["value"])
        settings.setdefault(cube.method_of[str(row["method"])], {})[phrase] = None
    methods: dict[str, list[str]] = {}
    for method, phrases in settings.items():
        methods.setdefault(listed(list(phrases)), []).append(method)
    return [f"The predictions of {listed(own)} were scored with {how}." for how, own in methods.items()]


def _imported(cube: ScoreCube) -> str:
    if not cube.imported:
        return ""
    return (
        f"The per-case scores of {listed(cube.imported)} were computed elsewhere, under a convention that is unknown, "
        "and any that were missing counted as failures."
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
    return sentences


def _values(reading: Reading) -> list[str]:
    """How stored values became structures."""
    sentences = []
    settings: dict[str, Reading | SourceSettings] = {"": reading, **reading.sources}
    for name, own in settings.items():
        whose = name and f" of {'the ' if name in SIDES else ''}{name}"
        if own.activation:
            how = "passed through a sigmoid" if own.activation == "sigmoid" else "reduced to their argmax"
            sentences.append(f"Output channels{whose} were {how}.")
        if own.threshold == 0 and "sigmoid" in (own.activation, reading.activation):
            sentences.append(f"Logits{whose} were thresholded at 0, which is a probability of 0.5.")
        elif own.threshold not in (None, "none"):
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
        sentences.append(f"Scoring of {listed(limited)} was limited to the range of slices that both masks share.")
    if steps.min_component_ml:
        sentences.append(f"Components below {steps.min_component_ml:g} ml were removed from {cleaned}.")
    if steps.keep_largest:
        sentences.append(f"Only the largest component of each structure was kept in {cleaned}.")
    if steps.erode_mm:
        sentences.append(f"Structures were eroded by {steps.erode_mm:g} mm in {cleaned}.")
    return sentences


def _is_of_surfaces(metric: Metric) -> bool:
    is_distance = metric.unit == "length" and "diameter" not in metric.name
    return is_distance or metric.name.startswith(("nsd", "boundary_f1"))


def _distances(cube: ScoreCube, names: list[str]) -> list[str]:
    convention, unit = cube.run.protocol.convention, cube.scores.length_unit
    units = {"mm": "millimetres", "px": "pixels"}.get(unit, unit)
    surface, *clauses = described(convention, cube.scores.ndim).split("; ")
    [percentiles] = [clause for clause in clauses if clause.startswith("percentiles")]
    clauses.remove(percentiles)
    sentences = [f"Distances are in {units}, between surfaces defined as {surface}."]
    if any(re.search(f"hd{NUMBER}", name) for name in names):
        sentences.append(f"For the Hausdorff distance, we took {percentiles}.")
    if clauses or convention.name != Protocol().convention.name:
        sentences.append(f"This follows the {convention.name} convention{': ' if clauses else ''}{'; '.join(clauses)}.")
    if "assd" in names:
        sentences.append("ASSD pools the distances of both directions.")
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
        sentences.append(matching_sentence(lesions))
    if uses("branches"):
        sentences.append(
            f"A branch of at least {tubes.min_branch_mm:g} mm counted as found if {tubes.min_found_share:.0%} of its "
            "centreline lay in the prediction."
        )
    if uses("vessel_", "reference_vessel_", "prediction_vessel_"):
        sentences.append("Diameters were measured across the centreline of the reference, without its branches.")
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
    shown = [comparison.run.results.metric(name) for name in metrics] or main_metrics(comparison)
    pairs = _wins_by_pair(comparison, shown)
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
    if too_few := notes.too_few_note(comparison, shown):
        sentences.append(too_few)
    return sentences


def _wins_by_pair(comparison: Comparison, metrics: Sequence[Metric]) -> dict[tuple[str, str], _Wins]:
    titles = {metric.name: metric.title for metric in metrics}
    pairs: dict[tuple[str, str], _Wins] = {}
    for row in comparison.tests_of(metrics).rows:
        if is_whole(row):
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
