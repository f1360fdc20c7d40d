"""The sentences that footnotes and the methods paragraph share, each made from the settings that were used."""

from collections.abc import Collection, Sequence

import numpy as np

from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.cube import OVERALL, ScoreCube, is_tally, takes_penalty
from segscore.analysis.statistics.estimates import fewest_for_interval
from segscore.analysis.statistics.merge_runs import setting_text
from segscore.analysis.statistics.paired_tests import TOO_FEW
from segscore.analysis.statistics.summary import penalty_text
from segscore.base.wording import counted, listed
from segscore.measures.regions import WHOLE
from segscore.metrics import citations
from segscore.metrics.citations import Citation
from segscore.metrics.metric import Metric
from segscore.report.numbers import Style, in_sentence
from segscore.runs.scores import FAILED, NO_REFERENCE_REASONS, Scores, is_whole

CONSENSUS_NAMES = {"majority": "majority vote", "staple": "STAPLE consensus"}
RATERS_NOTE = "Each rater is scored against the consensus of the others, and a model against that of all."
_EMPTY_IN_TESTS = "Where only one of two methods predicted an absent structure, the other counted as perfect in tests."
IMPORTED_MARK = "†"
TESTS = {"wilcoxon": "Wilcoxon signed-rank tests", "t": "paired t-tests"}
_CORRECTIONS = {"holm": "Holm", "bonferroni": "Bonferroni", "benjamini-hochberg": "Benjamini–Hochberg"}
_INTERVALS = {
    "bca-t": "BCa bootstrap intervals{}, widened to include Student's t interval and kept within the range of the data",
    "bca": "BCa bootstrap intervals{}",
    "percentile": "percentile bootstrap intervals{}",
    "bootstrap-t": "bootstrap-t intervals{}, widened to include Student's t interval",
    "t": "Student's t intervals",
}
_SOURCES: dict[str, Citation] = {
    "wilcoxon": citations.WILCOXON,
    "holm": citations.HOLM,
    "benjamini-hochberg": citations.BENJAMINI,
    "bca-t": citations.EFRON,
    "bca": citations.EFRON,
}
# By setting: what it does, to follow "with".
_SETTINGS = {
    "convention.name": "the {} convention",
    "preprocessing.isotropic_mm": "masks resampled to {} mm isotropic voxels",
    "preprocessing.min_component_ml": "components below {} ml removed",
    "preprocessing.keep_largest": "only the largest component of each structure kept",
    "preprocessing.erode_mm": "structures eroded by {} mm",
    "reading.threshold": "a threshold of {}",
    "reading.resample": "predictions resampled to the reference's grid",
}


def setting_phrase(setting: str, value: object) -> str:
    if setting in _SETTINGS and value:
        return _SETTINGS[setting].format(f"{value:g}" if isinstance(value, float) else value)
    return f"{setting} = {setting_text(value)}"


def _source(choice: str, cited: bool) -> str:
    return f" {_SOURCES[choice].in_text}" if cited and choice in _SOURCES else ""


def confidence_text(cube: ScoreCube) -> str:
    return f"{cube.settings.confidence * 100:g}%"


def sample_word(cube: ScoreCube) -> str:
    return "patient" if cube.repeated else "case"


def samples_text(cube: ScoreCube) -> str:
    return f"{cube.settings.resamples:,} bootstrap samples of {sample_word(cube)}s"


def form_text(cube: ScoreCube, kind: str) -> str:
    spread = {"mean": "± SD", "median": "[IQR]"}.get(kind, f"[{confidence_text(cube)} CI]")
    return f"{kind.removesuffix('-ci')} {spread}"


def forms_note(cube: ScoreCube, metrics: Sequence[Metric], style: Style) -> str:
    """Which statistic each metric is shown as."""
    titles: dict[str, list[str]] = {}
    for metric in metrics:
        titles.setdefault(style.kind(metric), []).append(metric.title)
    return " ".join(f"{listed(own)}: {form_text(cube, kind)}." for kind, own in titles.items())


def differences_note(metrics: Sequence[Metric], style: Style) -> str:
    titles: dict[str, list[str]] = {}
    for metric in metrics:
        titles.setdefault(style.centre(metric), []).append(in_sentence(metric.title))
    kinds = listed([f"the {centre} for {listed(own)}" for centre, own in titles.items()])
    return f"The paired difference shown is {kinds}. Intervals are not corrected for multiple testing."


def score_sentences(
    comparison: Comparison, metrics: Sequence[Metric], style: Style, *, tested: bool = True
) -> list[str]:
    """What the methods paragraph must say of a table of these scores."""
    sentences = []
    if style.statistic.endswith("-ci"):
        sentences += interval_notes(comparison.cube, [style.statistic.removesuffix("-ci")], cited=True)
    if tested and comparison.is_contest(metrics):
        sentences.append(test_note(comparison, cited=True))
        sentences.append(_empty_in_tests(comparison.cube))
        if too_few_note(comparison, metrics):  # with no count, since it is said once for all tables
            samples = f"{sample_word(comparison.cube)}s"
            sentences.append(f"Some tests had too few {samples} to reach significance, whatever the scores.")
    return list(filter(None, sentences))


def _empty_in_tests(cube: ScoreCube) -> str:
    return _EMPTY_IN_TESTS if (cube.is_any("absent").any(0) & cube.is_any(*FAILED).any(0)).any() else ""


def tally_note(scores: Scores) -> str:
    note = "Counts and volumes include the scans in which both masks are empty."
    if "error" in scores.names("status"):
        if "lesions_found" in scores.metric_names:
            note += " A missing prediction finds no lesion, and is left out of its method's other counts and volumes."
        else:
            note += " A missing prediction is left out of its method's counts and volumes."
    return note


def aggregation_note(cube: ScoreCube, metrics: Sequence[Metric]) -> str:
    sentences = [RATERS_NOTE] if cube.run.of_raters else []
    if cube.has_seeds:
        sentences.append("The scores of a method's seeds were averaged within each case before testing.")
        if (cube.seeds_apart().is_any("absent").any(0) & cube.is_any(*FAILED).any(0)).any():
            sentences.append("A mean is the mean of the seeds' own means.")
    if cube.repeated:
        sentences.append("Repeated scans were averaged within each patient, and patients are the unit of analysis.")
    if cube.averaged and any(metric.better for metric in metrics):
        sentences.append(
            f"The mean over structures weights the {len(cube.averaged)} structures equally. "
            "For its SD, median and tests, each case was first averaged over them."
        )
        unpaired = zip(cube.methods, cube.is_any("unpaired")[:, cube.averaged], strict=True)
        if methods := [method for method, by_structure in unpaired if by_structure.all(axis=1).any()]:
            sentences.append(f"For {listed(methods)} it is over fewer structures, and so is not comparable.")
    return " ".join(sentences)


def failure_note(cube: ScoreCube, metrics: Sequence[Metric], other_sets: Sequence[ScoreCube] = ()) -> str:
    policy, sentences = cube.run.protocol.empty, []
    if any(metric.better for metric in metrics):
        sentences.append("A missed or spurious structure, or a missing prediction, was a failure with the worst score.")
    if policy.failed == "exclude":
        sentences.append("Infinite scores were excluded from means and medians, which favours a method that fails.")
    elif any(map(takes_penalty, metrics)) and np.isfinite(cube.penalties()).all():
        penalty = ("" if policy.penalty else "the ") + penalty_text(cube, *other_sets)
        sentences.append(
            f"In means, distances were capped at {penalty}, which was also the distance of a failure; "
            "in each structure's medians and ranks, a failure's distance was infinite."
        )
        if cube.is_brought_in.any() and np.ptp(cube.penalties()):
            sentences.append("A failure where the reference was empty counted as the largest diagonal.")
    if not all(map(is_tally, metrics)):
        absent = "were left out" if policy.absent == "exclude" else "counted as perfect"
        sentences.append(f"Structures absent from both masks {absent}.")
    if any(map(is_tally, metrics)):
        sentences.append(tally_note(cube.scores))
    return " ".join(sentences)


def contour_count(cube: ScoreCube, *statuses: str) -> int:
    """The whole structures with one of these statuses, over all cases and methods."""
    is_whole_part = [part.region == WHOLE for part in cube.measured_parts]
    return int(cube.is_any(*statuses)[:, is_whole_part].sum())


def no_reference_note(*cubes: ScoreCube) -> str:
    """The contours that no method is scored on."""
    sentences = []
    for status, reason in NO_REFERENCE_REASONS.items():
        if count := sum(contour_count(cube, status) // len(cube.methods) for cube in cubes):
            sentences.append(f"{reason}, and so not scored: {counted(count, 'contour')}.")
    return " ".join(sentences)


def imported_note(cube: ScoreCube) -> str:
    return f"{IMPORTED_MARK} Imported scores, of unknown convention." if cube.imported else ""


def short_test_text(cube: ScoreCube) -> str:
    settings = cube.settings
    test = "Wilcoxon" if settings.test == "wilcoxon" else "paired t-test"
    correction = "uncorrected" if settings.correction == "none" else f"{_CORRECTIONS[settings.correction]}-corrected"
    return f"{test}, {correction} p < {settings.alpha:g}"


def correction_clause(cube: ScoreCube) -> str:
    correction = cube.settings.correction
    return ", uncorrected" if correction == "none" else f", with the {_CORRECTIONS[correction]} correction"


def test_note(comparison: Comparison, *, cited: bool = False) -> str:
    settings = comparison.cube.settings
    against = "Methods were compared"
    if comparison.baseline is not None:
        against = f"Each method was compared with {comparison.baseline}"
    test = TESTS[settings.test] + _source(settings.test, cited)
    note = f"{against} by two-sided {test} at α = {settings.alpha:g}"  # noqa: RUF001
    if settings.test == "wilcoxon":
        note += ", with zero differences discarded"
    if settings.correction == "none":
        return f"{note}, without correction for multiple testing."
    pairs = "pairs of methods" if comparison.baseline is None else f"comparisons with {comparison.baseline}"
    family = {
        "metric": f"over all structures and {pairs} within each metric",
        "structure": f"over the {pairs} within each structure and metric",
        "all": f"over all structures, metrics and {pairs}",
    }[settings.family]
    corrected = f"{_CORRECTIONS[settings.correction]}-corrected{_source(settings.correction, cited)}"
    apart = []
    if comparison.cube.averaged:
        apart.append("the mean over structures")
    if comparison.cube.scores.has_regions:
        apart.append("segments")
    if apart and settings.family == "metric":
        family += f", and separately for {listed(apart)}"
    return f"{note}. P-values were {corrected} {family}."


def test_footnote(comparison: Comparison, metrics: Sequence[Metric]) -> str:
    """With the number of tests that were corrected together."""
    sentences = [test_note(comparison)]
    whole = (row for row in comparison.tests_of(metrics).rows if row["structure"] != OVERALL and is_whole(row))
    sizes = {int(row["family_size"] or 0) for row in whole}
    if max(sizes, default=0) > 1 and comparison.cube.settings.correction != "none":
        span = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
        sentences.append(f"Each correction covers {span} tests.")
    return " ".join(filter(None, [*sentences, _empty_in_tests(comparison.cube), too_few_note(comparison, metrics)]))


def too_few_note(comparison: Comparison, metrics: Sequence[Metric]) -> str:
    rows = comparison.tests_of(metrics).rows
    if not (count := sum(row["note"] == TOO_FEW for row in rows)):
        return ""
    share = "any test" if count == len(rows) else f"{count:,} of the {counted(len(rows), 'test')}"
    return (
        f"There are too few {sample_word(comparison.cube)}s for {share} to reach significance, "
        "even if one method won every time."
    )


def interval_notes(cube: ScoreCube, centres: Collection[str], *, cited: bool = False) -> list[str]:
    """For the `mean`, the `median` or both, as far as there are enough cases for them."""
    settings, level, sentences = cube.settings, confidence_text(cube), []
    is_enough = cube.patient_count >= fewest_for_interval(settings.confidence)
    if "mean" in centres and (is_enough or settings.interval != "bca-t"):
        details = f"{_source(settings.interval, cited)} from {settings.resamples:,} resamples of {sample_word(cube)}s"
        sentences.append(
            f"The {level} confidence intervals of means are {_INTERVALS[settings.interval].format(details)}."
        )
    if "median" in centres and is_enough:
        sentences.append(f"Medians have {level} confidence intervals from order statistics.")
    return sentences


def rank_legend(cube: ScoreCube) -> str:
    return f"Rank [{confidence_text(cube)} interval], and the share of bootstrap samples that give the same rank."


def ranking_basis(cube: ScoreCube) -> str:
    return "the mean of their ranks in each case" if cube.settings.rank_by == "cases" else "their mean score"


def ranking_note(cube: ScoreCube) -> str:
    return f"Methods were ranked by {ranking_basis(cube)}, and again in {samples_text(cube)}."
