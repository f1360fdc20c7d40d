"""Each benchmark's rules on dense arrays, slowly and without any code of segscore."""

from functools import partial
from math import hypot, nan, prod

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage.morphology import skeletonize
from support import edge_points
from surface_oracles import surfel_sides

FACES, EDGES, CORNERS = (ndimage.generate_binary_structure(3, rank) for rank in (1, 2, 3))


def dice(ours, theirs, if_absent=1):
    return 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) if (ours | theirs).any() else if_absent


def pieces(mask, neighbours=CORNERS):
    labels, count = ndimage.label(mask, neighbours)
    return [labels == label for label in range(1, count + 1)]


def or_empty(measure, ours, theirs, if_absent, if_failed):
    if ours.any() and theirs.any():
        return measure(ours, theirs)
    return if_failed if ours.any() or theirs.any() else if_absent


def voxel_sides(ours, theirs, spacing):
    steps = edge_points(ours, (1, 1, 1))[:, None] - edge_points(theirs, (1, 1, 1))
    between = np.sqrt(((steps * np.array(spacing)) ** 2).sum(-1))
    return between.min(1), between.min(0)


def medpy_hd95(ours, theirs):
    return np.percentile(np.concatenate(voxel_sides(ours, theirs, (1, 1, 1))), 95)


def surfel_hd95(ours, theirs, spacing):
    def percentile(distances, areas):
        order = distances.argsort()
        return distances[order][np.searchsorted(areas[order].cumsum() / areas.sum(), 0.95 - 1e-11)]

    return max(percentile(*side) for side in surfel_sides(ours, theirs, spacing))


def surfel_nsd(ours, theirs, spacing, tolerance):
    def measure(ours, theirs):
        sides = surfel_sides(ours, theirs, spacing)
        return sum(areas[distances <= tolerance].sum() for distances, areas in sides) / sum(a.sum() for _, a in sides)

    return or_empty(measure, ours, theirs, 1, 0)


def regions(reference, prediction, labels):
    return {name: (np.isin(reference, own), np.isin(prediction, own)) for name, own in labels.items()}


def rates(ours, theirs):
    return {
        "Sensitivity": (ours & theirs).sum() / ours.sum() if ours.any() else float(not theirs.any()),
        "Specificity": (~ours & ~theirs).sum() / (~ours).sum(),
    }


def brats2021(reference, prediction, spacing):
    return {
        name: {"Dice": dice(*both), "Hausdorff95": or_empty(medpy_hd95, *both, 0, hypot(*reference.shape))}
        | rates(*both)
        for name, both in regions(reference, prediction, {"WT": [1, 2, 4], "TC": [1, 4], "ET": [4]}).items()
    }


def brats_scores(ours, theirs, spacing, penalty, with_nsd):
    def nsd(tolerance, ours, theirs):
        return sum((side <= tolerance).mean() for side in voxel_sides(ours, theirs, spacing)) / (2 + 1e-8)

    scores = {
        "Dice": dice(ours, theirs),
        "HD95": or_empty(partial(surfel_hd95, spacing=spacing), ours, theirs, 0, penalty),
    }
    return scores | {f"NSD @ {mm}": or_empty(partial(nsd, mm), ours, theirs, 1, 0) for mm in (0.5, 1.0) if with_nsd}


def groups(mask, steps):
    return [mask & piece for piece in pieces(ndimage.binary_dilation(mask, EDGES, steps))]


def brats_region(lesions, predicted, whole, spacing, steps, limit, scores, counts_false=True):
    nothing, served, couples = np.zeros_like(whole[0]), set(), []
    for lesion in lesions:
        reach = ndimage.binary_dilation(lesion, EDGES, steps)
        partners = [number for number, piece in enumerate(predicted) if (piece & reach).any()]
        served.update(partners)
        if lesion.sum() * prod(spacing) > limit:
            couples.append((lesion, np.any([nothing, *(predicted[number] for number in partners)], axis=0)))
    false = [(nothing, piece) for number, piece in enumerate(predicted) if number not in served]
    found = sum(partner.any() for _, partner in couples)
    each = [scores(*couple) for couple in couples + (false if counts_false else []) or [(nothing, nothing)]]
    values = {"Num_TP": found, "Num_FN": len(couples) - found, "Num_FP": len(false), **rates(*whole)}
    for name, value in scores(*whole).items():
        values[("Legacy " if "NSD" in name else "Legacy_") + name] = value
        values[f"LesionWise_Score_{name}"] = np.mean([own[name] for own in each])
    return values | {"GT_Complete_Volume": whole[0].sum() * prod(spacing)}


BRATS = {"WT": [1, 2, 3], "TC": [1, 3], "ET": [3]}


def brats2023(steps, limit, reference, prediction, spacing):
    scores = partial(brats_scores, spacing=spacing, penalty=374, with_nsd=False)
    return {
        name: brats_region(groups(ours, steps), pieces(theirs), (ours, theirs), spacing, steps, limit, scores)
        for name, (ours, theirs) in regions(reference, prediction, BRATS).items()
    }


def merged(lesions, others):
    by_pick = {}
    for number, lesion in enumerate(lesions):
        around = ndimage.binary_dilation(lesion, EDGES)
        pick = next((place for place, other in enumerate(others) if (around & other).any()), f"alone {number}")
        by_pick[pick] = by_pick.get(pick, False) | lesion
    return list(by_pick.values())


def brats2024(track, reference, prediction, spacing):
    diagonal = hypot(*reference.shape)
    labels, usual_steps, usual_limit, penalty = {
        "gli": (BRATS | {"NETC": [1], "SNFH": [2], "RC": [4]}, 3, 20, 337),
        "ssa": (BRATS, 3, 50, 374),
        "met": (BRATS | {"RC": [4]}, 1, 2, diagonal),
        "ped": ({"ET": [1], "NETC": [2], "CC": [3], "ED": [4], "TC": [1, 2, 3], "WT": [1, 2, 3, 4]}, 5, 10, 374),
        "men-rt": ({"GTV": [1]}, 1, 50, diagonal),
    }[track]
    through = {
        "gli": {"NETC": ["ET", "RC"], "ET": ["NETC", "RC"], "RC": ["ET", "NETC"], "SNFH": ["ET", "RC", "NETC"]},
        "ssa": {"ET": ["NETC"]},
        "met": {"ET": ["NETC"]},
    }.get(track, {})
    masks = regions(reference, prediction, {"NETC": [1]} | labels)
    steps = {name: 5 if track == "gli" and name in ("NETC", "RC") else usual_steps for name in masks}
    limits = {name: 10 if (track, name) == ("gli", "ET") else usual_limit for name in masks}
    size = prod(spacing) if track == "men-rt" else 1
    ours = {name: groups(both[0], steps[name]) for name, both in masks.items()}
    theirs = {
        name: [group for group in groups(both[1], steps[name]) if group.sum() * size > limits[name]]
        for name, both in masks.items()
    }
    scores, values = partial(brats_scores, spacing=spacing, penalty=penalty, with_nsd=True), {}
    for name in labels:
        lesions, predicted = ours[name], theirs[name]
        for other in through.get(name, ()):
            lesions, predicted = merged(lesions, ours[other]), merged(predicted, theirs[other])
        kept = np.any([np.zeros(reference.shape, bool), *predicted], axis=0)
        whole = masks[name] if track == "met" else (masks[name][0], kept)
        counts_false = track != "men-rt"
        values[name] = brats_region(lesions, predicted, whole, spacing, steps[name], limits[name], scores, counts_false)
    return values


def kits23(reference, prediction, spacing):
    labels = {"kidney_and_mass": [1, 2, 3], "mass": [2, 3], "tumor": [2]}
    tolerances = dict(zip(labels, (1.0330772532390826, 1.1328796488598762, 1.1498198361434828), strict=True))
    return {
        name: {"Dice": dice(*both), "SD": surfel_nsd(*both, spacing, tolerances[name])}
        for name, both in regions(reference, prediction, labels).items()
    }


def flare(least_dice, reference, prediction, spacing):
    names = "Liver RK Spleen Pancreas Aorta IVC RAG LAG Gallbladder Esophagus Stomach Duodenum LK"
    values = {}
    for label, (name, tolerance) in enumerate(
        zip(names.split(), (5, 3, 3, 5, 2, 2, 2, 2, 2, 3, 5, 7, 3), strict=True), 1
    ):
        ours, theirs = reference == label, prediction == label
        if label in (5, 6, 10) and ours.any():
            slices = np.nonzero(ours)[2]
            kept = slice(slices.min(), max(slices.max(), slices.min() + 1))
            ours, theirs = ours[..., kept], theirs[..., kept]
        nsd = surfel_nsd(ours, theirs, spacing, tolerance) if dice(ours, theirs) >= least_dice else 0
        values[name] = {"DSC": round(float(dice(ours, theirs)), 4), "NSD": round(float(nsd), 4)}
    return values


def nnunet(reference, prediction, spacing):
    values = {}
    for label in range(1, max(reference.max(), prediction.max(), 1) + 1):
        ours, theirs = reference == label, prediction == label
        tp, fp, fn, tn = (
            (a & b).sum() for a, b in ((ours, theirs), (~ours, theirs), (ours, ~theirs), (~ours, ~theirs))
        )
        values[str(label)] = {"Dice": dice(ours, theirs, nan), "IoU": tp / (tp + fp + fn) if tp + fp + fn else nan}
        values[str(label)] |= {"TP": tp, "FP": fp, "FN": fn, "TN": tn, "n_pred": tp + fp, "n_ref": tp + fn}
    return values


def transunet(reference, prediction, spacing):
    return {
        name: {
            "dice": dice(ours, theirs) if ours.any() else float(theirs.any()),
            "hd95": or_empty(medpy_hd95, ours, theirs, 0, 0),
        }
        for name, (ours, theirs) in regions(reference, prediction, {str(n): [n] for n in range(1, 9)}).items()
    }


def nnformer(reference, prediction, spacing):
    names = ["spleen", "right_kidney", "left_kidney", "gallbladder", "liver", "stomach", "aorta", "pancreas"]
    masks = regions(reference, prediction, dict(zip(names, (1, 2, 3, 4, 6, 7, 8, 11), strict=True)))
    return {name: {"dice": dice(*both), "hd95": or_empty(medpy_hd95, *both, 0, 0)} for name, both in masks.items()}


def acdc(reference, prediction, spacing):
    ml = prod(spacing) / 1000
    return {
        name: {"Dice": dice(ours, theirs), "Volume": theirs.sum() * ml, "Err(ml)": (theirs.sum() - ours.sum()) * ml}
        for name, (ours, theirs) in regions(reference, prediction, {"LV": 3, "RV": 1, "MYO": 2}).items()
    }


def are_met(mask, other):
    return [(piece & other).any() for piece in pieces(mask)]


def isles22(reference, prediction, spacing):
    ours, theirs = reference > 0, prediction > 0
    found, true = are_met(ours, theirs), are_met(theirs, ours)
    tp, fn, fp = sum(found), len(found) - sum(found), len(true) - sum(true)
    values = {"dice": dice(ours, theirs), "lesion_f1_score": 2 * tp / (2 * tp + fp + fn) if tp + fp + fn else 1}
    values["absolute_volume_difference_ml"] = abs(ours.sum() - theirs.sum()) * prod(spacing) / 1000
    return {"lesion": values | {"absolute_lesion_difference": abs(len(found) - len(true))}}


def autopet(reference, prediction, spacing):
    def unmet_ml(mask, other):
        return sum(piece.sum() for piece in pieces(mask, EDGES) if not (piece & other).any()) * prod(spacing) / 1000

    ours, theirs = reference > 0, prediction > 0
    values = {"false_pos_vol": unmet_ml(theirs, ours), "false_neg_vol": unmet_ml(ours, theirs)}
    return {"lesion": values | {"dice_sc": dice(ours, theirs, nan)}}


def wmh2017(reference, prediction, spacing):
    ours, theirs = reference == 1, (prediction > 0) & (reference != 2)
    edges = [
        np.argwhere(mask & ~ndimage.binary_erosion(mask, np.ones((3, 3, 1)), border_value=1)) * spacing
        for mask in (ours, theirs)
    ]
    between = cdist(*edges)
    recall, precision = (np.mean(met) if met else 1 for met in (are_met(ours, theirs), are_met(theirs, ours)))
    values = {
        "DSC": dice(ours, theirs, nan),
        "H95": max(np.percentile(between.min(axis), 95) for axis in (0, 1)) if between.size else nan,
        "AVD": 100 * abs(theirs.sum() - ours.sum()) / ours.sum() if ours.any() else nan,
        "recall": recall,
        "F1": 2 * recall * precision / (recall + precision) if recall + precision else 0,
    }
    return {"lesion": values}


def hecktor2022(reference, prediction, spacing):
    return {
        name: {"TP_mm3": (a & b).sum() * prod(spacing), "vol_sum_mm3": (a.sum() + b.sum()) * prod(spacing)}
        for name, (a, b) in regions(reference, prediction, {"GTVp": 1, "GTVn": 2}).items()
    }


def merged_branches(parts):
    """One round, on a map of branches from 1. Returns whether any were merged."""
    numbers = list(range(1, parts.max() + 1))
    adjacent = {n: set(parts[ndimage.binary_dilation(parts == n, FACES)].tolist()) - {0, n} for n in numbers}
    depth, waiting = {}, [(max(reversed(numbers), key=lambda n: (parts == n).sum()), 0)]
    for number, generation in waiting:
        if number not in depth:
            depth[number] = generation
            waiting += [(other, generation + 1) for other in adjacent[number]]
    gone = set()
    for number in numbers:
        parents = sorted(other for other in adjacent[number] if depth[other] == depth[number] - 1)
        for parent in parents[1:]:
            parts[parts == parent] = parents[0]
            gone.add(parent)
    for number in numbers:
        children = [other for other in adjacent[number] if depth[other] == depth[number] + 1]
        if len(children) == 1 and not gone & {number, children[0]}:
            parts[parts == children[0]] = number
            gone.add(children[0])
    for new, old in enumerate((number for number in numbers if number not in gone), 1):
        parts[parts == old] = new
    parts[...] = np.unique(parts, return_inverse=True)[1].reshape(parts.shape)
    return bool(gone)


def atm22(reference, prediction, spacing):
    def percent(part, whole, decimals):
        return round(100 * (float(part) + 1e-5) / (float(whole) + 1e-5), decimals)

    names = ("branches", "branches_detected", "BD", "TD", "DSC", "precision", "sensitivity", "specificity")
    if not reference.any():
        return {"tree": dict.fromkeys(names, nan)}
    ours, theirs = ndimage.binary_fill_holes(max(reversed(pieces(reference, FACES)), key=np.sum)), prediction > 0
    skeleton = skeletonize(np.ascontiguousarray(ours))
    stretches = [own for own in pieces(skeleton & (ndimage.convolve(skeleton * 1, CORNERS) <= 3)) if own.sum() >= 5]
    shares = []
    if stretches:
        numbered = sum(number * own for number, own in enumerate(stretches, 1))
        parts = numbered[tuple(ndimage.distance_transform_edt(numbered == 0, return_indices=True)[1])] * ours
        while merged_branches(parts):
            pass
        shares = [theirs[skeleton & (parts == number)].mean() for number in range(1, parts.max() + 1)]
    detected = sum(share >= 0.8 for share in shares)
    values = (
        *(len(shares), detected, round(100 * int(detected) / len(shares), 2) if shares else nan),
        percent((skeleton & theirs).sum(), skeleton.sum(), 2),
        percent(2 * (ours & theirs).sum(), ours.sum() + theirs.sum(), 2),
        percent((ours & theirs).sum(), theirs.sum(), 3),
        100 - percent((ours & ~theirs).sum(), ours.sum(), 3),
        100 - percent((~ours & theirs).sum(), (~ours).sum(), 3),
    )
    return {"tree": dict(zip(names, values, strict=True))}


def instance_sizes(reference, prediction):
    """The sizes of each side's instances, and each couple's intersection and union."""
    ours, theirs = (side.ravel() == np.unique(side[side > 0])[:, None] for side in (reference, prediction))
    shared = (ours * 1) @ theirs.T
    return ours.sum(1), theirs.sum(1), shared, ours.sum(1)[:, None] + theirs.sum(1) - shared


def hovernet(reference, prediction, spacing):
    names = ("DICE", "AJI", "AJI+", "DQ", "SQ", "PQ")
    ours, theirs, shared, union = instance_sizes(reference, prediction)
    if not shared.size:
        return {"instances": dict.fromkeys(names, 0 if len(ours) + len(theirs) else nan)}

    def aji(rows, columns):
        rows, columns = (side[shared[rows, columns] > 0] for side in (rows, columns))
        unpaired = np.delete(ours, rows).sum() + np.delete(theirs, columns).sum()
        return shared[rows, columns].sum() / (union[rows, columns].sum() + unpaired)

    smoothed, matched = shared / (union + 1e-6), (shared / union)[shared / union > 0.5]
    dq, sq = len(matched) / (len(ours) / 2 + len(theirs) / 2), matched.sum() / (len(matched) + 1e-6)
    ajis = aji(np.arange(len(ours)), smoothed.argmax(1)), aji(*linear_sum_assignment(-smoothed))
    return {"instances": dict(zip(names, (dice(reference > 0, prediction > 0), *ajis, dq, sq, dq * sq), strict=True))}


def stardist(reference, prediction, spacing):
    ours, theirs, shared, union = instance_sizes(reference, prediction)
    ious, values = (shared / union).astype(np.float32), {}
    for threshold in (0.3, 0.5, 0.75, 0.9):
        assigned = ious[linear_sum_assignment(-1.0 * (ious >= threshold) - ious / (2 * min(ious.shape) or 1))]
        matched = assigned[assigned >= threshold]
        tp, fp, fn, total = len(matched), len(theirs) - len(matched), len(ours) - len(matched), matched.sum()
        fractions = {"precision": (tp, tp + fp), "recall": (tp, tp + fn), "accuracy": (tp, tp + fp + fn)}
        fractions |= {"f1": (2 * tp, 2 * tp + fp + fn), "mean_true_score": (total, len(ours))}
        fractions |= {"mean_matched_score": (total, tp), "panoptic_quality": (total, tp + fp / 2 + fn / 2)}
        own = {name: part / whole if tp else 0 for name, (part, whole) in fractions.items()}
        own |= {"tp": tp, "fp": fp, "fn": fn, "n_true": len(ours), "n_pred": len(theirs)}
        values |= {f"{name}@{threshold}": value for name, value in own.items()}
    return {"instances": values}


# By name: the rules, and the labels that the masks hold.
ORACLES = {
    "nnunet": (nnunet, (1, 2, 3)),
    "brats2021": (brats2021, (1, 2, 4)),
    **{f"brats2023-{track}": (partial(brats2023, 3, 50), (1, 2, 3)) for track in ("gli", "ssa", "ped")},
    "brats2023-men": (partial(brats2023, 1, 50), (1, 2, 3)),
    "brats2023-met": (partial(brats2023, 1, 2), (1, 2, 3)),
    **{f"brats2024-{track}": (partial(brats2024, track), (1, 2, 3, 4)) for track in ("gli", "met", "ped")},
    "brats2024-ssa": (partial(brats2024, "ssa"), (1, 2, 3)),
    "brats2024-men-rt": (partial(brats2024, "men-rt"), (1,)),
    "kits23": (kits23, (1, 2, 3)),
    "flare22": (partial(flare, 0), (1, 5, 6, 7, 10)),
    "flare24": (partial(flare, 0.2), (2, 5, 9, 10, 12)),
    "synapse": (transunet, (1, 4, 8)),
    "synapse-nnformer": (nnformer, (1, 5, 11)),
    "acdc": (acdc, (1, 2, 3)),
    "isles22": (isles22, (1, 2)),
    "autopet": (autopet, (1,)),
    "wmh2017": (wmh2017, (1, 1, 2)),
    "hecktor2022": (hecktor2022, (1, 2)),
    "atm22": (atm22, (1,)),
    "hovernet": (hovernet, tuple(range(1, 30))),
    "stardist": (stardist, tuple(range(1, 30))),
}


def expected(name, reference, prediction, spacing):
    """By structure and metric. A header holds its spacing as 32-bit floats."""
    by_structure = ORACLES[name][0](reference, prediction, tuple(np.float32(spacing).tolist()))
    return {(own, metric): float(value) for own, values in by_structure.items() for metric, value in values.items()}


def random_boxes(random, shape, labels, count=12):
    """Two label maps of small boxes that touch, overlap and reach the border. Most boxes are in both."""
    sides = np.zeros((2, *shape), np.uint8)
    for _ in range(count):
        first, sizes, label = random.integers(0, shape), random.integers(1, 7, 3), random.choice(labels)
        for side in sides:
            low = np.maximum(first + random.integers(-1, 2, 3) * random.integers(2), 0)
            if random.random() < 0.8:
                side[tuple(map(slice, low, low + sizes))] = label
    return sides


def random_tree(random, shape, count=7):
    """Tubes that start on each other, and a copy that lacks some of them."""
    sides, points = np.zeros((2, *shape), bool), [np.array(shape) / 2]
    for _ in range(count):
        line = np.linspace(points[random.integers(len(points))], random.integers(0, shape), 60)
        points += [line[30], line[-1]]
        sides[0][tuple(line.round().astype(int).T)] = True
        sides[1][tuple(line[: random.integers(30, 80)].round().astype(int).T)] = True
    return np.array([ndimage.binary_dilation(side, EDGES) for side in sides], np.uint8)
