"""A run of raters.

`raters` takes up to 100 raters. The first one's files are the cases, and everyone is aligned and matched with them. If
another rater's file is missing or unreadable, the case goes on with the rest, and the exit status is 1. A model's
missing file is a failure. Dose metrics, `--instances` and preprocessing of one mask only are refused. `-o` writes:

- `rater_pairs.csv`: each pair of raters, and each model with each rater. `rater_a` is the reference of one-sided
  metrics.
- `results.csv`, `summary.csv`: each rater against the consensus of the others, and each model against that of all.
  `compare` and `report` read the folder as a run.
- `rater_range.csv`: the raters' range, and each model's place in it.
- `rater_tolerances.csv`, `tolerances.toml`: a tolerance per structure. Pass the TOML file to `--protocol`, or copy its
  `[tolerances]`.
- `consensus/CASE/STRUCTURE.nii.gz`: the consensus of all raters. It is PNG or `.npy` if their files have no position.
  `evaluate` takes `consensus` as a reference, unless the cases have pseudonyms.
"""

from dataclasses import replace
from functools import partial

from segscore.analysis.raters.ranges import pairs_sheet, range_sheet, tolerance_sheet, without_missing_raters
from segscore.analysis.raters.scoring import Panel, RatedCase, rate_case
from segscore.cases.manifest import Manifest
from segscore.runs.assemble import assemble
from segscore.runs.result import Result
from segscore.runs.run_cases import Workers
from segscore.runs.score_case import Scoring


def run_panel(
    panel: Panel, manifest: Manifest, scoring: Scoring, workers: Workers
) -> tuple[Result, dict[str, RatedCase]]:
    """Everyone's scores against the consensus, with the tables of pairs as details; and what each case gave."""
    rated = workers.each_case(partial(rate_case, panel, scoring), manifest.cases, scoring.protocol)
    cases = {case.notes.name: case for case in rated}
    run = assemble(manifest, [case.by_consensus for case in rated], scoring)
    pairs = assemble(manifest, [case.by_pair for case in rated], scoring)
    pairs = without_missing_raters(panel, pairs, cases)
    details = {
        "rater_pairs": pairs_sheet(panel, pairs),
        "rater_range": range_sheet(panel, pairs),
        "rater_tolerances": tolerance_sheet(run, cases),
    }
    return replace(run, details={**run.details, **details}), cases
