"""The protocol's `[statistics]` section."""

from msgspec import Struct, field


class StatisticsSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """What changes a summary but no row of results."""

    # Summaries give the share of cases that are better than each of these.
    limits: dict[str, float] = field(default_factory=lambda: {"hd95": 2.0})
