"""How much a method's mean changes from seed to seed, and from fold to fold.

Every statistic treats the seeds of a method as one method. A case has the mean of the seeds' scores and the worst of
their statuses, so `n` still counts cases. One seed's miss makes the case's distance infinite in medians and rank tests.

`mean` is the mean of the seeds' means. That differs from the mean of the cases only where a structure is absent for one
seed and spurious for another. Such a case has the spurious seeds' score in the SD and the median, and in tests an
absent seed counts as perfect.

`compare --show spread` gives the SD, the least and the most of the single seeds' means (`seed_sd`, `seed_least`,
`seed_most`), and the same for folds. Tests pool the cases of all folds.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segscore.analysis.statistics.cube import ScoreCube, cells_of
from segscore.analysis.statistics.estimates import count_of, sd_of
from segscore.analysis.statistics.summary import means_of
from segscore.base.sheet import Sheet
from segscore.base.types import Floats, Row
from segscore.cases.manifest import FOLD
from segscore.metrics.metric import Metric

COLUMNS = (
    *("metric", "method", "mean"),
    *("seeds", "seed_sd", "seed_least", "seed_most", "folds", "fold_sd", "fold_least", "fold_most"),
)


def spread_sheet(cube: ScoreCube, metrics: Sequence[Metric]) -> Sheet:
    """One row per structure, metric and method that has several seeds or folds."""
    columns, seeds, folds = (*cube.part_columns, *COLUMNS), cube.seeds_apart(), _folds(cube)
    fold_names = [name for name in np.unique(folds) if name]
    if not cube.has_seeds and len(fold_names) < 2:
        return Sheet(columns, [])
    by_part: dict[object, list[Row]] = {part: [] for part in cube.parts}
    for metric in metrics:
        values = seeds.values(metric).penalised
        of_seeds = means_of(cube, values)
        of_folds = np.full((*values.shape[:2], max(1, len(fold_names))), np.nan)
        for place, fold in enumerate(fold_names):
            of_folds[..., place] = means_of(cube, np.where((folds == fold)[:, None], values, np.nan))
        numbers = {"mean": cube.over_seeds(of_seeds)}
        numbers |= _spread("seed", np.where(cube.seeds_by_method[:, None], of_seeds.T, np.nan))
        numbers |= _spread("fold", cube.over_seeds(of_folds))
        # A failure that belongs to no known fold would leave every fold's mean too good.
        is_unknown = ((folds == "")[:, None] & seeds.is_any("error", overall=True)).any(-1)
        for name in ("fold_sd", "fold_least", "fold_most"):
            numbers[name] = np.where(cube.over_seeds(is_unknown.astype(float)) > 0, np.nan, numbers[name])
        for (method, part), cells in zip(product(cube.methods, cube.parts), cells_of(numbers), strict=True):
            if max(int(cells["seeds"] or 0), int(cells["folds"] or 0)) > 1:
                by_part[part].append(cube.part_cells(part) | {"metric": metric.name, "method": method} | cells)
    return Sheet(columns, [row for rows in by_part.values() for row in rows])


def _spread(kind: str, means: Floats) -> dict[str, NDArray[Any]]:
    return {
        f"{kind}s": count_of(means),
        f"{kind}_sd": sd_of(means),
        f"{kind}_least": np.fmin.reduce(means, -1),
        f"{kind}_most": np.fmax.reduce(means, -1),
    }


def _folds(cube: ScoreCube) -> NDArray[Any]:
    """(method of the run's rows, case): the name of the fold, or an empty one."""
    scores, folds = cube.scores, np.full((len(cube.method_of), len(cube.cases)), "", object)
    if FOLD not in scores.columns:
        return folds
    folds[scores.codes("method"), scores.codes("case")] = np.array(scores.names(FOLD), object)[scores.codes(FOLD)]
    # A file that is missing has no fold of its own, and its failure must still count in one.
    of_case = np.array([cube.run.facts[case].covariates.get(FOLD, "") for case in cube.cases], object)
    return np.where((folds == "") & (folds != "").any(1, keepdims=True), of_case, folds)
