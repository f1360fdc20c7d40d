"""BraTS: whole regions up to 2022, and lesion by lesion since 2023.

`brats2021` gives Dice, MedPy's HD95 in voxels, sensitivity and specificity. Later years give lesion-wise and whole Dice
and HD95, and counts of lesions, with HD95 between surfels. A missed or spurious region scores 0 and the penalty, which
is the diagonal in voxels in 2021 and 374 in 2023. An absent one scores 1 and 0. The parts, for `--labels`, are NETC,
SNFH and ET.

The presets of 2024 follow the organisers' code of July 2025. They add NSD at 0.5 and 1 mm, as the mean of both
directions' shares of boundary voxels. The prediction is grouped by the same dilation as the reference, and its groups
up to the size limit are erased. That limit counts voxels, except in MEN-RT.

| Track of 2024 | Dilation steps | Size limit, mm³ | Penalty |
|---|---|---|---|
| `gli` | 5 for NETC and RC, else 3 | 10 for ET, else 20 | 337 |
| `ssa` | 3 | 50 | 374 |
| `met` | 1 | 2 | the diagonal in voxels |
| `ped` | 5 | 10 | 374 |
| `men-rt` | 1 | 50 | the diagonal in voxels |

In `gli`, the lesions of a single tissue become one where they touch the same lesion of another. In `ssa` and `met`,
those of ET do so through NETC. A lesion that touches several joins the first in the order of the array, so that can
depend on the axis order.

One fault is not copied. BraTS 2024 takes `Sensitivity`, `Specificity` and `Legacy_HD95` on maps of lesion numbers, so
that a perfect prediction of two equal lesions has a sensitivity of 0.333. segscore takes them on masks, and so differs
wherever a mask has several lesions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

from immutabledict import immutabledict

from segscore.challenges.challenge import Caveat, Challenge, Ranking, Values
from segscore.challenges.measuring import (
    array_order,
    diagonal_in_voxels,
    dice,
    distances,
    in_millimetres,
    in_voxels,
    size_within,
    voxel_mm3,
    with_masks,
)
from segscore.masks.components import components
from segscore.masks.mask import Mask
from segscore.measures.lesion_matching import partners_by_reference, shared_counts
from segscore.measures.lesions import BRATS_PENALTY_MM, BRATS_RULES, Group, Lesions, grouped, lesions_within_reach
from segscore.measures.pair import Pair
from segscore.metrics.overlap import true_negatives

REGIONS = {"WT": "1+2+3", "TC": "1+3", "ET": "3"}
PARTS = {"NETC": "1", "SNFH": "2"}
LESION_WISE = "LesionWise_Score_"
NSD_TOLERANCES_MM = (0.5, 1.0)


def _rates(pair: Pair) -> Values:
    background = pair.image_count - pair.reference.count
    sensitivity = pair.shared_count / pair.reference.count if pair.reference else float(not pair.prediction)
    return {"Sensitivity": sensitivity, "Specificity": true_negatives(pair) / background if background else 0.0}


def _hd95(pair: Pair, convention: str, penalty: float) -> float:
    if pair.status == "ok":
        return distances(pair, convention).percentile(95)
    return 0.0 if pair.status == "absent" else penalty


def _whole_regions(pair: Pair) -> Values:
    hd95 = _hd95(in_voxels(pair), "medpy", diagonal_in_voxels(pair))
    return {"Dice": dice(pair, if_absent=1), "Hausdorff95": hd95, **_rates(pair)}


def _hausdorff95_in_mm(pair: Pair) -> Values:
    return {"Hausdorff95": distances(pair, "medpy").percentile(95)} if pair.status == "ok" else {}


def _nsd(pair: Pair, tolerance_mm: float) -> float:
    """The mean of both directions' shares of surface voxels."""
    if pair.status != "ok":
        return float(pair.status == "absent")
    return sum(size_within(side, tolerance_mm) / side.size for side in distances(pair, "medpy").sides) / (2 + 1e-8)


@dataclass(frozen=True, eq=False)
class _Track:
    """The rules of 2023."""

    dilations: int
    size_limit: float  # lesions of the reference up to this many mm³ are dropped
    penalty: float | None = BRATS_PENALTY_MM  # None stands for the image's diagonal in voxels
    counts_false_lesions: bool = True

    def penalty_of(self, pair: Pair) -> float:
        return self.penalty or diagonal_in_voxels(pair)

    def lesions(self, pair: Pair) -> Lesions:
        groups = grouped(pair.reference, pair.grid, self.dilations, array_order(pair.grid))
        pieces = dict(enumerate(components(pair.prediction, pair.grid.ndim), 1))
        return lesions_within_reach(in_millimetres(pair), groups, pieces, self.size_limit)

    def whole_region(self, pair: Pair) -> Pair:
        return in_millimetres(pair)

    def scores(self, pair: Pair) -> Values:
        """Of one lesion, or of the whole region."""
        return {"Dice": dice(pair, if_absent=1), "HD95": _hd95(pair, "deepmind", self.penalty_of(pair))}

    def legacy_scores(self, whole: Pair) -> Values:
        return _rates(whole) | {_legacy_name(name): value for name, value in self.scores(whole).items()}

    def lesion_wise(self, pair: Pair, *, with_false: bool) -> Values:
        lesions = [own for own in pair.derived(self.lesions).pairs if with_false or own.status != "spurious"]
        # Where no lesion counts, the scores are those of a region that neither mask holds.
        scores = [self.scores(own) for own in lesions or [with_masks(pair, Mask.empty(), Mask.empty())]]
        return {LESION_WISE + name: sum(own[name] for own in scores) / len(scores) for name in scores[0]}

    def score(self, pair: Pair) -> Values:
        lesions = pair.derived(self.lesions)
        return {
            "Num_TP": lesions.count("ok"),
            "Num_FP": lesions.count("spurious"),
            "Num_FN": lesions.count("missed"),
            **self.legacy_scores(self.whole_region(pair)),
            "GT_Complete_Volume": pair.reference.count * voxel_mm3(pair),
            **self.lesion_wise(pair, with_false=self.counts_false_lesions),
        }

    def failure(self, pair: Pair) -> Values:
        """The scores of a lesion that is missed."""
        return self.scores(with_masks(pair, Mask.filling(((0, 0, 0), (1, 1, 1))), Mask.empty()))

    def worst(self, pair: Pair) -> Values:
        values = {"Num_FP": inf, "Sensitivity": 0, "Specificity": 0}
        for name, value in self.failure(pair).items():
            values[_legacy_name(name)] = values[LESION_WISE + name] = value
        return values

    def without_size_limit(self, pair: Pair) -> Values:
        if pair.status in ("missed", "spurious") and not pair.derived(self.lesions).pairs:
            return {LESION_WISE + name: value for name, value in self.failure(pair).items()}
        return {}

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        rule = "a missed or spurious region scores as perfect if all its lesions are below the size limit"
        small = Caveat("official-small-lesions", rule, self.without_size_limit)
        if self.counts_false_lesions:
            return (small,)
        with_false = partial(self.lesion_wise, with_false=True)
        return small, Caveat("official-false-lesions", "false lesions cost nothing", with_false)


def _legacy_name(name: str) -> str:
    return f"Legacy {name}" if name.startswith("NSD") else f"Legacy_{name}"


@dataclass(frozen=True, eq=False)
class _Track2024(_Track):
    """The prediction is grouped too, lesions are merged through other tissues, and there is NSD."""

    own_dilations: Mapping[str, int] = immutabledict()  # by region
    own_size_limits: Mapping[str, float] = immutabledict()
    merged_through: Mapping[str, Sequence[str]] = immutabledict()  # by region, the other tissues in turn
    erases_by_volume: bool = False  # otherwise the size limit counts a predicted group's voxels
    erases_in_whole_region: bool = True

    def lesions(self, pair: Pair) -> Lesions:
        ours, theirs = self._merged(pair, "reference"), self._merged(pair, "prediction")
        pieces = {number: group.voxels for number, group in enumerate(theirs, 1)}
        size_limit = self.own_size_limits.get(pair.match.name, self.size_limit)
        return lesions_within_reach(in_millimetres(pair), ours, pieces, size_limit)

    def whole_region(self, pair: Pair) -> Pair:
        if not self._erases(pair):
            return in_millimetres(pair)
        kept = Mask.union(pair.derived(self.lesions).overlaps.predictions.values())
        return in_millimetres(with_masks(pair, pair.reference, kept))

    def _erases(self, pair: Pair) -> bool:
        kept = pair.derived(self.lesions).overlaps.predictions.values()
        return self.erases_in_whole_region and sum(group.count for group in kept) < pair.prediction.count

    def _without_erasing(self, pair: Pair) -> Values:
        return self.legacy_scores(in_millimetres(pair)) if self._erases(pair) else {}

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        if not self.erases_in_whole_region:
            return super().caveats
        rule = "small predicted lesions are erased before a whole region is scored"
        return *super().caveats, Caveat("official-erased", rule, self._without_erasing)

    def scores(self, pair: Pair) -> Values:
        return super().scores(pair) | {f"NSD @ {mm}": _nsd(pair, mm) for mm in NSD_TOLERANCES_MM}

    def _groups(self, pair: Pair, region: str, side: str) -> list[Group]:
        """Before any merging, in the order in which a scan of the array meets them."""
        mask = getattr(pair, side) if region == pair.match.name else _tissue(pair, region, side)
        dilations = self.own_dilations.get(region, self.dilations)
        groups = mask.derived(grouped, pair.grid, dilations, array_order(pair.grid))
        if side == "reference":
            return list(groups)
        voxel_size = voxel_mm3(pair) if self.erases_by_volume else 1
        size_limit = self.own_size_limits.get(region, self.size_limit)
        return [group for group in groups if group.voxels.count * voxel_size > size_limit]

    def _merged(self, pair: Pair, side: str) -> list[Group]:
        groups = self._groups(pair, pair.match.name, side)
        for tissue in self.merged_through.get(pair.match.name, ()):
            if len(groups) > 1:
                groups = _merged_through(groups, self._groups(pair, tissue, side), pair.grid.ndim)
        return groups


def _tissue(pair: Pair, name: str, side: str) -> Mask:
    """Where NETC is not scored, it is what the core holds beside ET."""
    regions: dict[str, Mask] = {match.name: getattr(match, side) for match in pair.scene.matches}
    if name == "NETC" and name not in regions:
        return regions["TC"] - regions.get("ET", Mask.empty())
    return regions.get(name, Mask.empty())


def _merged_through(groups: Sequence[Group], others: Sequence[Group], ndim: int) -> list[Group]:
    """Each group picks the first of the others that it touches, and those with the same pick become one."""
    surroundings = {place: group.voxels.dilated(ndim, 18) for place, group in enumerate(groups)}
    touched = partners_by_reference(shared_counts(surroundings, {n: other.voxels for n, other in enumerate(others)}))
    by_pick: dict[int, list[Group]] = {}
    for place, picks in touched.items():
        by_pick.setdefault(min(picks), []).append(groups[place])
    merged = [
        Group(Mask.union(group.voxels for group in own), Mask.union(group.reach for group in own))
        for own in by_pick.values()
    ]
    return merged + [group for place, group in enumerate(groups) if place not in touched]


def _lesion_wise(name: str, track: _Track, labels: Mapping[str, str] = REGIONS) -> Challenge:
    year, _, track_name = name.removeprefix("brats").partition("-")
    nsd = [f"{LESION_WISE}NSD @ {mm}" for mm in NSD_TOLERANCES_MM if isinstance(track, _Track2024)]
    return Challenge(
        name,
        f"BraTS {year} {track_name.upper()}",
        score=track.score,
        worst=track.worst,
        ranking=Ranking({f"{LESION_WISE}Dice": "higher", f"{LESION_WISE}HD95": "lower"}),
        labels=labels,
        parts=PARTS if labels.items() >= REGIONS.items() else {},
        settings={
            "metrics": ["dice", "hd95"],
            "convention": "deepmind",
            "lesions": {"rules": name if name in BRATS_RULES else "overlap"},
        },
        caveats=track.caveats,
        shown=(f"{LESION_WISE}Dice", f"{LESION_WISE}HD95", *nsd, "Legacy_Dice", "Legacy_HD95"),
    )


_GLIOMA_2024 = _Track2024(
    dilations=3,
    size_limit=20,
    penalty=337,
    own_dilations={"NETC": 5, "RC": 5},  # SNFH was meant to have 5 too, but the official code misspells its name
    own_size_limits={"ET": 10},
    merged_through={"NETC": ("ET", "RC"), "ET": ("NETC", "RC"), "RC": ("ET", "NETC"), "SNFH": ("ET", "RC", "NETC")},
)
CHALLENGES = (
    Challenge(
        "brats2021",
        "BraTS 2021",
        score=_whole_regions,
        worst=lambda pair: {"Dice": 0, "Hausdorff95": diagonal_in_voxels(pair), "Sensitivity": 0, "Specificity": 0},
        ranking=Ranking({"Dice": "higher", "Hausdorff95": "lower"}),
        labels={"WT": "1+2+4", "TC": "1+4", "ET": "4"},
        parts=PARTS,
        settings={"metrics": ["dice", "hd95"], "convention": "medpy"},
        caveats=(Caveat("official-voxels", "HD95 is in voxels and not in mm", _hausdorff95_in_mm),),
    ),
    *(_lesion_wise(name, _Track(dilations, size_limit)) for name, (dilations, size_limit) in BRATS_RULES.items()),
    _lesion_wise(
        "brats2024-gli", _GLIOMA_2024, {"WT": "1+2+3", "TC": "1+3", "NETC": "1", "SNFH": "2", "ET": "3", "RC": "4"}
    ),
    _lesion_wise("brats2024-ssa", _Track2024(dilations=3, size_limit=50, merged_through={"ET": ("NETC",)})),
    _lesion_wise(
        "brats2024-met",
        _Track2024(
            dilations=1, size_limit=2, penalty=None, merged_through={"ET": ("NETC",)}, erases_in_whole_region=False
        ),
        REGIONS | {"RC": "4"},
    ),
    _lesion_wise(
        "brats2024-ped",
        _Track2024(dilations=5, size_limit=10),
        {"WT": "1+2+3+4", "TC": "1+2+3", "ET": "1", "NETC": "2", "CC": "3", "ED": "4"},
    ),
    _lesion_wise(
        "brats2024-men-rt",
        _Track2024(dilations=1, size_limit=50, penalty=None, counts_false_lesions=False, erases_by_volume=True),
        {"GTV": "1"},
    ),
)
