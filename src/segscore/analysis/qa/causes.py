"""Where in the image a method's gross errors lie, which hints at their cause.

For each method, `qa` gathers the errors beyond `qa.gross_mm`. They form a pattern if they come from at least three
cases, and two thirds of them share a zone of the image:

- `edge`: the outer fifth of the way from the centre to the edge in the axial plane, or within 10 mm of any face.
  Suspect cropping or reading.
- `centre`: the inner fifth. Suspect an artefact or the reconstruction.
- `scattered`: neither zone holds two thirds. Suspect the model.

The pattern is `too-few` below three cases, and `unknown` for structure sets that were scored without their scan.
"""

from collections import Counter
from collections.abc import Sequence
from math import isnan
from typing import NamedTuple

from segscore.analysis.qa.verdicts import Judgement
from segscore.base.types import Row, number_in
from segscore.base.wording import counted
from segscore.masks.grid import HEADER_ROUNDING
from segscore.runs.scores import scan_of

# In the axial plane, 0 is the image's centre and 1 its edge.
EDGE_FROM, CENTRE_TO = 0.8, 0.2
EDGE_WITHIN_MM = 10.0
FEWEST_CASES = 3
CLUSTER_SHARE = 2 / 3
_MEANINGS = {
    "edge": "They cluster at the image's edge: suspect cropping or reading.",
    "centre": "They cluster at the image's centre: suspect an artefact or the reconstruction.",
    "scattered": "They are scattered: suspect the model.",
    "unknown": "The image's extent is not known: evaluate with the scans to look for a pattern.",
    "too-few": f"It takes {FEWEST_CASES} cases to tell a pattern.",
}


class GrossErrors(NamedTuple):
    """One method's hot spots beyond the gross limit, counted by where they lie."""

    method: str
    cases: int
    edge: int
    centre: int
    elsewhere: int
    unplaced: int  # where the image's extent is not known

    @property
    def total(self) -> int:
        return self.edge + self.centre + self.elsewhere + self.unplaced

    @property
    def pattern(self) -> str:
        if self.cases < FEWEST_CASES:
            return "too-few"
        if max(self.edge, self.centre) / self.total < CLUSTER_SHARE:
            return "unknown" if self.unplaced else "scattered"
        return "edge" if self.edge > self.centre else "centre"

    def __str__(self) -> str:
        found = f"{counted(self.total, 'gross error')} in {counted(self.cases, 'case')}"
        if self.unplaced < self.total:
            found += f" ({self.edge} at the edge, {self.centre} at the centre, {self.elsewhere} elsewhere)"
        return f"{self.method}: {found}. {_MEANINGS[self.pattern]}"


def gross_errors(judged: Sequence[Judgement]) -> list[GrossErrors]:
    """An entry for each method that has any. A missed or spurious structure has no distance, and is left out."""
    spots: dict[str, list[Row]] = {}
    for judgement in judged:
        if not judgement.contour.scored:
            continue
        for spot in judgement.contour.hotspots:
            if number_in(spot, "distance_mm") > judgement.limits.gross_mm * HEADER_ROUNDING:
                spots.setdefault(str(spot["method"]), []).append(spot)
    return [_counted_by_zone(method, own) for method, own in spots.items()]


def _counted_by_zone(method: str, spots: Sequence[Row]) -> GrossErrors:
    zones = Counter(map(_zone, spots))
    return GrossErrors(
        method,
        cases=len(set(map(scan_of, spots))),
        edge=zones["edge"],
        centre=zones["centre"],
        elsewhere=zones["elsewhere"],
        unplaced=zones["unplaced"],
    )


def _zone(spot: Row) -> str:
    from_centre = number_in(spot, "from_centre")
    if isnan(from_centre):
        return "unplaced"
    if from_centre >= EDGE_FROM or number_in(spot, "to_edge_mm") <= EDGE_WITHIN_MM:
        return "edge"
    return "centre" if from_centre <= CENTRE_TO else "elsewhere"
