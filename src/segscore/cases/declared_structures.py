"""The structures that a protocol itself names, before any case is seen."""

from segscore.cases.exclude_structures import without_excluded
from segscore.cases.match_structures import Matcher
from segscore.cases.prepare import INSTANCES, NO_GRID
from segscore.cases.preprocess import ignored_keys, without_structures
from segscore.cases.read_case import named
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Structure
from segscore.protocol.schema import Protocol


def declared_structures(protocol: Protocol) -> list[str]:
    """As the rows call them, for a case of plain label maps that holds every label with a name."""
    if protocol.lesions.instances:
        return [INSTANCES]
    groups = [labels if isinstance(labels, tuple) else (labels,) for labels in protocol.reading.names.values()]
    structures = tuple(Structure(Mask.empty(), label) for label in sorted(set().union(*groups) - {0}))
    side = without_structures(named(Segmentation("", NO_GRID, structures), protocol, ()), ignored_keys(protocol))
    matches, _ = without_excluded(tuple(Matcher(side, side).matches(protocol.scored_labels)), protocol)
    return [match.name for match in matches]
