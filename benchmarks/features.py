"""Seconds for each feature, on a small and a large input, through the command and in a warm Python process.

python benchmarks/features.py [FEATURE ...]

A command is a whole process, which also prints its tables. The runs that some features start from are not timed.
"""

import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from harness import DATA, print_row, segscore_command, timed, timed_process

import segscore

PLUGIN = '''
import numpy as np
import segscore

@segscore.metric(better="lower", unit="mm")
def centroid_distance(pair):
    """The distance between the two centroids."""
    shift = np.argwhere(pair.prediction).mean(0) - np.argwhere(pair.reference).mean(0)
    return np.linalg.norm(shift * pair.spacing)
'''
SCRATCH = tempfile.TemporaryDirectory()
NEW = object()  # as an option's value: a path that no call has used, or a run would be resumed
NEEDS_REVIEW = 3  # the exit status of qa and trend when they find something


def new_path():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name)) / "out"


def cohort(name, *folders, case=""):
    return [DATA / name / folder / case for folder in folders]


def abdomen(*models, case=""):
    return cohort("abdomen-8-organs", "reference", *models, case=case)


@cache
def run_of(*models, cases=None):
    reference, *predictions = abdomen(*models)
    return segscore.evaluate_cohort(reference, predictions, cases=cases, output=new_path(), report=False).folder


@cache
def clinic():
    export = segscore.demo(new_path(), task="radiotherapy").folder.parent / "export"
    return [f"{export}[StructureSetLabel=Clinical]", f"{export}[Manufacturer=VendorA*]"]


@cache
def liver_meshes():
    folder = segscore.export(run_of("DiceCE"), structures="6", output=new_path())[-1].parent
    return f"{folder}/{{case}}/DiceCE/6-prediction.vtp"


MODELS, FEW = ("DiceCE", "DiceTopK10", "WCE"), ("case_055", "case_085", "case_088")
CT, KIDNEY, RATERS = "case_088.nii.gz", "case_00007.nii.gz", ("annotation1", "annotation2", "annotation3")
# Each gives a call's positional arguments.
INPUTS = {
    "nothing": list,
    "one CT, 8 organs": lambda: abdomen("DiceCE", case=CT),
    "18 CTs, 8 organs": lambda: abdomen("DiceCE"),
    "one liver CT": lambda: cohort("liver-tumours", "reference", "DiceCE", case="case_174.nii.gz"),
    "14 liver CTs": lambda: cohort("liver-tumours", "reference", "DiceCE"),
    "one aorta": lambda: cohort("aorta-dissection", "aorta.nii.gz", "organ_aorta_T264.nii.gz"),
    "28 retinas": lambda: cohort("chase-db1", "observer1", "observer2"),
    "one thin-slice CT, 8 organs": lambda: abdomen("DiceCE", case="case_007.nii.gz"),
    "one KiTS case, 3 raters": lambda: cohort("kits23-raters", *RATERS, case=KIDNEY),
    "10 KiTS cases, 3 raters": lambda: cohort("kits23-raters", *RATERS),
    "one patient's DICOM": lambda: [f"{selection}[PatientID=SYN1001]" for selection in clinic()],
    "8 patients' DICOM": clinic,
    "one liver mesh": lambda: [*abdomen(case=CT), Path(liver_meshes().format(case="case_088"))],
    "18 liver meshes": lambda: [*abdomen(), liver_meshes()],
    "3 CTs, 2 models": lambda: [run_of(*MODELS[:2], cases=FEW)],
    "18 CTs, 3 models": lambda: [run_of(*MODELS)],
    "one CT, one model": lambda: [run_of(MODELS[0], cases="case_088")],
    "18 CTs, one model": lambda: [run_of(MODELS[0])],
    "2 runs of 3 CTs": lambda: [run_of(model, cases=FEW) for model in MODELS[:2]],
    "3 runs of 18 CTs": lambda: [run_of(model) for model in MODELS],
}
ORGANS = "one CT, 8 organs", "18 CTs, 8 organs"
DICOM = "one patient's DICOM", "8 patients' DICOM"
RUNS = "3 CTs, 2 models", "18 CTs, 3 models"


class Job(NamedTuple):
    command: str
    inputs: tuple[str, ...]  # the small one, and any large one
    options: dict  # as Python names them


def jobs():
    plugin = new_path().with_suffix(".py")
    plugin.write_text(PLUGIN)
    return {
        "check": Job("check", ORGANS, {}),
        "evaluate": Job("evaluate", ORGANS, {}),
        "run-folder": Job("evaluate", ORGANS, {"output": NEW}),
        "surfel": Job("evaluate", ORGANS, {"convention": "surfel"}),
        "mesh": Job("evaluate", ORGANS, {"convention": "mesh"}),
        "smooth": Job("evaluate", ORGANS, {"convention": "smooth"}),
        "contour": Job("evaluate", DICOM, {"convention": "contour", "names": "tg263"}),
        "slices": Job("evaluate", ORGANS, {"metrics": "slices"}),
        "lesion": Job("evaluate", ("one liver CT", "14 liver CTs"), {"task": "lesion"}),
        "vessel": Job("evaluate", ("one aorta", "28 retinas"), {"task": "vessel"}),
        "radiotherapy-dose": Job("evaluate", DICOM, {"task": "radiotherapy", "names": "tg263"}),
        "challenge": Job("evaluate", ORGANS, {"challenge": "synapse"}),
        "vary": Job("evaluate", ORGANS, {"vary": "convention=voxel,surfel"}),
        "plugin": Job("evaluate", ORGANS, {"plugin": plugin}),
        "mesh-file": Job("evaluate", ("one liver mesh", "18 liver meshes"), {"labels": "liver=6:1"}),
        "explain": Job("explain", ("one aorta", "one thin-slice CT, 8 organs"), {}),
        "raters": Job("raters", ("one KiTS case, 3 raters", "10 KiTS cases, 3 raters"), {"consensus": "staple"}),
        "compare": Job("compare", RUNS, {"output": NEW}),
        "qa": Job("qa", RUNS, {"output": NEW}),
        "trend": Job("trend", ("2 runs of 3 CTs", "3 runs of 18 CTs"), {"output": NEW}),
        "report": Job("report", RUNS, {"output": NEW}),
        "figures": Job("report", RUNS, {"output": NEW, "figures": "png"}),
        "export": Job("export", ("one CT, one model", "18 CTs, one model"), {"output": NEW}),
        "demo": Job("demo", ("nothing",), {"output": NEW}),
        "selftest": Job("selftest", ("nothing",), {}),
    }


def evaluate(reference, prediction, **options):
    is_lone_pair = Path(reference).is_file() and "output" not in options
    (segscore.evaluate if is_lone_pair else segscore.evaluate_cohort)(reference, prediction, **options)


def report(run, output, figures=None):
    segscore.write_report(run, output=output)
    if figures:
        segscore.save_figures(run, output.parent / "figures", formats=[figures])


# Those that differ from the function that has the command's name.
FUNCTIONS = {"evaluate": evaluate, "report": report, "trend": lambda *runs, **options: segscore.trend(runs, **options)}


def options_of(job):
    suffix = ".html" if job.command == "report" else ""
    return {name: new_path().with_suffix(suffix) if value is NEW else value for name, value in job.options.items()}


def call_python(job, arguments):
    function = FUNCTIONS.get(job.command) or getattr(segscore, job.command)
    function(*arguments, **options_of(job))


def call_command(job, arguments):
    flags = [f"--{name}={value}" for name, value in options_of(job).items()]
    return timed_process(segscore_command(job.command, *arguments, *flags), 1, statuses=(0, NEEDS_REVIEW))[0]


def seconds_of(job, arguments):
    return call_command(job, arguments), timed(partial(call_python, job, arguments), budget_s=0.5)[0]


def main(names):
    known = jobs()
    if unknown := set(names) - set(known):
        sys.exit(f"There is no feature {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}.")
    columns = [f"{size}, {way}" for size in ("Small", "Large") for way in ("command", "Python")]
    print_row("Feature", "Small input", "Large input", *columns, heading=True)
    for name in names or known:
        job = known[name]
        for call in (call_python, call_command):  # to compile and import what this feature needs
            call(job, INPUTS[job.inputs[0]]())
        seconds = [own for title in job.inputs for own in seconds_of(job, INPUTS[title]())]
        blanks = [""] * (2 - len(job.inputs))
        print_row(name, *job.inputs, *blanks, *seconds, *blanks, *blanks)


if __name__ == "__main__":
    warnings.simplefilter("ignore", segscore.SegscoreWarning)
    with SCRATCH:
        main(sys.argv[1:])
