"""In plain words, why the conventions disagree on one pair."""

from collections.abc import Iterator, Sequence

import numpy as np

from segscore.analysis.explain.trials import under_conventions
from segscore.base.wording import counted
from segscore.masks.components import component_labels
from segscore.masks.mask import Mask
from segscore.measures.pair import Pair
from segscore.metrics.registry import find_metric
from segscore.protocol.convention import PRESETS, Convention
from segscore.surfaces.distances import Directed

ANISOTROPIC_FROM = 1.5  # the longest side of a voxel over the shortest
_OPEN = Convention("open", border="open")
_EMPTY = {
    "missed": "The prediction is empty, so every distance is infinite under every convention.",
    "spurious": "The reference is empty, so every distance is infinite under every convention.",
}
_OTHERS_ON_EMPTY = (
    "Libraries differ here, and no convention copies them: seg-metrics and the Synapse scripts give 0, the best "
    "score; BraTS gives 374; Metrics Reloaded gives NaN; MedPy and SimpleITK raise an error."
)


def reasons(pair: Pair) -> list[str]:
    """One paragraph for each cause that is present."""
    if pair.status != "ok":
        return [f"{_EMPTY[pair.status]} {_OTHERS_ON_EMPTY}"] if pair.status in _EMPTY else ["Both masks are empty."]
    conventions = [*(PRESETS[name] for name in ("voxel", "medpy", "plastimatch", "surfel", "mesh", "smooth")), _OPEN]
    causes = _Causes(list(under_conventions(pair, conventions)))
    if not causes.voxel.distances.sides:
        return ["Neither mask has a surface among the voxels that are scored."]
    if pair.reference.count == pair.prediction.count == pair.shared_count:
        return ["The masks are identical, so every distance is 0 under every convention."]
    return [*causes.sizes(), *causes.directions(), *causes.strays(), *causes.border(), *causes.anisotropy()]


class _Causes:
    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.under = {pair.convention.name: pair for pair in pairs}
        self.voxel = self.under["voxel"]
        self.grid, distances = self.voxel.grid, self.voxel.distances
        self.sides = {"reference": distances.reference_to_prediction, "prediction": distances.prediction_to_reference}
        self.voxels = "voxels" if self.grid.ndim == 3 else "pixels"

    def length(self, value: float) -> str:
        return f"{value:.2f} {self.grid.unit}"

    def score(self, metric: str, convention: str) -> str:
        return self.length(find_metric(metric).value(self.under[convention]))

    def sizes(self) -> Iterator[str]:
        counts = [len(side.distances) for side in self.sides.values()]
        mesh = self.under["mesh"].distances
        areas = " and ".join(f"{s.size:,.0f}" for s in (mesh.reference_to_prediction, mesh.prediction_to_reference))
        yield (
            f"Surface sizes. The reference has {counts[0]:,} surface {self.voxels} and the prediction {counts[1]:,} "
            f"({areas} {self.grid.unit}{'²' if self.grid.ndim == 3 else ''} as meshes). ASSD gives the larger surface "
            f"more weight and is {self.score('assd', 'voxel')}; MASD weighs both alike and is "
            f"{self.score('masd', 'voxel')}. Measured between surfels, ASSD is {self.score('assd', 'surfel')}, "
            f"and between meshes {self.score('assd', 'mesh')}."
        )

    def directions(self) -> Iterator[str]:
        def spread(side: Directed) -> str:
            if not len(side.distances):
                return "there is no distance"
            median, high, most = (self.voxel.distances.percentile(percent, (side,)) for percent in (50, 95, 100))
            return f"the median is {median:.2f}, the 95th percentile {high:.2f} and the largest {self.length(most)}"

        yield (
            f"Directions. From reference to prediction {spread(self.sides['reference'])}; from prediction to "
            f"reference {spread(self.sides['prediction'])}. HD95 is {self.score('hd95', 'voxel')} as the larger "
            f"direction (voxel, monai), {self.score('hd95', 'medpy')} with both pooled (medpy, panoptica) and "
            f"{self.score('hd95', 'plastimatch')} as their mean (Plastimatch's rules, here on exact distances)."
        )

    def strays(self) -> Iterator[str]:
        """A percentile jumps when far pieces make up just over 5% of what is counted."""
        pooled_count = sum(len(side.distances) for side in self.sides.values())
        surfel = self.under["surfel"].distances
        for whose, mask, other, by_area in (
            ("reference", self.voxel.reference, self.voxel.prediction, surfel.reference_to_prediction),
            ("prediction", self.voxel.prediction, self.voxel.reference, surfel.prediction_to_reference),
        ):
            labels, _ = component_labels(mask, self.grid.ndim, 26)
            touching = labels[np.searchsorted(mask.runs[:, 0], (mask & other).runs[:, 0], side="right") - 1]
            is_stray = ~np.isin(labels, touching)
            stray, side = Mask(mask.runs[is_stray]), self.sides[whose]
            distances = side.distances[stray.contains(side.elements.keys)]
            if not len(distances) or not by_area.size:
                continue
            area = by_area.weighted_sum(stray.dilated(self.grid.ndim, 26).contains(by_area.elements.keys))
            shares = len(distances) / len(side.distances), area / by_area.size, len(distances) / pooled_count
            count = len(np.unique(labels[is_stray]))
            effect = (
                "Each share is under 5%, so HD95 mostly ignores these components, but HD does not."
                if max(shares) < 0.05
                else "Each share is over 5%, so these components affect HD95 under every convention."
                if min(shares) > 0.05
                else "They affect HD95 only at a share over 5%, so it jumps from one convention to the next."
            )
            yield (
                f"Stray components. The {whose} has {counted(count, 'component')} that the other mask does "
                f"not overlap, up to {self.length(float(distances.max()))} away. That is {shares[0]:.1%} of its "
                f"surface {self.voxels}, {shares[1]:.1%} of its surfel {'area' if self.grid.ndim == 3 else 'length'} "
                f"and {shares[2]:.1%} of both surfaces pooled. {effect}"
            )

    def border(self) -> Iterator[str]:
        opened = self.under["open"].distances
        left = opened.reference_to_prediction, opened.prediction_to_reference
        cut = [
            f"{1 - len(kept.distances) / len(side.distances):.1%} of the {whose}'s"
            for (whose, side), kept in zip(self.sides.items(), left, strict=True)
            if len(kept.distances) < len(side.distances)
        ]
        if cut:
            yield (
                f"Image border. {' and '.join(cut)} surface {self.voxels} are surface only because the image ends "
                f"there. mikan and seg-metrics leave those out, and without them HD95 is "
                f"{self.score('hd95', 'open')} and ASSD {self.score('assd', 'open')}."
            )

    def anisotropy(self) -> Iterator[str]:
        spacing = self.grid.spacing[-self.grid.ndim :]
        sizes = " × ".join(f"{size:.3g}" for size in self.grid.array_spacing)
        if not self.grid.is_regular:
            yield (
                f"Irregular grid. It has {self.grid.irregularity_text}. Every row here measures between true "
                "positions, whereas other libraries take one spacing and right angles."
            )
        elif max(spacing) >= ANISOTROPIC_FROM * min(spacing):
            yield (
                f"Anisotropy. The {self.voxels} are {sizes} mm. "
                f"Counting them gives small faces as much weight as faces {max(spacing) / min(spacing):.1f} times as "
                f"large, and distances along the long side come in steps of {max(spacing):.3g} mm. HD95 is "
                f"{self.score('hd95', 'voxel')} by count, and by area {self.score('hd95', 'surfel')} (surfel) or "
                f"{self.score('hd95', 'mesh')} (mesh). The most accurate on such a grid is the smooth surface, with "
                f"{self.score('hd95', 'smooth')}."
            )
