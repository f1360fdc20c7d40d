"""What comes of scoring one case."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from segscore.base.types import Row
from segscore.cases.case_notes import CaseNotes
from segscore.cases.prepare import PreparedCase
from segscore.masks.mask import Mask
from segscore.measures.pair import Match, Scene


class Sketch:
    """Just enough of a case to draw it: each method's masks, without all that was measured on them."""

    def __init__(self, prepared: PreparedCase) -> None:
        self.scenes: Mapping[str, Scene] = {
            method: _bare(own.scene) for method, own in prepared.methods.items() if not own.refusal
        }


def _bare(scene: Scene) -> Scene:
    """A mask keeps its surfaces, so each is made anew from its runs."""
    matches = [
        Match(m.name, m.label, Mask(m.reference.runs), Mask(m.prediction.runs), error=m.error) for m in scene.matches
    ]
    unknown = Mask(scene.unknown.runs) if scene.unknown else None
    return Scene(scene.grid, tuple(matches), scene.reference_grid, unknown=unknown)


class CaseResult(Struct, frozen=True, kw_only=True):
    """One case's rows, before the run adds the structures that only other cases hold."""

    notes: CaseNotes
    rows: list[Row]
    tables: dict[str, list[Row]]
    blanks: dict[str, Row]  # by method: the row of a structure that this case lacks
    sketch: Sketch | None = None  # of a case in memory, which cannot be read again for its pictures

    def with_facts(self, **changes: Any) -> "CaseResult":
        return replace(self, notes=replace(self.notes, facts=replace(self.notes.facts, **changes)))


def by_protocol(results: list[CaseResult], protocol_count: int) -> list[list[CaseResult]]:
    """Each protocol's results, from a list in which the protocols take turns."""
    return [results[place::protocol_count] for place in range(protocol_count)]


def in_turns(each_protocol: Iterable[list[CaseResult]]) -> list[CaseResult]:
    """The reverse of `by_protocol`."""
    return [result for frame in zip(*each_protocol, strict=True) for result in frame]
