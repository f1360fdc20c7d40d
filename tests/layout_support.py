"""Runs of made-up rows that are hard to lay out, and the check of a page's layout."""

from math import inf
from pathlib import Path

import numpy as np
from qa_support import contour, hotspot, run_of

FIND_FAULTS = (Path(__file__).parent / "layout_faults.js").read_text(encoding="utf-8")
SCREENS = {"desktop": (1920, 1080), "laptop": (1280, 800), "phone": (390, 844)}
PAPER = 688, 1000  # A4 within its margins

LONG_METHODS = [f"nnUNetTrainer__nnUNetResEncUNetLPlans__3d_fullres_fold_{fold}" for fold in range(7)]
CHINESE_METHOD = "基于多尺度注意力机制的三维腹部多器官分割网络（第二版）"  # noqa: RUF001
TEN_METHODS = [*LONG_METHODS, CHINESE_METHOD, "WCE", "SwinUNETRpretrainedOnFiveThousandScansWithoutAnySeparator"]
ODD_STRUCTURES = [
    "liver",
    "左侧颈内动脉海绵窦段及其周围淋巴结",
    "Musc_Constrict_Superior_and_Middle_PRV03_without_PTV_7000",
]
ODD_CASE = "病例_2.25.143956188_follow-up_after_second_course_of_treatment"
# By name: the methods, the structures and the number of cases.
SHAPES = {
    "one method, 100 structures": (LONG_METHODS[:1], [*ODD_STRUCTURES, *(f"rib_{n}" for n in range(97))], 1),
    "two methods, one structure": ([CHINESE_METHOD, "unet"], ["tumour"], 8),
    "three methods": (LONG_METHODS[:3], ODD_STRUCTURES, 6),
    "ten methods": (TEN_METHODS, ODD_STRUCTURES[1:], 2),
}


def made_up_run(methods, structures, case_count):
    """Each method is better than the one before, and the first misses a structure."""
    random, rows, spots = np.random.default_rng(0), [], []
    for place, method in enumerate(methods):
        for case in [ODD_CASE, *(f"case_{number}" for number in range(1, case_count))]:
            for label, structure in enumerate(structures, 1):
                key, loss = {"method": method, "case": case, "structure": structure}, random.lognormal(-place / 4, 0.5)
                scores = {"dice": np.exp(-loss / 5), "nsd": np.exp(-loss / 4), "hd": 14 * loss, "hd95": 6 * loss}
                scores |= {"assd": loss, "prediction_volume_ml": 100 + 5 * random.normal(), "status": "ok"}
                if not rows:
                    scores |= {"dice": 0, "nsd": 0, "hd": inf, "hd95": inf, "assd": inf, "status": "missed"}
                scores = {name: value if name == "status" else float(value) for name, value in scores.items()}
                rows.append(contour(**key, **scores, label=label, tolerance=2.0, convention="voxel"))
                words = f"{scores['hd']:.1f} mm excess, superior-posterior, next to {structures[-1]}"
                spots.append(hotspot(**key, description=words))
    metrics = ["dice", "nsd", "hd", "hd95", "assd", "reference_volume_ml", "prediction_volume_ml"]
    return run_of(*rows, hotspots=spots, metrics=metrics, statistics={"resamples": 200})


def layout_faults(page, place):
    """On one of the `SCREENS`, or on paper."""
    is_paper = place == "paper"
    width, height = PAPER if is_paper else SCREENS[place]
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(media="print" if is_paper else "screen")
    # As the browser does around printing. Either event has the charts redrawn at once.
    page.evaluate("(name) => dispatchEvent(new Event(name))", "beforeprint" if is_paper else "afterprint")
    return page.evaluate(FIND_FAULTS, {"tablesMayScroll": place == "phone"})
