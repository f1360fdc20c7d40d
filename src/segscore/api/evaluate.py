"""Scoring one pair, a batch or a cohort."""

from concurrent.futures import Executor
from pathlib import Path
from typing import Unpack

from segscore.api.add_to_run import saved_manifest, study_with_additions
from segscore.api.declare import takes_options
from segscore.api.options import CohortOptions, EvaluateOptions, Settings
from segscore.api.study import cohort_study, pair_study
from segscore.api.vary import score_varied, varied_protocols
from segscore.base.errors import InputError
from segscore.base.files import PathLike
from segscore.base.threads import Progress
from segscore.cases.name_methods import Methods
from segscore.runs.assemble import assemble
from segscore.runs.journal import Journal
from segscore.runs.key_file import key_findings
from segscore.runs.official_files import files_to_claim
from segscore.runs.result import Result
from segscore.runs.run_cases import Workers
from segscore.runs.run_outputs import REPORT, new_run, output_folder
from segscore.runs.score_batch import score_batch
from segscore.runs.score_case import Scoring
from segscore.runs.scores import REFUSED
from segscore.runs.variant_folders import claim_variants, save_with_variants, saved_variants_of


@takes_options
def evaluate(
    reference: object,
    prediction: object,
    *,
    batched: bool = False,
    hotspots: bool = False,
    signed_distances: bool = False,
    vary: Settings = None,
    **options: Unpack[EvaluateOptions],
) -> Result:
    """Score every structure of one prediction, or of a batch, against the reference.

    Parameters
    ----------
    reference, prediction : path, array, tensor or image
        A file or one case's folder, a NumPy array, a PyTorch tensor, or a nibabel or SimpleITK image.
    batched : bool
        Whether the first axis, or a list, holds the cases.
    hotspots : bool
        Whether `details["hotspots"]` should say where the worst errors are.
    signed_distances : bool
        Whether `details["signed_distances"]` should say how far each side of a structure is off.
    vary : mapping or list of str, optional
        Other settings under which to score as well, such as {"tolerance": [1, 3]}. They give `variants`.
    **options

    Returns
    -------
    Result
        One row per case and structure, and all that was noticed about the input.

    Raises
    ------
    InputError
        If the input cannot be scored. The message gives the cause and the remedy.

    Examples
    --------
    >>> import numpy as np, segscore
    >>> reference = np.zeros((20, 64, 64), np.uint8)
    >>> reference[5:15, 20:40, 20:40] = 1
    >>> prediction = np.roll(reference, 2, axis=2)
    >>> result = segscore.evaluate(reference, prediction, spacing=(3, 0.8, 0.8), labels={"liver": 1})
    >>> result.to_frame()[["structure", "status", "dice", "hd95"]]
      structure status  dice  hd95
    0     liver     ok   0.9   1.6
    """
    study = pair_study(reference, prediction, options, batched=batched)
    scoring = Scoring.of(study.protocol, strict=True, with_hotspots=hotspots, with_signed_distances=signed_distances)
    variants = varied_protocols(study, vary)
    if batched and not variants:
        scored = score_batch(study.manifest.cases, (reference, prediction), scoring, study.jobs)
        result = assemble(study.manifest, [frame for frames in scored for frame in frames], scoring)
    else:
        result = score_varied(study.manifest, scoring, variants, Workers(study.jobs))
    if result.findings and set(result.results.names("status")) <= set(REFUSED):
        reason = next(finding.text for finding in result.findings if finding.severity == "error")
        raise InputError(f"No structure could be scored. {reason} For folders of cases, call segscore.evaluate_cohort.")
    return result


@takes_options
def evaluate_cohort(
    reference: PathLike | None = None,
    predictions: Methods = (),
    *,
    hotspots: bool = False,
    signed_distances: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CohortOptions],
) -> Result:
    """Score the folders or files of one or more methods against their references.

    A file that cannot be scored gives `error` rows and a finding. With `output`, each finished case is saved at
    once, and the same call resumes an interrupted run.

    Parameters
    ----------
    reference : path
        A file, a folder with one file or subfolder per case, or a pattern. Left out with `manifest`.
    predictions : path, list of paths, or mapping from names to paths
        One file, folder or pattern per method. "NAME=PATH" also names a method.
    hotspots : bool
        Whether `details["hotspots"]` should say where the worst errors are. A run folder always has them.
    signed_distances : bool
        Whether to measure how far each side of a structure is off, for systematic error. A run folder always has that.
    executor : concurrent.futures.Executor, optional
        Where the cases are scored, such as on a cluster.
    progress : callable, optional
        Called with the number of finished cases and the number of all.
    **options

    Returns
    -------
    Result
        One row per method, case and structure, and all that was noticed about the input.

    Examples
    --------
    On the folders that `segscore.demo("demo")` writes:

    >>> import segscore
    >>> methods = {"unet": "demo/island", "resunet": "demo/thinned"}
    >>> result = segscore.evaluate_cohort("demo/reference", methods, metrics=["dice", "hd95"])
    >>> len(result.to_frame())
    24
    """
    output = options.get("output")
    if not options.get("add"):
        study = cohort_study(reference, predictions, options)
        sources, variants = study.manifest.sources, varied_protocols(study, options.get("vary"))
    elif output is None:
        raise InputError("`--add` needs the run to add to. Give its folder to `--output=`.")
    else:
        earlier = saved_manifest(Path(output))
        study, sources = study_with_additions(earlier, reference, predictions, options), earlier.sources
        variants = saved_variants_of(study.protocol, Path(output)) | varied_protocols(study, options.get("vary"))
    cases = study.manifest.cases
    if not cases[0].predictions:
        raise InputError("There is no prediction to score. Give at least one file or folder right after the reference.")
    is_one_pair = len(cases) == len(cases[0].predictions) == 1
    scoring = Scoring.of(
        study.protocol,
        strict=is_one_pair,
        with_hotspots=hotspots or output is not None,
        with_signed_distances=signed_distances or output is not None,
    )
    workers = Workers(study.jobs, progress, executor, may_fork=not scoring.user_metrics)
    if output is None:
        return score_varied(study.manifest, scoring, variants, workers)

    folder, overwrite = output_folder(output), bool(options.get("overwrite"))
    reports = [] if options.get("report") is False else [REPORT]
    further_files = [*reports, *files_to_claim(study.protocol, cases[0].predictions)]
    with new_run(folder, sources, scoring, further_files, overwrite=overwrite) as outputs:
        claim_variants(outputs, scoring, variants)
        journal = Journal(folder, scoring.under(study.protocol, *variants.values()))
        result = save_with_variants(score_varied(study.manifest, scoring, variants, workers, journal), outputs)
        if overwrite:
            journal.forget_other_protocols()
        report_findings = []
        if reports:
            from segscore.api.report import report_after_scoring

            report_findings = report_after_scoring(result, outputs, study.jobs, scans=bool(options.get("scans")))
    return result.with_findings(report_findings + outputs.findings + key_findings(folder))
