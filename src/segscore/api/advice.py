"""What to write instead of an option that other tools, or other functions, have."""

from collections.abc import Collection

from segscore.api.declare import declared
from segscore.api.options import CohortOptions
from segscore.protocol.tables import nearest_setting

# By a word in the option's name.
_INSTEAD = {
    "largest": "`--set preprocessing.keep_largest=true`",
    "slices_only": "`--set preprocessing.reference_slices_only=NAME`",
    "slice": "`--metrics default slices`",
    "percentile": "the percentile into the metric's name, as in `--metrics hd99`",
    "lesion": "`--task lesion`",
    "brats": "`--challenge brats2023-gli`",
    "isotropic": "`--set preprocessing.isotropic_mm=1`",
    "class": "`--labels 1 2`",
    "worker": "`--jobs 4`",
    "thread": "`--jobs 4`",
    "csv": "`--format csv`",
    "json": "`--format json`",
    "force": "`--overwrite`",
}
_INSTEAD_OF_KEYWORD = {
    "output": "segscore.evaluate_cohort writes a run folder, also for one pair of files.",
    "percentile": "It is part of the metric's name, as in segscore.score('hd99', ...) or metrics=['hd99'].",
    "include_background": "The background is never scored, so leave it out.",
    "num_classes": "The classes are read from the masks. To name them, pass names={'liver': 1, ...}.",
    "ignore_empty": "A structure in neither mask is left out. To count it, pass settings={'empty.absent': 'perfect'}.",
    "get_not_nans": "The summary of a result counts the cases of each status, so leave it out.",
    "class_thresholds": "Write tolerance=2, or tolerance={'liver': 2, 'spleen': 5}.",
    "voxelspacing": "Write spacing=.",
    "spacing_mm": "Write spacing=.",
    "batched": "segscore.evaluate scores a batch.",
    "convention": "No convention changes this metric, so leave it out.",
    "tolerance": "No tolerance changes this metric, so leave it out.",
}


def instead_of_flag(flag: str) -> str:
    """A sentence for an option that the command `evaluate` does not have, or nothing."""
    name = flag.strip("-").partition("=")[0].replace("-", "_").lower()
    if name in ("ref", "reference", "gt", "pred", "prediction", "predictions"):
        return "Give the paths without an option, the reference first."
    if name in ("hotspots", "resume"):
        return "Write -o RUN: a run folder lists the hot spots, and the same command resumes it."
    for word, text in _INSTEAD.items():
        if word in name:
            return f"Write {text}."
    setting = nearest_setting(name) if name != "name" else None  # that is a slip for --names
    return f"Write `--set {setting}=VALUE`." if setting else ""


def instead_of_keyword(keyword: str, keywords: Collection[str]) -> str:
    """A sentence for a keyword that a function which scores masks does not have among its `keywords`, or nothing."""
    if "labels" not in keywords:
        return ""
    if keyword in _INSTEAD_OF_KEYWORD:
        return _INSTEAD_OF_KEYWORD[keyword]
    if keyword in declared(CohortOptions):
        return "It does not apply here: leave it out, or call segscore.evaluate."
    if keyword != "name" and (setting := nearest_setting(keyword)):
        return f"Write settings={{{setting!r}: ...}}."
    return ""
