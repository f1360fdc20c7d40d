"""The whole job on a generated cohort."""

from typing import Literal

from segscore.api.evaluate import evaluate_cohort
from segscore.base.errors import unknown_choice
from segscore.base.files import PathLike
from segscore.base.outputs import Outputs
from segscore.base.threads import Progress
from segscore.runs.record import sheet_files
from segscore.runs.result import Result
from segscore.runs.run_outputs import REPORT, RUN_FILES, output_folder, run_outputs
from segscore.synthetic.write_cohort import FAULTS, write_cohort


def demo(
    output: PathLike = "segscore-demo",
    *,
    task: Literal["vessel", "radiotherapy"] = "vessel",
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Write a synthetic cohort with faulty methods, and score it.

    Parameters
    ----------
    output : path
        The folder for the masks. The run goes into `run` within it.
    task : str
        `vessel` gives aortas and three methods. `radiotherapy` gives a clinic's DICOM export with two vendors.
    overwrite : bool
        Whether to replace files that were edited, or that segscore did not write.
    progress : callable, optional
        Called with the number of finished cases and the number of all.

    Returns
    -------
    Result

    Examples
    --------
    >>> import segscore
    >>> segscore.demo("demo").folder.name
    'run'
    """
    folder = output_folder(output)
    run_outputs(folder / "run", overwrite=overwrite).claim([*RUN_FILES, *sheet_files(folder / "run"), REPORT])
    if task == "radiotherapy":
        return _radiotherapy_demo(Outputs(folder, overwrite), progress)
    if task != "vessel":
        raise unknown_choice("task for the demo", task, ["vessel", "radiotherapy"])
    write_cohort(Outputs(folder, overwrite))
    return evaluate_cohort(
        folder / "reference",
        {method: folder / method for method in FAULTS},
        output=folder / "run",
        overwrite=overwrite,
        settings={"regions.segments": "aorta"},
        task="vessel",
        metrics=["default"],
        labels=["aorta=1"],
        progress=progress,
    )


def _radiotherapy_demo(outputs: Outputs, progress: Progress | None) -> Result:
    from segscore.synthetic.write_export import CLINICAL_LABEL, EXPORT, write_export

    write_export(outputs)
    export = outputs.folder / EXPORT
    return evaluate_cohort(
        f"{export}[StructureSetLabel={CLINICAL_LABEL}]",
        {vendor: f"{export}[Manufacturer={vendor}*]" for vendor in ("VendorA", "VendorB")},
        output=outputs.folder / "run",
        overwrite=outputs.overwrite,
        task="radiotherapy",
        names="tg263",
        progress=progress,
    )
