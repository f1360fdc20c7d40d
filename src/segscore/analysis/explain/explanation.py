"""Putting an explanation together: the rows, why they differ, and which of them give a value."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import convert

from segscore.analysis.explain.changes import Change
from segscore.analysis.explain.find_value import LIBRARY_OPTIONS, Attempt, Search, run_attempts
from segscore.analysis.explain.reasons import reasons
from segscore.analysis.explain.trials import ALL_STRUCTURES, Trials
from segscore.analysis.explain.typed_value import TypedValue
from segscore.analysis.explain.verdict import verdict
from segscore.base.threads import Progress, map_in_threads
from segscore.base.types import Row
from segscore.masks.mask import Mask
from segscore.measures.pair import Match, Pair, Scene
from segscore.metrics import overlap
from segscore.metrics.metric import Metric
from segscore.metrics.registry import find_metric
from segscore.protocol.convention import PRESETS, Convention, with_preset
from segscore.protocol.schema import Protocol
from segscore.protocol.tasks import VOLUMES

SHOWN_METRICS = ("dice", "hd", "hd95", "assd", "masd", "nsd")


class Explained(NamedTuple):
    columns: tuple[str, ...]
    rows: list[Row]
    reasons: dict[str, list[str]]  # by structure
    verdict: list[str]


def explain_scene(
    scene: Scene,
    protocol: Protocol,
    *,
    shows_own_metrics: bool,
    sought: Metric | None,
    typed: TypedValue | None,
    unselected: Sequence[Match],
    jobs: int,
    progress: Progress | None,
) -> Explained:
    """`typed` is a value of the `sought` metric. `unselected` has all structures, if the scene has only some."""
    pairs = [Pair.of(match, scene, protocol) for match in scene.matches]
    names = [name for name in protocol.metrics if name not in VOLUMES] if shows_own_metrics else list(SHOWN_METRICS)
    conventions = [*PRESETS.values(), protocol.convention]
    if typed:
        conventions += [convert(with_preset(name), Convention) for name in LIBRARY_OPTIONS]
    counts_voxels = typed is not None and sought in overlap.METRICS
    if counts_voxels:  # no convention changes such a metric
        names, conventions = ["dice"], [protocol.convention]
    if sought:
        names.append(sought.name)
    metrics = [find_metric(name) for name in dict.fromkeys(names)]
    trials = Trials(list(dict.fromkeys(conventions)), metrics, sought)

    said: list[str] = []
    if sought and typed:
        found = Search(trials, typed, jobs, progress).rows(pairs, _merged(pairs, unselected))
        rows = [row | {"matches": typed.matches(row)} for row in found]
        said, concerned = verdict(rows, trials, sought, typed, scene.grid.ndim)
        pairs = [] if counts_voxels else [pair for pair in pairs if pair.match.name in concerned]
    else:
        attempts = [Attempt(Change("", "", pair), Trials.scored, trials) for pair in pairs]
        rows = [row | {"matches": False} for result in run_attempts(attempts, jobs, progress) for row in result]
    why = dict(zip([pair.match.name for pair in pairs], map_in_threads(reasons, pairs, jobs), strict=True))
    columns = ("structure", "convention", "mistake", "detail", *(metric.name for metric in metrics), "matches")
    return Explained(columns, rows, why, said)


def _merged(pairs: Sequence[Pair], unselected: Sequence[Match]) -> list[Change]:
    """The chosen labels as one mask, and all labels as one, which is what a cast to bool leaves."""
    first, chosen = pairs[0], [pair.match for pair in pairs]
    groups: dict[str, Sequence[Match]] = {"all labels as one": chosen}
    if first.protocol.labels:
        groups = {"the chosen labels as one": chosen, "all labels as one": unselected}
    name = first.match.name if len(pairs) == 1 else ALL_STRUCTURES
    merged = {}
    for detail, matches in groups.items():
        if len(matches) > 1:
            reference = Mask.union(match.reference for match in matches)
            prediction = Mask.union(match.prediction for match in matches)
            pair = Pair.of(Match(name, first.match.label, reference, prediction), first.scene, first.protocol)
            merged[reference.count, prediction.count] = Change("labels merged", detail, pair)
    return list(merged.values())
