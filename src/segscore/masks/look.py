"""What stored values look like. The looks of a source's files add up, and decide how all of them are read."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

WHITE, DEEP_WHITE = 255, 65535
# Alone in a source, one of these is the inside of a binary mask. 0 is a label only beside another background.
BINARY_VALUES = frozenset({WHITE, DEEP_WHITE, 0})
ROUNDING, MAX_OVERSHOOT = 1e-3, 0.3  # by which probabilities pass 0 and 1, the second after interpolation
_TELLING_LABELS = BINARY_VALUES | {1}


class SoftLook(Struct, frozen=True):
    """Values that are no labels: probabilities, logits, grey levels or intensities."""

    files: int
    lowest: float
    highest: float
    is_whole: bool
    has_middle: bool  # whole values from 64 to 191, between which a threshold would have to choose

    @property
    def full_scale(self) -> int | None:
        """What stands for certainty, if these can only be probabilities."""
        if self.is_whole and self.lowest >= 0 and self.highest > 1:
            return WHITE if self.highest <= WHITE else DEEP_WHITE
        slack = MAX_OVERSHOOT if self.highest > 1 else ROUNDING
        return 1 if self.lowest >= -slack and self.highest <= 1 + slack else None

    @property
    def is_black_and_white(self) -> bool:
        """Whether every reasonable threshold gives the same mask, as with the ringing of a JPEG."""
        return self.is_whole and not self.has_middle and self.lowest >= 0 and WHITE // 2 < self.highest <= WHITE


class Look(Struct, frozen=True):
    """Of one file, or of several together."""

    soft: SoftLook | None = None
    label_files: int = 0  # the files that hold labels, and are not empty
    telling_labels: frozenset[int] = frozenset()  # those among them that a binary mask may have
    has_other_labels: bool = False
    lowest_label: int = 0
    highest_label: int = 0
    mixed_files: int = 0  # those that hold several labels
    dark_files: int = 0  # those that hold no value above 1
    borders: tuple[tuple[int | str, int], ...] = ()  # each value that fills a border, and in how many files
    has_two_values: bool = False  # whether a file with such a border holds anything else
    mesh_fits: tuple[str, ...] | None = None  # of a prediction, if it or its reference is a mesh of unknown space

    @staticmethod
    def of_labels(labels: list[int]) -> "Look":
        if not labels:
            return Look()
        telling = _TELLING_LABELS.intersection(labels)
        return Look(
            label_files=1,
            telling_labels=telling,
            has_other_labels=len(telling) < len(labels),
            lowest_label=min(labels),
            highest_label=max(labels),
            mixed_files=int(len(labels) > 1),
            dark_files=int(max(labels) == 1),
        )

    @property
    def files(self) -> int:
        """Those that are not empty."""
        return self.label_files + (self.soft.files if self.soft else 0)

    @property
    def is_plain(self) -> bool:
        """Whether the values can only be labels, each standing for itself."""
        return not (self.soft or self.borders or self.mesh_fits) and BINARY_VALUES.isdisjoint(self.telling_labels)

    @property
    def is_binary(self) -> bool:
        """Whether each file that holds labels has just one, and that is 1 or stands for it."""
        return not (self.has_other_labels or self.mixed_files)


def merged(looks: Iterable[Look]) -> Look:
    all_looks = list(looks)
    if len(all_looks) == 1:
        return all_looks[0]
    borders: Counter[int | str] = Counter()
    for look in all_looks:
        borders.update(dict(look.borders))
    return Look(
        soft=merged_soft([look.soft for look in all_looks if look.soft]),
        label_files=sum(look.label_files for look in all_looks),
        telling_labels=frozenset().union(*(look.telling_labels for look in all_looks)),
        has_other_labels=any(look.has_other_labels for look in all_looks),
        lowest_label=min((look.lowest_label for look in all_looks if look.label_files), default=0),
        highest_label=max((look.highest_label for look in all_looks), default=0),
        mixed_files=sum(look.mixed_files for look in all_looks),
        dark_files=sum(look.dark_files for look in all_looks),
        borders=tuple(borders.most_common()),
        has_two_values=any(look.has_two_values for look in all_looks),
        mesh_fits=tuple(sorted({fit for look in all_looks for fit in look.mesh_fits or ()})) or None,
    )


def merged_soft(looks: list[SoftLook]) -> SoftLook | None:
    if not looks:
        return None
    return SoftLook(
        files=sum(look.files for look in looks),
        lowest=min(look.lowest for look in looks),
        highest=max(look.highest for look in looks),
        is_whole=all(look.is_whole for look in looks),
        has_middle=any(look.has_middle for look in looks),
    )
