"""Finding what gives a number that a user has seen."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from segscore.analysis.explanation.changes import Change, changes_of, small_components_removed, spacing_ignored
from segscore.analysis.explanation.trials import Trials, joined
from segscore.base.threads import map_in_threads
from segscore.base.types import Row
from segscore.details.pair import Pair
from segscore.study.execution import Progress

ALL_STRUCTURES = "all"
Task = Callable[[], list[Row]]


def single_mistakes(trials: Trials, pairs: Sequence[Pair], merged: Sequence[Change]) -> Iterator[Task]:
    """Each structure as it is, and with one mistake."""
    for pair in pairs:
        plain = Change("", "", pair)
        yield partial(trials.misread, plain)
        yield partial(trials.slice_averages, plain)
        yield from (partial(trials.scored, change) for change in changes_of(pair))
    yield from (partial(trials.scored, change) for change in merged)


def double_mistakes(trials: Trials, pairs: Sequence[Pair], merged: Sequence[Change]) -> Iterator[Task]:
    """The commonest mistake, no spacing, together with another."""
    for pair in pairs:
        if first := spacing_ignored(pair):
            yield partial(
                lambda first: [row for row in trials.misread(first) if row["mistake"] != first.mistake], first
            )
            yield partial(trials.slice_averages, first)
            for second in small_components_removed(first.pair):
                yield partial(trials.scored, second._replace(mistake=joined(first.mistake, second.mistake)))
    for second in merged:
        if first := spacing_ignored(second.pair):
            yield partial(trials.scored, Change(joined(first.mistake, second.mistake), second.detail, first.pair))


def averaged_over_structures(trials: Trials, rows: Sequence[Row]) -> list[Row]:
    """Papers often give one mean for all structures, with or without the spacing."""
    groups: dict[tuple[str, object], list[Row]] = {}
    for row in rows:
        if row["mistake"] in ("", "spacing ignored"):
            groups.setdefault((str(row["mistake"]), row["convention"]), []).append(row)
    return [
        group[0]
        | {"structure": ALL_STRUCTURES, "mistake": joined(mistake, "averaged over structures")}
        | trials.means(group)
        for (mistake, _), group in groups.items()
        if len(group) > 1
    ]


def run_tasks(tasks: Sequence[Task], jobs: int, progress: Progress | None) -> list[Row]:
    finished = []

    def run(task: Task) -> list[Row]:
        rows = task()
        finished.append(task)
        if progress:
            progress(len(finished), len(tasks))
        return rows

    return [row for rows in map_in_threads(run, tasks, jobs) for row in rows]
