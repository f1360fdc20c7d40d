"""Each feature through the command, as a whole process, on the real cohorts.

python benchmarks/commands.py
"""

import shutil
import tempfile
from pathlib import Path

from harness import DATA, print_row, segscore_command, timed_process


def folders(cohort, *names):
    return [DATA / cohort / name for name in names]


def jobs(scratch):
    abdomen = folders("abdomen-8-organs", "reference", "DiceCE")
    yield "check, 18 CTs", "check", *abdomen
    conventions = (f"--convention {name}" for name in ("surfel", "mesh", "smooth"))
    for option in (*conventions, "--challenge synapse", "--metrics slices", "--task radiotherapy"):
        yield f"evaluate {option}, 18 CTs with 8 organs", "evaluate", *abdomen, *option.split()
    liver = folders("liver-tumours", "reference", "DiceCE")
    yield "evaluate --task lesion, 14 CTs", "evaluate", *liver, "--task", "lesion"
    aorta = folders("aorta-dissection", "aorta.nii.gz", "organ_aorta_T264.nii.gz")
    yield "evaluate --task vessel, one aorta", "evaluate", *aorta, "--task", "vessel"
    retina = folders("chase-db1", "observer1", "observer2")
    yield "evaluate --task vessel, 28 retinas", "evaluate", *retina, "--task", "vessel"
    yield "explain, one aorta", "explain", *aorta
    raters = folders("kits23-raters", "annotation1", "annotation2", "annotation3")
    yield "raters --consensus staple, 10 CTs", "raters", *raters, "--consensus", "staple"
    yield "demo", "demo", "-o", scratch / "demo"
    yield "compare -o, the demo", "compare", scratch / "demo/run", "-o", scratch / "paper"
    yield "export, the demo", "export", scratch / "demo/run", "-o", scratch / "export"
    yield "selftest", "selftest"


if __name__ == "__main__":
    print_row("Command", "Seconds", "Peak MB", heading=True)
    with tempfile.TemporaryDirectory() as temporary:
        for title, *words in jobs(Path(temporary)):
            timed_process(segscore_command(*words), 1)  # compiles what this feature needs
            if "-o" in words:
                shutil.rmtree(words[-1])  # or the run would be resumed
            print_row(title, *timed_process(segscore_command(*words), 1)[:2])
