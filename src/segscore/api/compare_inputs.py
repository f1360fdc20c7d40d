"""What `compare` is given, as one run, and its options in terms of that run."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

from segscore.analysis.statistics.ablations import under_one_protocol
from segscore.analysis.statistics.comparison import Comparison
from segscore.analysis.statistics.import_scores import with_imported
from segscore.analysis.statistics.leaderboard import Rules
from segscore.analysis.statistics.merge_runs import merged
from segscore.analysis.statistics.select_scores import (
    chosen_names,
    meant_by,
    method_names,
    renamed,
    structure_names,
    with_methods,
    with_structures,
)
from segscore.analysis.statistics.user_tables import WORKBOOKS
from segscore.api.compare_options import CompareOptions
from segscore.api.load_run import opened_runs
from segscore.base.errors import InputError, unknown_choice
from segscore.base.lists import as_list
from segscore.base.names import plain_name
from segscore.cases.name_methods import name_methods
from segscore.challenges.challenge import Challenge
from segscore.challenges.registry import find_challenge
from segscore.metrics.metric import Metric
from segscore.protocol.changes import Changes
from segscore.protocol.tasks import METRIC_GROUPS, metric_words
from segscore.report.numbers import is_ratio
from segscore.report.tables.paper import main_metrics
from segscore.runs.result import Result

_SCORE_FILES = (".csv", ".tsv", ".txt", ".json", *WORKBOOKS)


@dataclass(frozen=True)
class Choice:
    """The methods and structures that are shown, under their old names, and their new names."""

    methods: Sequence[str]
    structures: Sequence[str]
    new_methods: Mapping[str, str]
    new_structures: Mapping[str, str]

    def of(self, run: Result) -> Result:
        """Another run may lack some of them."""
        run = with_methods(with_structures(run, self.structures), self.methods)
        return renamed(run, self.new_methods, self.new_structures)


@dataclass(frozen=True)
class Inputs:
    name: str  # of the first run
    scored: Result  # the runs as one, before anything is imported, left out or renamed
    shown: Result
    choice: Choice
    metrics: list[str]  # those that were asked for


def opened_inputs(given: Sequence[Any], changes: Changes, options: CompareOptions) -> Inputs:
    runs, score_sources = _sorted_out(given, changes)
    scored = merged(under_one_protocol(runs))
    metrics = _chosen_metrics(options.get("metrics"), scored)
    new_names = _assignments(options.get("rename"), "rename", "unet=U-Net")
    spellings = structure_names(scored)
    new_structures = _new_names(new_names, spellings)
    structures = _chosen("structure", options.get("structures"), spellings, new_structures)
    whole = with_imported(with_structures(scored, structures), score_sources, metrics)
    new_methods = _new_names(new_names, method_names(whole))
    for old in new_names:
        if not (meant_by(old, spellings) or meant_by(old, method_names(whole))):
            raise unknown_choice("method or structure", old, [*method_names(whole), *scored.results.names("structure")])
    methods = _chosen("method", options.get("methods"), method_names(whole), new_methods)
    choice = Choice(methods, structures, new_methods, new_structures)
    return Inputs(next(iter(runs)), scored, choice.of(whole), choice, metrics)


def _sorted_out(given: Sequence[Any], changes: Changes) -> tuple[dict[str, Result], dict[str, Any]]:
    """The runs and the sources of scores, each by name."""
    items = [item for entry in given for item in (entry if isinstance(entry, list | tuple) else [entry])]
    named = {str(name): source for item in items if isinstance(item, Mapping) for name, source in item.items()}
    unnamed = [item for item in items if not isinstance(item, Mapping)]
    sources: dict[str, Any] = {}
    sources |= name_methods([item for item in unnamed if _is_score_file(item)])
    if any(map(_is_frame, unnamed)):
        raise InputError('A data frame needs the name of its method. Give it as {"name": frame}.')
    sources |= {name: source for name, source in named.items() if _is_frame(source) or _is_score_file(source)}
    unnamed_runs = [item for item in unnamed if not _is_score_file(item)]
    named_runs = {name: source for name, source in named.items() if name not in sources}
    if not (unnamed_runs and named_runs):
        return opened_runs(unnamed_runs or named_runs, changes), sources
    first, second = opened_runs(unnamed_runs, changes), opened_runs(named_runs, changes)
    if shared := first.keys() & second.keys():
        raise InputError(f"Two runs are called {min(shared)}. Give each its own name.")
    return first | second, sources


def _is_frame(source: object) -> bool:
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def _is_score_file(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    paths = Path(source), Path(os.fspath(source).partition("=")[2] or source)
    return paths[0].suffix.lower() in _SCORE_FILES and not any(path.is_dir() for path in paths)


def _chosen_metrics(given: str | Iterable[str] | None, run: Result) -> list[str]:
    """A group stands for those of its metrics that the run has."""
    chosen = []
    for word in metric_words(as_list(given)):
        chosen += [name for name in METRIC_GROUPS.get(word, ()) if name in run.protocol.metrics] or [word]
    return [run.results.metric(name).name for name in chosen]


def _assignments(given: Mapping[Any, Any] | Iterable[str] | None, option: str, example: str) -> dict[str, str]:
    pairs = given.items() if isinstance(given, Mapping) else (str(text).partition("=")[::2] for text in as_list(given))
    values = {plain_name(str(name).strip()): plain_name(str(value).strip()) for name, value in pairs}
    for name, value in values.items():
        if not (name and value):
            raise InputError(f"Cannot understand {name or value!r}. Write it like `--{option} {example}`.")
    return values


def _new_names(given: Mapping[str, str], spellings: Mapping[str, str]) -> dict[str, str]:
    return {old: new for word, new in given.items() if (old := meant_by(word, spellings))}


def _chosen(kind: str, given: object, spellings: Mapping[str, str], new_names: Mapping[str, str]) -> list[str]:
    """The old names of what is given by an old or a new one."""
    known = {new: old for old, new in new_names.items()} | dict(spellings)
    words = [str(word) for word in as_list(given)]
    single = [part.strip() for word in words for part in ([word] if word in known else word.split(",")) if part]
    return chosen_names(kind, single, known)


def shown_baseline(inputs: Inputs, baseline: str | None) -> str | None:
    if baseline is None or baseline in method_names(inputs.shown):
        return baseline
    return inputs.choice.new_methods.get(baseline, baseline)


def _numbers(given: Mapping[str, float] | Iterable[str] | None, option: str, example: str) -> dict[str, float]:
    numbers = {}
    for name, text in _assignments(given, option, example).items():
        try:
            numbers[name] = float(text)
        except ValueError:
            numbers[name] = -1
        if not 0 <= numbers[name] < inf:
            raise InputError(f"{name}={text} needs a number of at least 0. Write it like `--{option} {example}`.")
    return numbers


def _ranked_metric(name: str, among: Sequence[Metric], comparison: Comparison) -> Metric:
    metric = comparison.run.results.metric(name)
    if metric not in among:
        raise InputError(
            f"{metric.name} is not among the metrics that can serve here: {', '.join(own.name for own in among)}. "
            "Choose one of them, or change `--metrics=`."
        )
    return metric


def margins_of(comparison: Comparison, options: CompareOptions) -> dict[Metric, float]:
    margins = {}
    for name, margin in _numbers(options.get("margins"), "margins", "dice=0.02").items():
        metric = _ranked_metric(name, comparison.ranked, comparison)
        if is_ratio(metric) and metric.failure != inf and margin >= 1:
            raise InputError(
                f"Every method would meet a margin of {margin:g} in {metric.title}. "
                f"Give it as a fraction of 1: `--margins {metric.name}={margin / 100:g}`."
            )
        margins[metric] = margin
    if margins and comparison.baseline is None:
        raise InputError("Non-inferiority needs a method to compare the others with. Name it with `--baseline=`.")
    return margins


def ranking_challenge(comparison: Comparison, inputs: Inputs, options: CompareOptions) -> Challenge | None:
    """The run's challenge, if its official scores cover what is compared. Other rules take its ranking's place."""
    name = comparison.run.protocol.challenge
    if name is None or options.get("metrics") or inputs.choice.structures or comparison.cube.imported:
        return None
    challenge = find_challenge(name)
    if options.get("weights") or options.get("tie_break"):
        return replace(challenge, ranking=None)
    return challenge


def leaderboard_rules(comparison: Comparison, choice: Choice, options: CompareOptions) -> Rules:
    """It covers those of the main table's metrics that every method has."""
    complete = [metric for metric in comparison.ranked if not comparison.cube.lacks(metric).any()]
    metrics = [metric for metric in main_metrics(comparison) if metric in complete]
    rules = Rules(metrics, next(iter(metrics), None))
    if tie_break := options.get("tie_break"):
        rules = replace(rules, tie_break=_ranked_metric(tie_break, complete, comparison))
    structures = {**choice.new_structures, **structure_names(comparison.run)}
    weights = {
        meant_by(name, structures) or _weighted_metric(name, metrics, comparison): weight
        for name, weight in _numbers(options.get("weights"), "weights", "dice=2").items()
    }
    return replace(rules, weights=weights)


def _weighted_metric(name: str, metrics: Sequence[Metric], comparison: Comparison) -> str:
    known = [*(metric.name for metric in metrics), *comparison.run.results.names("structure")]
    for metric in comparison.ranked:
        if metric.name == name.lower() and comparison.cube.lacks(metric).any():
            raise InputError(
                f"The leaderboard leaves out {metric.name}, which imported scores lack. Remove its weight."
            )
    with suppress(InputError):
        return _ranked_metric(name, metrics, comparison).name
    raise unknown_choice("metric or structure of the leaderboard", name, known)
