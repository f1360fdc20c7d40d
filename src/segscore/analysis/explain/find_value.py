"""Finding what gives a number that a user has seen.

- `spacing ignored`: voxels of 1 mm.
- `spacing axes reversed`: the spacing as x, y, z on an array that is z, y, x.
- `labels merged`: all labels as one mask, and the labels of `--labels` as one.
- `arguments swapped`: the prediction as the reference. This changes only directed and signed metrics.
- `one direction only`: each direction alone.
- `a benchmark's own rule`: what the Synapse scripts give in voxels, for an empty mask and as their mean over organs;
  and the penalties of BraTS.
- `averaged slice by slice`: the mean of 2D scores over axial slices: those where both masks, the reference or either
  has voxels, or all. Without an orientation, along each axis.
- `small components removed`: from the prediction or both masks: all but the largest, and each size limit that changes
  them. With more than 8 such limits, 10, 20, 50, 64, 100, 200, 500 and 1,000 voxels.
- `resampled to 1 mm`: nearest neighbour, with the voxels placed as by segscore, SimpleITK, SciPy, scikit-image and
  PyTorch.
- `another metric`: MASD for ASSD, HD for HD95, IoU for Dice, RVD for RAVD, and the reverse; boundary F1 for NSD.
- `averaged over structures`: the mean over the structures.

If nothing matches, `spacing ignored` is combined with one direction, another metric, slices, keeping the largest
component, and merged labels. Only then are slices, components and resampling tried on meshes, and only where another
surface came near the value. MedPy's and seg-metrics' other neighbourhoods are tried with every mistake but those three.

With `--format csv`, each row has `structure`, `convention`, `mistake` (empty for none), `detail`, the metrics and
`matches`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import hypot
from typing import NamedTuple

from segscore.analysis.explain.challenge_rules import challenge_rows
from segscore.analysis.explain.changes import (
    Change,
    plain_mistakes,
    small_components_removed,
    spacing_ignored,
)
from segscore.analysis.explain.trials import ALL_STRUCTURES, Trials, joined
from segscore.analysis.explain.typed_value import TypedValue
from segscore.base.threads import Progress, map_in_threads
from segscore.base.types import Row
from segscore.measures.pair import Pair
from segscore.protocol.convention import MESHES

# What libraries compute when their options are changed. Mistakes with many variants are not tried under these.
LIBRARY_OPTIONS = ("medpy(neighbours=18)", "medpy(neighbours=26)", "seg-metrics(neighbours=6 target_neighbours=26)")
# How far a mesh's share, such as NSD, may be from the nearest on other surfaces. For a length it is a voxel.
MESH_SHARE_MARGIN = 0.2


class Attempt(NamedTuple):
    change: Change
    score: Callable[[Trials, Change], list[Row]]
    trials: Trials


@dataclass
class Search:
    """Mistakes with many variants are tried on meshes, which are slow, only if they might explain what nothing has."""

    trials: Trials
    typed: TypedValue
    jobs: int
    progress: Progress | None

    def __post_init__(self) -> None:
        conventions = self.trials.conventions
        quick = [c for c in conventions if c.surface not in MESHES and c.name not in LIBRARY_OPTIONS]
        self._quick = replace(self.trials, conventions=quick or conventions)
        self._meshes = replace(self.trials, conventions=[c for c in conventions if c.surface in MESHES and quick])

    def rows(self, pairs: Sequence[Pair], merged: Sequence[Change]) -> list[Row]:
        attempts = list(self._single(pairs, merged))
        results = run_attempts(attempts, self.jobs, self.progress)
        rows = [row for result in results for row in result]
        rows += self._averaged_over_structures(rows)
        rows += challenge_rows(pairs, self.trials)
        if not any(map(self.typed.matches, rows)):
            further = [*self._on_meshes(attempts, results), *self._double(pairs, merged)]
            # The misreadings of a pair without its spacing start with rows that are here already.
            results = run_attempts(further, self.jobs, self.progress)
            rows += [row for result in results for row in result if row["mistake"] != "spacing ignored"]
        return rows

    def _single(self, pairs: Sequence[Pair], merged: Sequence[Change]) -> Iterator[Attempt]:
        for pair in pairs:
            yield Attempt(Change("", "", pair), Trials.misread, self.trials)
            yield from (Attempt(change, Trials.scored, self.trials) for change in plain_mistakes(pair))
            yield Attempt(Change("", "", pair), Trials.slice_averages, self._quick)
            yield from (Attempt(change, Trials.scored, self._quick) for change in small_components_removed(pair))
            yield Attempt(Change("", "", pair), Trials.resampled, self._quick)
        yield from (Attempt(change, Trials.scored, self.trials) for change in merged)

    def _on_meshes(self, attempts: Sequence[Attempt], results: Sequence[list[Row]]) -> Iterator[Attempt]:
        is_length = self.trials.sought is not None and self.trials.sought.unit == "length"
        for attempt, rows in zip(attempts, results, strict=True):
            margin = hypot(*attempt.change.pair.grid.spacing) if is_length else MESH_SHARE_MARGIN
            if attempt.trials is self._quick and any(self.typed.miss(row) <= margin for row in rows):
                yield attempt._replace(trials=self._meshes)

    def _double(self, pairs: Sequence[Pair], merged: Sequence[Change]) -> Iterator[Attempt]:
        """The commonest mistake, no spacing, together with another."""
        for first in filter(None, map(spacing_ignored, pairs)):
            yield Attempt(first, Trials.misread, self._quick)
            yield Attempt(first, Trials.slice_averages, self._quick)
        for second in (
            *merged,
            *(change for pair in pairs for change in small_components_removed(pair, by_size=False)),
        ):
            if ignored := spacing_ignored(second.pair):
                both = Change(joined(ignored.mistake, second.mistake), second.detail, ignored.pair)
                yield Attempt(both, Trials.scored, self._quick)

    def _averaged_over_structures(self, rows: Sequence[Row]) -> list[Row]:
        """Papers often give one mean for all structures, with or without the spacing."""
        groups: dict[tuple[str, object], list[Row]] = {}
        for row in rows:
            if row["mistake"] in ("", "spacing ignored"):
                groups.setdefault((str(row["mistake"]), row["convention"]), []).append(row)
        return [
            group[0]
            | {"structure": ALL_STRUCTURES, "mistake": joined(mistake, "averaged over structures")}
            | self.trials.means(group)
            for (mistake, _), group in groups.items()
            if len(group) > 1
        ]


def run_attempts(attempts: Sequence[Attempt], jobs: int, progress: Progress | None) -> list[list[Row]]:
    finished = []

    def run(attempt: Attempt) -> list[Row]:
        rows = attempt.score(attempt.trials, attempt.change)
        finished.append(attempt)
        if progress:
            progress(len(finished), len(attempts))
        return rows

    return map_in_threads(run, attempts, jobs)
