"""A challenge's leaderboard, from its official scores, and how well it survives resampling the patients.

Methods are ranked on the mean over structures of each of the benchmark's main scores, which the table names, and
ordered by the mean of those ranks. Each rank has its interval and its stability, from resampling the patients. A
method's seeds are averaged.

For `kits23` this is the organisers' ranking, with ties broken by the tumour's Dice. For `hecktor2022` it is by their
final score. The other codes do not rank, so the order is segscore's, and the table says so. With `--metrics`,
`--structures`, `--weights`, `--tie-break` or imported scores, `compare` gives its usual leaderboard instead, with a
warning.
"""

from collections.abc import Mapping

import numpy as np

from segscore.analysis.statistics.cube import ScoreCube, cells_of
from segscore.analysis.statistics.estimates import group_means, mean_of, resampled_means
from segscore.analysis.statistics.ranking import RANK_COLUMNS, rank_stability, ranks_of, share_columns
from segscore.base.sheet import Sheet
from segscore.base.types import Floats, Ints, Row
from segscore.cases.frames import scan_title
from segscore.challenges.challenge import Challenge
from segscore.challenges.cohort import OfficialScores
from segscore.protocol.statistics import StatisticsSettings
from segscore.runs.official_cells import OFFICIAL
from segscore.runs.scores import numbered


def official_board(cube: ScoreCube, challenge: Challenge, patients: Mapping[str, str] | None) -> Sheet:
    """One row per method, the first one first. `score` is the mean of its ranks. Its seeds are averaged."""
    ranking, run = challenge.ranking, cube.run
    assert ranking is not None
    columns = ("method", "score", "tie_break", *ranking.metrics, *RANK_COLUMNS, *share_columns(len(cube.methods)))
    if len(cube.methods) < 2:
        return Sheet(columns, [])
    rows = run.details[OFFICIAL].rows
    places = {name: place for place, name in enumerate(cube.method_of)}
    official = OfficialScores(challenge, sorted(rows, key=lambda row: places[str(row["method"])]))
    scans = [scan_title(case, frame) for case, frame in official.cases]
    known, patient_codes = numbered([patients[scan] if patients else run.patient_of(scan) for scan in scans])

    # Along the last axis: all cases, and then each bootstrap sample.
    summary = official.over_cases(lambda values: _means(values, patient_codes, cube.settings))
    means = {name: cube.over_seeds(mean_of(summary[name], axis=1)) for name in ranking.metrics}
    scores = np.mean([_ranks(means[name], better) for name, better in ranking.metrics.items()], axis=0)
    order, deciding = ranks_of(scores).astype(float), np.full(scores.shape, np.nan)
    if ranking.tie_break:
        structure, name = ranking.tie_break
        deciding = cube.over_seeds(summary[name][:, official.structures.index(structure)])
        order += _ranks(deciding, ranking.metrics[name]) / (len(cube.methods) + 1)
    numbers = {name: values[:, :1] for name, values in {"score": scores, "tie_break": deciding, **means}.items()}
    numbers |= rank_stability(order[:, :1], order[:, None, 1:], np.array([len(known)]), cube.settings.confidence)
    board: list[Row] = [{"method": name} | cells for name, cells in zip(cube.methods, cells_of(numbers), strict=True)]
    return Sheet(columns, sorted(board, key=lambda row: int(row["rank"] or 0)))


@np.errstate(invalid="ignore", divide="ignore")
def _means(values: Floats, patient_codes: Ints, settings: StatisticsSettings) -> Floats:
    """A patient is drawn with all their cases, each of which counts once."""
    is_defined, case_counts = ~np.isnan(values), np.bincount(patient_codes)
    sums, counts = (
        group_means(own, patient_codes) * case_counts for own in (np.where(is_defined, values, 0), is_defined * 1.0)
    )
    resampled = resampled_means(sums, settings) / resampled_means(counts, settings)
    return np.concatenate([mean_of(values)[..., None], resampled], axis=-1)


def _ranks(values: Floats, better: str) -> Ints:
    """A method that has no value comes last."""
    losses = -values if better == "higher" else values
    return ranks_of(np.where(np.isnan(losses), np.inf, losses))
