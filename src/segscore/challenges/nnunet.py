"""nnU-Net v2: Dice, IoU and voxel counts, as its summary.json holds them.

The structures are those of `dataset.json`, even where no mask holds one. Without that file or `--labels`, they are the
labels from 1 to the highest that occurs. A missed or spurious structure scores 0, and an absent one is undefined.
"""

from math import nan

from segscore.base.names import name_key
from segscore.challenges.challenge import Challenge, Labels, Ranking, Values
from segscore.challenges.measuring import dice
from segscore.measures.pair import Pair
from segscore.metrics.overlap import false_negatives, false_positives, true_negatives
from segscore.protocol.schema import Protocol

_BYTE = range(1, 256)


def _score(pair: Pair) -> Values:
    union = pair.reference.count + false_positives(pair)
    return {
        "Dice": dice(pair, if_absent=nan),
        "IoU": pair.shared_count / union if union else nan,
        "FP": false_positives(pair),
        "TP": pair.shared_count,
        "FN": false_negatives(pair),
        "TN": true_negatives(pair),
        "n_pred": pair.prediction.count,
        "n_ref": pair.reference.count,
    }


def _keys(protocol: Protocol, scored: Labels) -> dict[str, str]:
    """A label's key is its number, and a region's is Python's spelling of a tuple. Beside one region, all are."""
    numbers = _label_numbers(protocol, scored)
    are_regions = any(len(own) > 1 for own in numbers.values())
    return {name: (str(own) if are_regions else str(own[0])) if own else name for name, own in numbers.items()}


def _label_numbers(protocol: Protocol, scored: Labels) -> dict[str, tuple[int, ...]]:
    """Of the selected structures, or else of all that the data set declares. A name in a DICOM file may have none."""
    declared = {name: own if isinstance(own, tuple) else (own,) for name, own in protocol.reading.names.items()}
    if declared and not protocol.labels:
        return declared
    if not protocol.labels and all(name == str(label) and int(name) in _BYTE for name, label in scored.items()):
        # nnU-Net numbers its labels from 1 without a gap.
        return {str(label): (label,) for label in range(1, max(map(int, scored)) + 1)}
    known = {name_key(name): own for name, own in declared.items()}
    for selection in protocol.labels:
        parts = [(int(term),) if term.isdecimal() else known.get(name_key(term), ()) for term in selection.reference]
        if all(parts):
            known[name_key(selection.title)] = sum(parts, ())
    return {name: known.get(name_key(name), ()) if label is None else (label,) for name, label in scored.items()}


CHALLENGES = (
    Challenge(
        "nnunet",
        "nnU-Net",
        score=_score,
        worst=lambda pair: {"Dice": 0, "IoU": 0},
        ranking=Ranking({"Dice": "higher"}),
        has_fixed_structures=False,
        has_ignore_label=True,
        settings={"metrics": ["dice", "iou", "counts"]},
        overall="foreground_mean",
        shown=("Dice", "IoU"),
        names=_keys,
    ),
)
