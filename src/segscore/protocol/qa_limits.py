"""The protocol's `[qa]` section."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from immutabledict import immutabledict
from msgspec import Meta
from msgspec.structs import asdict

from segscore.base.by_structure import for_structure, refuse_repeated_names
from segscore.protocol.scope import is_among
from segscore.protocol.section import NonNegative, Section, Share

Count = Annotated[int, Meta(ge=0)]
Gate = Literal["category", "size-limit", "three-step"]
Bounds = Mapping[str, Annotated[float, Meta(gt=-1e9, lt=1e9)]]
BoundKind = Literal["at_least", "at_most", "within"]


class Bound(NamedTuple):
    metric: str
    kind: BoundKind
    limit: float


class Limits(Section, frozen=True):
    """What one contour is held to."""

    #: A contour below this Dice has a low overlap.
    min_dice: Share = 0.7
    #: A contour above this HD, in mm, has a local error.
    max_hd: NonNegative = 20.0
    #: The size limit on HD is k·√V, in mm, with V the reference's volume in cm³.
    k: NonNegative = 1.3
    #: The Dice that the gate `three-step` asks for.
    accept_dice: Share = 0.75
    #: How far HD may lie above the baseline's 90th percentile.
    drift_percent: NonNegative = 15.0
    #: How many pieces a prediction may have beyond the reference's.
    extra_pieces: Count = 0
    #: Errors beyond this distance are searched for a common cause.
    gross_mm: NonNegative = 50.0
    #: Lower limits on any metrics, as in `{ nsd = 0.8 }`. `evaluate` computes every metric that has a limit.
    at_least: Bounds = immutabledict()
    #: Upper limits, as in `{ hd95 = 5 }`.
    at_most: Bounds = immutabledict()
    #: Limits on both sides of 0, for signed metrics, as in `{ rvd = 0.2 }`.
    within: Bounds = immutabledict()

    @property
    def bounds(self) -> list[Bound]:
        kinds: dict[BoundKind, Bounds] = {"at_least": self.at_least, "at_most": self.at_most, "within": self.within}
        return [Bound(metric, kind, limit) for kind, own in kinds.items() for metric, limit in own.items()]


class OwnLimits(Section, frozen=True):
    """The limits in which one structure differs from the rest."""

    min_dice: Share | None = None
    max_hd: NonNegative | None = None
    k: NonNegative | None = None
    accept_dice: Share | None = None
    drift_percent: NonNegative | None = None
    extra_pieces: Count | None = None
    gross_mm: NonNegative | None = None
    at_least: Bounds = immutabledict()
    at_most: Bounds = immutabledict()
    within: Bounds = immutabledict()


class QaSettings(Limits, frozen=True):
    """The limits that `segscore qa` holds contours to. The defaults are starting points, and no clinical standards."""

    #: What a contour must pass.
    gate: Gate = "category"
    #: Whether a baseline's k replaces the `k` above.
    use_fitted_k: bool = True
    #: By a structure's name or label, the limits in which it differs, as in `[qa.structures."Parotid*"]`. A structure's
    #: own limit comes first, then that of a name with `*`, then a baseline's k.
    structures: Mapping[str, OwnLimits] = immutabledict()

    def validate(self) -> None:
        refuse_repeated_names(self.structures)

    @property
    def bounded_metrics(self) -> tuple[str, ...]:
        tables: list[Limits | OwnLimits] = [self, *self.structures.values()]
        return tuple(name for own in tables for name in (*own.at_least, *own.at_most, *own.within))

    def limits_for(self, structure: str, label: int | None, fitted_k: float | None = None) -> Limits:
        """A structure's own limit comes first, then that of a name with a star, a baseline's k, the shared limit."""
        limits = {name: getattr(self, name) for name in Limits.__struct_fields__}
        if fitted_k is not None and self.use_fitted_k:
            limits["k"] = fitted_k
        families = [own for name, own in self.structures.items() if "*" in name and is_among(structure, label, [name])]
        for own in (*families, for_structure(self.structures, structure, label) or OwnLimits()):
            for name, value in asdict(own).items():
                if value is not None:
                    limits[name] = {**limits[name], **value} if isinstance(value, Mapping) else value
        return Limits(**limits)
