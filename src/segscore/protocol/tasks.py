"""Words that stand for several metrics, and the settings that a task starts with."""

VOLUMES = ("reference_volume_ml", "prediction_volume_ml")
DEFAULT_METRICS = (
    *("dice", "iou", "sensitivity", "precision", *VOLUMES, "rvd"),
    *("hd", "hd95", "assd", "masd", "nsd", "boundary_f1"),
)
LESION_METRICS = (
    *("lesions_found", "lesions_missed", "lesions_false", "lesion_f1", "panoptic_quality", "false_volume_ml"),
    "lesionwise_dice",
)
PIECES = ("reference_components", "prediction_components")
VESSEL_DIAMETERS = ("reference_vessel_diameter", "prediction_vessel_diameter")
TASKS: dict[str, tuple[str, ...]] = {
    "lesion": (
        *("dice", "iou", "hd95", "rvd", *LESION_METRICS),
        *("reference_diameter", "prediction_diameter", "diameter_error"),
        *("reference_axial_diameter", "prediction_axial_diameter", "axial_diameter_error"),
    ),
    "organ": ("dice", "assd", "voe", "rvd"),
    "radiotherapy": (
        *("dice", "hd", "hd95", "assd", "nsd", "over_segmentation", "under_segmentation"),
        *("apl", "apl_relative", *PIECES),
    ),
    "multi-organ": ("dice", "hd95", "assd"),
    "vessel": (
        *("dice", "hd", "hd95", "assd", "nsd", "boundary_f1", "signed_distance"),
        *("nsd_at_1", "nsd_at_2", "boundary_f1_at_1", "boundary_f1_at_2"),
        *("cldice", "centreline_found", "branches", "branches_missed", *PIECES),
        *("betti0_error", "betti1_error", "betti2_error"),
        *(*VESSEL_DIAMETERS, "vessel_diameter_error"),
    ),
}
TASK_SETTINGS: dict[str, dict[str, dict[str, object]]] = {
    "radiotherapy": {
        "scope": {"exclude_helpers": True, "not_drawn": ["*"], "must_predict": "organs"},
        "clinical": {"wording": "radiotherapy"},
    },
}
METRIC_GROUPS = {
    "default": DEFAULT_METRICS,
    "counts": ("tp", "fp", "fn", "tn"),
    "slices": ("slice_dice", "slice_hd", "slice_hd95", "slice_assd", "slices_missed", "slices_spurious"),
    **TASKS,
}


def metric_words(texts: list[str] | tuple[str, ...]) -> list[str]:
    """The single names in texts such as "dice, hd95"."""
    return [word for text in texts for word in text.replace(",", " ").split()]
