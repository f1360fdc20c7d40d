"""The protocol's `[qa]` section."""

from msgspec import Struct


class QaSettings(Struct, frozen=True, forbid_unknown_fields=True):
    min_dice: float = 0.7
