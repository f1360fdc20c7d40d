"""Whether one method beats another: from the runs and options of a call to their comparison."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Unpack, get_args

from segscore.analysis.statistics.case_table import read_case_table
from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.leaderboard import board_parts
from segscore.analysis.statistics.merge_runs import refuse_other_cases, relevant_differences
from segscore.analysis.statistics.select_scores import method_names
from segscore.api.build_protocol import given_changes
from segscore.api.compare_inputs import (
    Inputs,
    leaderboard_rules,
    margins_of,
    opened_inputs,
    ranking_challenge,
    shown_baseline,
)
from segscore.api.compare_options import CompareOptions, Layout, Statistic
from segscore.api.comparison_result import ComparisonResult
from segscore.api.declare import takes_options
from segscore.api.load_run import Runs, opened_runs
from segscore.api.vary import with_own_variants
from segscore.base.errors import InputError, unknown_choice
from segscore.base.files import PathLike
from segscore.base.lists import as_list
from segscore.base.option_words import option
from segscore.protocol.changes import Changes
from segscore.report.numbers import Style
from segscore.runs.result import Result

if TYPE_CHECKING:
    import pandas as pd

    Scored = Runs | Mapping[str, Result | PathLike | pd.DataFrame]

MAX_DIGITS = 8
# The only sections that can change once the cases are scored.
_SECTIONS = ("statistics", "empty")
_OF_RATERS = ("statistics.consensus", "statistics.tolerance_percentile")


@takes_options
def compare(runs: "Scored", *more: "Scored", **options: Unpack[CompareOptions]) -> ComparisonResult:
    """Test whether one method beats another, and make a paper's tables.

    Parameters
    ----------
    runs, *more : results, run folders, files of scores or data frames
        Runs of the same cases, whose protocols differ at most in what is done to the predictions. A CSV or xlsx file,
        nnU-Net's summary.json or a data frame adds its per-case scores. A mapping, or "NAME=PATH", names them.
    **options

    Returns
    -------
    ComparisonResult

    Examples
    --------
    On the run that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> ranks = segscore.compare("demo/run", metrics="hd").ranking().query("region == 'whole'")
    >>> ranks.sort_values("rank")["method"].iloc[0]
    'thinned'
    """
    style, layout = _style(options), options.get("layout") or "long"
    if layout not in get_args(Layout):
        raise unknown_choice("layout", layout, get_args(Layout))
    changes = given_changes(options, CompareOptions)
    _refuse_scoring_settings(changes)
    inputs = opened_inputs([runs, *more], changes, options)
    by, baseline = as_list(options.get("by")), shown_baseline(inputs, options.get("baseline"))
    table = read_case_table(options.get("case_table"), inputs.shown, for_subgroups=bool(by))
    comparison = Comparison(inputs.shown, inputs.metrics, baseline=baseline, cases=table, by=by)
    _ = comparison.subgroups  # an unknown covariate is refused now
    others = {}
    if robustness := options.get("robustness"):
        for label, run in with_own_variants(opened_runs(robustness, changes), inputs.scored, changes).items():
            _refuse_unrelated(label, run, inputs)
            others[label] = Comparison(inputs.choice.of(run), inputs.metrics, baseline=baseline, cases=table)
    result = ComparisonResult(
        comparison,
        scored=inputs.scored,
        others=others,
        test_sets=_test_sets(comparison, inputs, changes, options),
        rules=leaderboard_rules(comparison, inputs.choice, options),
        challenge=ranking_challenge(comparison, inputs, options),
        margins=margins_of(comparison, options),
        style=style,
        layout=layout,
    )
    if output := options.get("output"):
        result.save(output, overwrite=bool(options.get("overwrite")))
    return result


def _style(options: CompareOptions) -> Style:
    statistic, digits = options.get("statistic") or "auto", options.get("digits")
    if statistic not in get_args(Statistic):
        raise unknown_choice("statistic", statistic, get_args(Statistic))
    if digits is not None and digits not in range(MAX_DIGITS + 1):
        raise InputError(f"A table cannot have {digits} decimals. Give `--digits=` a number from 0 to {MAX_DIGITS}.")
    return Style(statistic, bool(options.get("percent")), None if digits is None else int(digits))


def _test_sets(main: Comparison, inputs: Inputs, changes: Changes, options: CompareOptions) -> dict[str, Comparison]:
    if not (given := options.get("test_sets")):
        return {}
    test_sets = {inputs.name: main}
    for label, run in opened_runs(given, changes).items():
        if label in test_sets:
            raise InputError(f"Two test sets are called {label}. Name each one, as LABEL=FOLDER.")
        _refuse_other_measures(label, run, inputs)
        shown = inputs.choice.of(run)
        # Each patient's scans must be known in every test set, or its intervals would be too narrow.
        table = read_case_table(options.get("case_table"), shown) if main.cases and main.cases.patients else None
        test_sets[label] = Comparison(shown, inputs.metrics, baseline=main.baseline, cases=table)
        _refuse_other_structures(label, test_sets[label], main)
    return test_sets


def _refuse_scoring_settings(changes: Changes) -> None:
    for setting in changes:
        if setting in _OF_RATERS:
            raise InputError(f"{setting} changes how raters are scored. Give it to `segscore raters`.")
        if setting.partition(".")[0] not in _SECTIONS:
            raise InputError(
                f"{setting} cannot change after scoring: only [statistics] and [empty] can. "
                "Evaluate again with it, and pass that run with `--robustness=`."
            )


def _refuse_unrelated(label: str, run: Result, inputs: Inputs) -> None:
    refuse_other_cases("the main run", inputs.scored, label, run, same_files=False)
    if label == "main":
        raise InputError("A robustness run needs a label other than main: `--robustness LABEL=RUN`.")
    _refuse_other_methods(f"The robustness run {label}", run, inputs)


def _refuse_other_methods(title: str, run: Result, inputs: Inputs) -> None:
    methods = inputs.choice.methods or method_names(inputs.scored)
    if method_names(run).keys().isdisjoint(methods):
        raise InputError(f"{title} must repeat a method of the main run under the same name: {', '.join(methods)}.")
    if inputs.choice.structures and set(inputs.choice.structures).isdisjoint(run.results.names("structure")):
        raise InputError(f"{title} has none of the chosen structures. Name them alike, with `--labels=`.")


def _refuse_other_measures(label: str, run: Result, inputs: Inputs) -> None:
    """Another test set may store and number its labels otherwise."""
    _refuse_other_methods(f"The test set {label}", run, inputs)
    differing = relevant_differences(inputs.scored.protocol, run.protocol)
    if settings := [setting for setting in differing if not setting.startswith(("labels", "reading."))]:
        raise InputError(
            f"The test sets {inputs.name} and {label} differ in {', '.join(settings)}, which would look like a drop in "
            f"the scores. Evaluate {label} again with {option('protocol', inputs.scored.folder or inputs.name)}."
        )


def _refuse_other_structures(label: str, comparison: Comparison, main: Comparison) -> None:
    ours, theirs = ({own.cube.parts[place].structure for place in board_parts(own.cube)} for own in (main, comparison))
    if ours != theirs:
        raise InputError(
            f"The references of the test set {label} hold other structures than the first: only one has "
            f"{', '.join(sorted(ours ^ theirs))}. Choose those that they share with `--structures=`."
        )
