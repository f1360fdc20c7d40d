"""How good a medical image segmentation is, where it is wrong, and whether one method beats another."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from segscore.base.errors import InputError as InputError
from segscore.base.version import __version__ as __version__

if TYPE_CHECKING:
    from segscore.jobs.evaluate import evaluate as evaluate
    from segscore.jobs.evaluate import evaluate_cohort as evaluate_cohort
    from segscore.jobs.result import Result as Result
    from segscore.jobs.result import load_run as load_run

# Loaded on first use, so that importing the package loads neither NumPy nor Numba.
_MODULES = {
    "jobs.evaluate": ("evaluate", "evaluate_cohort"),
    "jobs.result": ("Result", "load_run"),
    "jobs.scores": (
        *("score", "surface_distances", "dice", "iou", "voe", "sensitivity", "precision", "specificity", "rvd"),
        *("ravd", "volume_similarity", "hd", "hd95", "assd", "masd", "nsd", "boundary_f1", "cldice"),
    ),
    "jobs.demo": ("demo",),
    "jobs.explain": ("explain",),
    "jobs.selftest": ("selftest",),
    "jobs.check": ("check",),
    "jobs.compare": ("compare",),
    "jobs.raters": ("raters",),
    "jobs.report": ("write_report",),
    "jobs.figures": ("chart", "contour_figure", "distance_figure", "save_figures"),
    "jobs.qa": ("qa",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'segscore' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"segscore.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
