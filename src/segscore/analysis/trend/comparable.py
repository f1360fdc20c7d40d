"""Whether runs can be set side by side, and whether they hold the same cases or different ones.

Runs whose tolerance, convention, preprocessing, threshold or contour rules differ are refused. Other labels, names,
aliases or reading options, or another release of segscore, give a warning. So does a structure that the last run lacks,
or that fewer than five patients of the baseline have: it is charted, and not tested. A call takes up to 300 runs, for
which it needs about 20 seconds.

A case is the same in two runs if its name and its reference's checksum are, so each month may have its own `patient1`.
For arrays in memory, the reference's volumes take the place of the checksum. If runs share only some cases, each counts
where it comes first, with a warning. A run that is mostly repeats is refused.

If all runs have the same cases, they are versions. Each is held to the baseline and to the version before it. Runs of
one method each are followed as one method, whatever they call it.
"""

from collections.abc import Hashable, Mapping

from segscore.analysis.statistics.merge_runs import relevant_differences, setting_text
from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.option_words import option
from segscore.base.wording import counted, listed
from segscore.protocol.tasks import VOLUMES
from segscore.runs.result import Result

# These change no score that all runs have.
_HARMLESS = ("metrics", "statistics.", "empty.failed", "empty.penalty")
# These follow the files, or say what is scored. They change with time, and may or may not change a score.
_DOUBTFUL = ("labels", "reading.", "regions.", "clinical.", "scope.exclude")
_OF_VALUES = ("reading.threshold", "reading.ignore_label", "reading.contours.", "reading.activation")


def protocol_findings(runs: Mapping[str, Result]) -> list[Finding]:
    """Refuse runs whose scores mean different things, and warn of those whose scores may."""
    (first_label, first), *others = runs.items()
    doubtful: dict[str, str] = {}  # by setting, the first run in which it differs
    for label, run in others:
        lines = []
        for setting, (ours, theirs) in relevant_differences(first.protocol, run.protocol).items():
            if setting.startswith(_DOUBTFUL) and not setting.startswith(_OF_VALUES):
                doubtful.setdefault(".".join(setting.split(".")[:2]), label)
            elif not setting.startswith(_HARMLESS):
                lines.append(f"  {setting}: {setting_text(ours)} in {first_label}, {setting_text(theirs)} in {label}")
        if first.results.length_unit != run.results.length_unit and run.results.length_unit:
            lines.append(f"  unit: {first.results.length_unit} in {first_label}, {run.results.length_unit} in {label}")
        code = {metric.name: metric.fingerprint for metric in first.results.user_metrics if metric.fingerprint}
        for metric in run.results.user_metrics:
            if metric.fingerprint and code.get(metric.name, metric.fingerprint) != metric.fingerprint:
                lines.append(f"  {metric.name}: computed by different code")
        if lines:
            raise InputError(
                f"The runs {first_label} and {label} were scored differently, which would look like a change:\n"
                + "\n".join(lines)
                + f"\nEvaluate {label} again with {option('protocol', first.folder or first_label)}."
            )
        if len({own.versions.get("segscore") for own in (first, run)} - {None}) > 1:
            doubtful.setdefault("the release of segscore", label)
    if not doubtful:
        return []
    settings = listed([f"{setting} (first in {label})" for setting, label in doubtful.items()])
    message = f"Some runs differ from {first_label} in {settings}. A change that starts there may be due to that."
    return [Finding("settings-differ", "warning", message)]


def case_identities(runs: Mapping[str, Result]) -> dict[str, dict[Hashable, str]]:
    """By run, its cases under keys that are equal for the same case. Each month may have another `patient1`."""
    has_checksums = all(facts.checksums.get("reference") for run in runs.values() for facts in run.facts.values())
    identities: dict[str, dict[Hashable, str]] = {}
    for label, run in runs.items():
        contents: dict[str, set[object]] = {str(case): set() for case in run.results.names("case")}
        if has_checksums:
            contents = {case: set(run.facts[case].checksums["reference"]) for case in contents}
        else:
            for case, volume in zip(run.results.cells("case"), run.results.numbers(VOLUMES[0]).tolist(), strict=True):
                contents[str(case)].update([volume] if volume > 0 else [])
        identities[label] = {(case, frozenset(content)): case for case, content in contents.items()}
    return identities


def have_same_cases(identities: Mapping[str, Mapping[Hashable, str]]) -> bool:
    return len({frozenset(cases) for cases in identities.values()}) == 1


def new_cases(identities: Mapping[str, Mapping[Hashable, str]]) -> tuple[dict[str, list[str]], list[Finding]]:
    """By run, the cases that no earlier run holds. One that counted twice would pass for more evidence than it is."""
    seen: set[Hashable] = set()
    new, findings = {}, []
    for label, cases in identities.items():
        new[label] = [case for identity, case in cases.items() if identity not in seen]
        seen.update(cases)
        if not (repeated := len(cases) - len(new[label])):
            continue
        message = f"Of the {counted(len(cases), 'case')} of {label}, earlier runs hold {repeated:,}."
        if repeated > len(new[label]):
            raise InputError(
                f"{message} Give runs that all have the same cases, to compare versions, or runs of new patients. "
                "`segscore evaluate` chooses them with `--cases=`."
            )
        findings.append(
            Finding("cases-repeated", "warning", f"{message} Each case counts only in the first run that has it.")
        )
    return new, findings
