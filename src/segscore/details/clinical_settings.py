"""The protocol's `[clinical]` section."""

from msgspec import Struct


class ClinicalSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """What dose, margin and stage metrics need to know."""

    def implied_metrics(self, has_dose: bool) -> tuple[str, ...]:
        """The columns that these settings, or a dose, ask for without being named."""
        return ()
