"""Small tables of rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from segscore.base.types import Row
from segscore.base.wording import counted

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Sheet:
    """Rows under fixed columns, as one CSV file holds them.

    Attributes
    ----------
    columns
        The names of the columns, in order.
    rows
        One dictionary per row.
    """

    columns: tuple[str, ...]
    rows: list[Row]

    def __repr__(self) -> str:
        return f"<segscore.{type(self).__name__}: {counted(len(self.rows), 'row')} of {', '.join(self.columns)}>"

    def to_frame(self) -> "pd.DataFrame":
        """The rows as a pandas data frame."""
        import pandas as pd

        frame = pd.DataFrame(self.rows, columns=list(self.columns))
        return frame.astype({"label": "Int64"}) if "label" in frame else frame
