"""What QA could not check, so that a pass is never taken for more than it is."""

from collections.abc import Sequence

from segscore.analysis.qa.baseline import Baseline
from segscore.analysis.qa.contours import Contour, has_metrics, how_to_add
from segscore.analysis.qa.verdicts import Judgement
from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.option_words import option
from segscore.base.wording import counted, listed, structure_title
from segscore.cases.pseudonyms import is_pseudonym
from segscore.protocol.qa_limits import QaSettings
from segscore.protocol.scope import is_among
from segscore.runs.key_file import KEY_FOLDER
from segscore.runs.result import Result
from segscore.runs.scores import key_of

FEWEST_BASELINE_CONTOURS = 10
BAD_REFERENCE = "qa-bad-reference"
_NAMES_LISTED = 12
_OF_ALL_LIMITS = ("spacing-lost", "no-dose")  # findings of a case that bear on every limit of their kind
_PIECES = "reference_components", "prediction_components"
_HOTSPOTS_REMEDY = "The output folder of `segscore evaluate` has them."


def unapplied_rules(run: Result, contours: Sequence[Contour], settings: QaSettings) -> list[Finding]:
    """Raises InputError if it is the gate itself that cannot be applied."""
    _check_gate(run, contours, settings)
    _check_bounds(run, settings)
    # Such as a prediction that paired with no reference, and so has no row.
    findings = [finding for finding in run.findings if finding.severity != "note" and finding.case not in run.facts]
    findings += [finding for finding in run.findings if finding.code in _OF_ALL_LIMITS and finding.case in run.facts]
    findings += _skipped_rules(run, contours, settings)
    findings += _about_names(run, contours, settings)
    return findings


def _check_bounds(run: Result, settings: QaSettings) -> None:
    names = {run.results.metric(name).name for name in settings.bounded_metrics}
    if missing := sorted(names - set(run.results.columns)):
        raise InputError(
            f"Limits are set on {listed(missing)}, which this run lacks. Evaluate again with "
            f"{option('metrics', *missing)} beside its task or metrics, and with a dose for dose figures."
        )


def _check_gate(run: Result, contours: Sequence[Contour], settings: QaSettings) -> None:
    if settings.gate != "category" and any(contour.ndim == 2 for contour in contours):
        raise InputError(f"The {settings.gate} gate needs volumes, and this run has 2D images. Use `--gate category`.")
    if settings.gate == "three-step" and "hotspots" not in run.details:
        raise InputError(f"The three-step gate needs hot spots, and this run has none saved. {_HOTSPOTS_REMEDY}")


def _skipped_rules(run: Result, contours: Sequence[Contour], settings: QaSettings) -> list[Finding]:
    findings = []
    if not has_metrics(run, *_PIECES):
        findings.append(Finding("qa-rule-skipped", "note", f"Fragmentation was not checked. {how_to_add(*_PIECES)}"))
    if "hotspots" not in run.details:
        message = f"Errors were not located, for lack of hot spots. {_HOTSPOTS_REMEDY}"
        findings.append(Finding("qa-rule-skipped", "note", message))
    if settings.gate == "three-step" and (cut := sum(contour.hotspots_cut_short for contour in contours)):
        message = (
            f"The run saved only the worst {counted(run.protocol.hotspots.per_row, 'error')} of each contour, and "
            f"{counted(cut, 'contour')} may have more. "
            "To list them all, evaluate again with `--set hotspots.per_row=100`."
        )
        findings.append(Finding("qa-hotspots-cut-short", "warning", message))
    if run.protocol.clinical.constraints and "constraints" not in run.details:
        findings.append(
            Finding("qa-rule-skipped", "warning", "Constraints were not checked. Evaluate again with `--dose=`.")
        )
    return findings


def _about_names(run: Result, contours: Sequence[Contour], settings: QaSettings) -> list[Finding]:
    findings = []
    if any(map(is_pseudonym, run.facts)):
        message = (
            f"Cases go by pseudonyms. The key is in {KEY_FOLDER}, beside the run folder, and must not be passed on."
        )
        findings.append(Finding("qa-pseudonyms", "note", message))
    structures = {contour.structure for contour in contours}
    named = dict.fromkeys([*settings.structures, *run.protocol.clinical.structure_names])
    if unused := [name for name in named if not any(is_among(*structure, [name]) for structure in structures)]:
        names = listed(unused, _NAMES_LISTED)
        message = f"Limits are set for {names}, but no contour has that name or label. Check the spelling."
        findings.append(Finding("qa-unused-limits", "warning", message))
    if unpaired := [str(row["structure"]) for row in run.results.rows if row["status"] == "unpaired"]:
        names = listed(list(dict.fromkeys(unpaired)), _NAMES_LISTED)
        message = (
            f"Not checked, as only the reference or only the prediction has the name: {names}. "
            "Pair names with `--aliases=`."
        )
        findings.append(Finding("qa-unpaired", "note", message))
    if unusable := [key_of(row) for row in run.results.rows if row["status"] == "bad-reference"]:
        titles = dict.fromkeys(f"{structure_title(name)} of {case}" for _, case, name in unusable)
        message = (
            f"Not checked and not counted, as the reference is unreadable: {listed(list(titles), _NAMES_LISTED)}. "
            "Repair it, and evaluate again."
        )
        findings.append(Finding(BAD_REFERENCE, "warning", message))
    return findings


def baseline_findings(baseline: Baseline, contours: Sequence[Contour], source: str) -> list[Finding]:
    """Raises InputError if the baseline says nothing about this run."""
    structures = dict.fromkeys(contour.structure for contour in contours)
    unknown = [name for name, label in structures if not baseline.of(name, label)]
    if len(unknown) == len(structures):
        raise InputError(
            f"The baseline {source} knows {listed([*baseline.structures], _NAMES_LISTED)}, "
            f"and this run has {listed(unknown, _NAMES_LISTED)}. Evaluate both with the same `--labels=`."
        )
    message = f"Drift was not checked for {listed(unknown, _NAMES_LISTED)}, which the baseline lacks."
    return [Finding("qa-not-in-baseline", "warning", message)] if unknown else []


def fitting_findings(baseline: Baseline, judged: Sequence[Judgement]) -> list[Finding]:
    """Why a baseline that was just fitted may not be one to rely on."""
    findings = []
    if thin := [name for name, usual in baseline.structures.items() if usual.contours < FEWEST_BASELINE_CONTOURS]:
        message = (
            f"The baseline has fewer than {FEWEST_BASELINE_CONTOURS} contours of {listed(thin, _NAMES_LISTED)}, "
            "so its P90 and k are rough. Save it from more cases when you have them."
        )
        findings.append(Finding("qa-thin-baseline", "warning", message))
    if doubtful := sum(judgement.contour.scored and judgement.verdict == "review" for judgement in judged):
        message = (
            f"The baseline includes contours that need review ({doubtful} of {len(judged)}), so its limits are wider."
        )
        findings.append(Finding("qa-wide-baseline", "warning", message))
    return findings
