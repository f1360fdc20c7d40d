"""The protocol's `[clinical]` section."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Literal

from immutabledict import immutabledict
from msgspec import Meta

from segscore.base.by_structure import for_structure, refuse_repeated_names
from segscore.base.lists import as_list
from segscore.base.names import name_key
from segscore.masks.grid import HEADER_ROUNDING
from segscore.protocol.dose_terms import Constraint, gray_per, parse_constraint, parse_statistic
from segscore.protocol.section import Positive, Section

Texts = str | tuple[str, ...]
Name = int | str  # a structure's label, or its name


class Staging(Section, frozen=True):
    """Categories by size. A size equal to a cut-off is in the lower one, as in TNM."""

    #: The size that decides the stage.
    by: Literal["volume", "diameter", "axial_diameter"]
    #: The rising limits between the stages, in millilitres or millimetres.
    cutoffs: Annotated[tuple[Positive, ...], Meta(min_length=1)]
    #: The names of the stages: one more than there are cut-offs.
    names: tuple[str, ...] = ()

    def validate(self) -> None:
        if any(low >= high for low, high in pairwise(self.cutoffs)):
            raise ValueError("`cutoffs` must rise")
        if self.names and not len(self.names) == len(set(self.names)) == len(self.cutoffs) + 1:
            raise ValueError(f"these cut-offs need {len(self.cutoffs) + 1} different `names`")

    def stage_of(self, size: float) -> int:
        """The category's number, from 1."""
        return 1 + bisect_left(self.cutoffs, size / HEADER_ROUNDING)

    def stage_names(self, unit: str) -> tuple[str, ...]:
        between = (f"{low:g} to {high:g}" for low, high in pairwise(self.cutoffs))
        ranges = f"up to {self.cutoffs[0]:g}", *between, f"over {self.cutoffs[-1]:g}"
        return self.names or tuple(f"{sizes} {unit}" for sizes in ranges)


class ClinicalSettings(Section, frozen=True):
    """What the metrics of dose, margins and stages need to know."""

    #: `radiotherapy` gives the clinic's headings, and positions in DICOM's coordinates.
    wording: Literal["research", "radiotherapy"] = "research"
    #: The figures to compute for each contour, in the terms of TG-263.
    dose_statistics: Texts = ("Dmean", "Dmax", "D95%")
    #: The dose that counts as 100%.
    prescription_gy: Positive | None = None
    #: Whether all plans of a scan are delivered, as a plan and its boost are, so that their doses add up.
    sum_plans: bool = False
    #: Take the dose files as the whole treatment, although no RTPLAN shows that they are.
    dose_is_total: bool = False
    #: What holds beyond the dose grid. `undefined` leaves the figures of a contour empty that reaches there.
    outside_dose: Literal["undefined", "zero"] = "undefined"
    #: By structure, one constraint or a list, as in `{ SpinalCord = "Max[Gy] < 45" }`.
    constraints: Mapping[str, Texts] = immutabledict()
    #: By structure, those to which its margin is measured, as in `{ tumour = ["portal vein", "artery"] }`.
    margins: Mapping[str, Name | tuple[Name, ...]] = immutabledict()
    #: By structure, its categories of size.
    stages: Mapping[str, Staging] = immutabledict()

    def validate(self) -> None:
        for table in (self.constraints, self.margins, self.stages):
            refuse_repeated_names(table)
        statistics = [parse_statistic(text) for text in as_list(self.dose_statistics)]
        statistics += [stated.statistic for name in self.constraints for stated in self.constraints_on(name, None)]
        for statistic in statistics:
            if statistic.needs_prescription:
                gray_per("%", self.prescription_gy, statistic.title)

    @property
    def structure_names(self) -> list[str]:
        """The structures for which something is set."""
        return [*self.constraints, *self.margins, *self.stages]

    def constraints_on(self, structure: str, label: int | None) -> list[Constraint]:
        texts = as_list(for_structure(self.constraints, structure, label))
        return [parse_constraint(text, self.prescription_gy) for text in texts]

    def neighbours_of(self, structure: str, label: int | None) -> list[str]:
        """The structures to which this one's margin is wanted."""
        return [str(name) for name in as_list(for_structure(self.margins, structure, label))]

    def implied_metrics(self, has_dose: bool) -> tuple[str, ...]:
        """The columns that these settings, or a dose, ask for without being named."""
        names: list[str] = []
        if has_dose:
            for text in as_list(self.dose_statistics):
                name = parse_statistic(text).name
                names += f"reference_{name}", f"prediction_{name}", f"{name}_difference", f"{name}_error"
            names.append("dose_coverage")
            if self.constraints:
                names += "constraints_changed", "constraints_broken", "constraints_hidden"
        for neighbours in self.margins.values():
            for neighbour in as_list(neighbours):
                name = column_word(str(neighbour))
                names += f"reference_margin_to_{name}", f"prediction_margin_to_{name}"
                names += f"margin_difference_to_{name}", f"margin_error_to_{name}"
        if self.stages:
            names += "reference_stage", "prediction_stage", "stage_changed"
        return tuple(dict.fromkeys(names))


def column_word(structure: str) -> str:
    """A structure's name as part of a column's name."""
    return re.sub(r"[\s,.\-]+", "_", structure.strip().lower())


def is_called(word: str, structure: str, label: int | None) -> bool:
    """Whether a word from a column's name means this structure."""
    return name_key(column_word(word)) in (name_key(column_word(structure)), str(label))
