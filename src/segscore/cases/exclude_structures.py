"""Leaving out the structures that the protocol's scope excludes."""

from collections.abc import Iterator

from segscore.base.names import name_key
from segscore.base.organs.roles import is_helper
from segscore.cases.name_structures import title_of
from segscore.cases.place_masks import Sides
from segscore.cases.preprocess import without_structures
from segscore.masks.segmentation import Segmentation, Structure
from segscore.measures.pair import Match
from segscore.protocol.schema import Protocol


def without_helpers(sides: Sides, protocol: Protocol) -> tuple[Sides, list[str]]:
    """Also the names of those that were left out. They go before matching, where one could pass for an organ."""
    if protocol.labels or not protocol.scope.exclude_helpers or not all(side.has_names for side in sides):
        return sides, []
    names = [title_of(structure) for side in sides for structure in _helpers(side)]
    keys = set(map(name_key, names))
    return Sides(*(without_structures(side, keys) for side in sides)), names


def _helpers(side: Segmentation) -> Iterator[Structure]:
    return (structure for structure in side.structures if structure.name and is_helper(structure.name))


def without_excluded(matches: tuple[Match, ...], protocol: Protocol) -> tuple[tuple[Match, ...], list[Match]]:
    """Also those that were left out. After matching, a name also stands for the other side's number."""
    if not protocol.scope.exclude:
        return matches, []
    excluded = [match for match in matches if protocol.scope.excludes(match.name, match.label)]
    return tuple(match for match in matches if not protocol.scope.excludes(match.name, match.label)), excluded
