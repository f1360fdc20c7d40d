"""Metrics of overlap and volume. Between uneven slices each voxel counts with its own volume.

TP, FP, FN and TN count the voxels in both masks, in the prediction only, in the reference only and in neither. The
image is the reference's, so padding a prediction changes no score. Under `--convention contour`, the formulas take the
volumes of the polygons' prisms instead.

Where a mask fills the image, MCC and kappa are 1 for equal masks and otherwise 0. They give a failure −1 where other
libraries give 0, because a prediction in the wrong place scores below 0, and a miss must not score better.
"""

from functools import partial
from math import inf, log, nan, sqrt

from segscore.measures.pair import Pair
from segscore.metrics import citations
from segscore.metrics.metric import ANY_GRID, Metric, ratio


def false_positives(pair: Pair) -> int:
    return pair.prediction.count - pair.shared_count


def false_negatives(pair: Pair) -> int:
    return pair.reference.count - pair.shared_count


def true_negatives(pair: Pair) -> int:
    return pair.image_count - pair.reference.count - false_positives(pair)


def _background(pair: Pair) -> float:
    return max(pair.image_size - pair.sizes.union, 0)


def dice(pair: Pair) -> float:
    return 2 * pair.sizes.shared / (pair.sizes.reference + pair.sizes.prediction)


def iou(pair: Pair) -> float:
    return pair.sizes.shared / pair.sizes.union


def logit_dice(pair: Pair) -> float:
    odds = ratio(2 * pair.sizes.shared, pair.sizes.union - pair.sizes.shared)
    return log(odds) if odds else -inf


def _beyond_chance(pair: Pair) -> float:
    return pair.sizes.shared * _background(pair) - pair.sizes.excess * pair.sizes.missing


def mcc(pair: Pair) -> float:
    """Where a mask fills the image the formula is 0 / 0. Equal masks then score 1, and others 0."""
    if pair.sizes.shared == pair.sizes.union:
        return 1.0
    reference, prediction, image = pair.sizes.reference, pair.sizes.prediction, pair.image_size
    spread = reference * (image - reference) * prediction * (image - prediction)
    return _beyond_chance(pair) / sqrt(spread) if spread > 0 else 0.0


def kappa(pair: Pair) -> float:
    if pair.sizes.shared == pair.sizes.union:
        return 1.0
    reference, prediction, image = pair.sizes.reference, pair.sizes.prediction, pair.image_size
    return 2 * _beyond_chance(pair) / (prediction * (image - reference) + reference * (image - prediction))


def reference_volume(pair: Pair) -> float:
    return nan if pair.match.is_reference_faulty else pair.sizes.reference * pair.grid.voxel_volume


def volume_error(pair: Pair) -> float:
    if pair.status == "absent":
        return 0.0
    pair.grid.require_spacing()
    return (pair.sizes.prediction - pair.sizes.reference) * pair.grid.voxel_volume


def rvd(pair: Pair) -> float:
    return ratio(pair.sizes.prediction - pair.sizes.reference, pair.sizes.reference)


def volume_similarity(pair: Pair) -> float:
    return 1 - abs(pair.sizes.prediction - pair.sizes.reference) / (pair.sizes.prediction + pair.sizes.reference)


_exact = partial(Metric, exact_on=ANY_GRID, made_of="sizes")
_SMALL_PARTS = "Where the error is; a lost branch or a far island barely moves it. Favours large structures."
_POSITION = "Position and shape: errors of opposite sign cancel."
_SHAPE = "Position and shape."
_COUNT = "Where the voxels lie, and how large they are."
_BACKGROUND = "Nearly everything: the background keeps it at 0.999."
_LIKE_DICE = "What Dice cannot see: for a small structure in a large image it is close to Dice."

# fmt: off
METRICS = (
    _exact("dice", "Dice", "", "higher", 0.0, "2 TP / (2 TP + FP + FN).", dice, _SMALL_PARTS,
           citation=citations.DICE, headline=1, pooled=True),
    _exact("iou", "IoU", "", "higher", 0.0, "TP / (TP + FP + FN), the Jaccard index.",
           iou, _SMALL_PARTS, citation=citations.JACCARD),
    _exact("voe", "VOE", "", "lower", 1.0, "Volumetric overlap error, 1 − IoU.",
           lambda pair: 1 - iou(pair), _SMALL_PARTS, citation=citations.HEIMANN),
    _exact("logit_dice", "Logit Dice", "", "higher", -inf, "ln(Dice / (1 − Dice)).", logit_dice, _SMALL_PARTS,
           citation=citations.ZOU, best=inf),
    _exact("sensitivity", "Sensitivity", "", "higher", 0.0, "TP / (TP + FN), the share of the reference found.",
           lambda pair: pair.sizes.shared / pair.sizes.reference, "Anything predicted in excess.",
           citation=citations.TAHA, supplementary=True),
    _exact("precision", "Precision", "", "higher", 0.0, "TP / (TP + FP), the share of the prediction that is right.",
           lambda pair: pair.sizes.shared / pair.sizes.prediction, "Anything missing.",
           citation=citations.TAHA, supplementary=True),
    _exact("specificity", "Specificity", "", "higher", 0.0, "TN / (TN + FP).",
           lambda pair: ratio(_background(pair), pair.image_size - pair.sizes.reference), _BACKGROUND,
           citation=citations.TAHA),
    _exact("accuracy", "Accuracy", "", "higher", 0.0, "(TP + TN) / (TP + FP + FN + TN).",
           lambda pair: (pair.sizes.shared + _background(pair)) / pair.image_size, _BACKGROUND,
           citation=citations.MAIER_HEIN),
    _exact("mcc", "MCC", "", "higher", -1.0,
           "Matthews correlation coefficient, (TP·TN − FP·FN) / √((TP + FP)(TP + FN)(TN + FP)(TN + FN)).",
           mcc, _LIKE_DICE, citation=citations.MATTHEWS),
    _exact("kappa", "Cohen's kappa", "", "higher", -1.0,
           "Agreement beyond chance, 2 (TP·TN − FP·FN) / ((TP + FP)(FP + TN) + (TP + FN)(FN + TN)).",
           kappa, _LIKE_DICE, citation=citations.COHEN),
    _exact("tp", "TP", "count", None, None, "Voxels in both masks.", lambda pair: pair.shared_count, _COUNT),
    _exact("fp", "FP", "count", None, None, "Voxels in the prediction only.", false_positives, _COUNT),
    _exact("fn", "FN", "count", None, None, "Voxels in the reference only.", false_negatives, _COUNT),
    _exact("tn", "TN", "count", None, None, "Voxels in neither mask.", true_negatives, _COUNT),
    _exact("over_segmentation", "Over-segmentation", "", None, None, "FP / (TP + FP + FN).",
           lambda pair: ratio(pair.sizes.excess, pair.sizes.union), "Anything missing."),
    _exact("under_segmentation", "Under-segmentation", "", None, None, "FN / (TP + FP + FN).",
           lambda pair: ratio(pair.sizes.missing, pair.sizes.union), "Anything predicted in excess."),
    _exact("reference_volume_ml", "Reference volume", "volume", None, None,
           "The reference's volume; in 2D its area, in mm² or pixels.",
           reference_volume, _SHAPE, on_failure=reference_volume),
    _exact("prediction_volume_ml", "Predicted volume", "volume", None, None,
           "The prediction's volume; in 2D its area, in mm² or pixels.",
           lambda pair: pair.sizes.prediction * pair.grid.voxel_volume, _SHAPE),
    _exact("volume_error_ml", "Volume error", "volume", None, None, "Predicted volume − reference volume.",
           volume_error, _POSITION),
    _exact("absolute_volume_error_ml", "Absolute volume error", "volume", "lower", inf,
           "The absolute value of the volume error.", lambda pair: abs(volume_error(pair)), _POSITION),
    _exact("rvd", "RVD", "", None, None,
           "Relative volume difference, (predicted volume − reference volume) / reference volume.",
           rvd, _POSITION, citation=citations.HEIMANN, supplementary=True),
    _exact("ravd", "RAVD", "", "lower", inf, "The absolute value of RVD.", lambda pair: abs(rvd(pair)), _POSITION,
           citation=citations.HEIMANN),
    _exact("volume_similarity", "Volume similarity", "", "higher", 0.0,
           "1 − abs(predicted volume − reference volume) / (predicted volume + reference volume).",
           volume_similarity, _POSITION, citation=citations.TAHA),
)
# fmt: on
FAMILIES = ()
