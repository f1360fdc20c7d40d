"""The report's size, the time that it adds to a run, and the time that it takes to open.

Run it as `python benchmarks/report.py [FOLDER]`; a folder keeps the runs. It needs Playwright and `chromium`.
"Opens" is until the first screen is drawn and answers clicks; the charts further down follow.
"A row" is from a click on the first row of the table until every method has its slices and its 3D view.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import nibabel
import numpy as np
from harness import DATA, print_row, segscore_command, timed_process
from playwright.sync_api import sync_playwright

NOTE_STATES = """new MutationObserver(() => (window[document.body.dataset.state + "At"] = performance.now() / 1000))
    .observe(document, { subtree: true, attributeFilter: ["data-state"] })"""


def synthetic(folder, cases, structures, methods):
    """Balls on a lattice, which each method moves and resizes a little more than the last."""
    side, random = int(np.ceil(structures ** (1 / 3))), np.random.default_rng(0)
    cell = np.indices((16, 16, 16)).T
    for role, name in enumerate(["reference", *(f"method{number + 1}" for number in range(methods))]):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for case in range(cases):
            voxels = np.zeros((side, side, side, 16, 16, 16), np.uint8)
            for label, place in enumerate(list(np.ndindex(side, side, side))[:structures], 1):
                error = random.normal(size=4) * 0.3 * role
                voxels[place] = label * (np.linalg.norm(cell - 7.5 - error[:3], axis=-1) < 4 + case % 7 / 3 + error[3])
            voxels = voxels.transpose(0, 3, 1, 4, 2, 5).reshape((16 * side,) * 3)
            nibabel.save(nibabel.Nifti1Image(voxels, np.diag([1, 1, 2, 1])), folder / name / f"case_{case:04}.nii.gz")
        yield folder / name


def cohorts(folder):
    abdomen = DATA / "abdomen-8-organs"
    yield "abdomen, 18 cases × 8 organs × 3 models", [abdomen / n for n in ("reference", "DiceCE", "DiceTopK10", "WCE")]
    yield "retina, 28 images in 2D", [DATA / "chase-db1" / name for name in ("observer1", "observer2")]
    yield "one pair, aorta", [DATA / "aorta-dissection" / f"{name}.nii.gz" for name in ("aorta", "organ_aorta_T264")]
    yield "synthetic, 1,000 cases × 4 structures × 2", list(synthetic(folder / "many-cases", 1000, 4, 2))
    yield "synthetic, 10 cases × 117 structures × 2", list(synthetic(folder / "many-structures", 10, 117, 2))


def open_times(browser, report):
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.add_init_script(NOTE_STATES)
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-state=complete]", timeout=120_000)
    times = page.evaluate("[window.openAt ?? completeAt, completeAt]")
    start = time.perf_counter()
    page.locator("#rows .open").first.dispatch_event("click")
    page.wait_for_function("document.querySelector('#viewer[open][aria-busy=false]')")
    times.append(time.perf_counter() - start)
    page.close()
    return [float(seconds) for seconds in times]


def main(folder):
    columns = "Without report (s)", "Added (s)", "Size (MB)", "Opens (s)", "All charts (s)", "A row (s)"
    print_row("Run", *columns, heading=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--enable-unsafe-swiftshader"],
        )
        for number, (name, inputs) in enumerate(cohorts(folder)):
            if number == 0:  # compiles the kernels, if this is the first run
                warm_up = [path / "case_088.nii.gz" for path in inputs[:2]]
                timed_process(segscore_command("evaluate", *warm_up, "-o", folder / "warm-up"), repeats=1)
            seconds = []
            for run, options in ((folder / f"plain{number}", ["--no-report"]), (folder / f"run{number}", [])):
                shutil.rmtree(run, ignore_errors=True)
                seconds.append(timed_process(segscore_command("evaluate", *inputs, "-o", run, *options), repeats=1)[0])
            report = run / "report.html"
            print_row(
                name, seconds[0], seconds[1] - seconds[0], report.stat().st_size / 1e6, *open_times(browser, report)
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
