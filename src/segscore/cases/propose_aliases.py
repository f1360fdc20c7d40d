"""A table of the names in a cohort's files and of what they may mean, for the user to review.

`check --write-aliases FILE` writes the columns `alias`, `name`, `accept` and `why`, and in `inputs` and `files` who
uses the name and how often. Only rows whose `accept` is `yes` rename anything. An unknown name needs both a `name` and
a `yes`. A `no` beside a known spelling keeps `--names tg263` from renaming it.

The file also holds the certain spellings, so it works without `--names tg263`. If it is written without that option,
each organ goes by the reference's commonest spelling. Other names are proposed where they are nearly the reference's.
Aliases that you give to `check` are carried over, so a later review need only cover what is new. Empty structures and
planning aids are not listed, and names are listed without patients' identifiers.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from immutabledict import immutabledict
from msgspec.structs import replace

from segscore.base.names import name_key, natural_order, near_name
from segscore.base.organs.roles import is_helper, is_target
from segscore.base.organs.standard_names import Proposal, is_organ, proposed_name, standard_name
from segscore.base.sheet import Sheet
from segscore.base.types import Row
from segscore.cases.manifest import Case
from segscore.cases.name_structures import respelling
from segscore.cases.read_case import Masks, Refusal, read_case
from segscore.masks.contours import Contours
from segscore.masks.meshes import Meshes
from segscore.protocol.reading import Reading
from segscore.protocol.schema import Protocol
from segscore.readers.name_files import ACCEPT_HEADING

COLUMNS = ("alias", "name", ACCEPT_HEADING, "why", "inputs", "files")
REFERENCE = "reference"


class FileNames(NamedTuple):
    """The structures that are drawn in one input of one case, as it spells them."""

    input: str  # the reference, or a method
    names: list[str]


def written_names(case: Case, protocol: Protocol) -> list[FileNames]:
    """Without a patient's identifiers, as everywhere: accepted aliases are stored with a run."""
    read = read_case(case, protocol, None, 1)
    sides = [(REFERENCE, read.reference), *read.predictions.items()]
    return [FileNames(source, _drawn_names(side, protocol.reading)) for source, side in sides]


def _drawn_names(side: Masks, reading: Reading) -> list[str]:
    if isinstance(side, Refusal):
        return []
    if isinstance(side, Contours):
        return [roi.name for roi in side.rois if roi.name and roi.polygons]
    if isinstance(side, Meshes):
        return [mesh.name for mesh in side.meshes if mesh.name]
    if not side.has_names:
        return list(reading.names)
    return [structure.name for structure in side.structures if structure.name and structure.mask]


def alias_sheet(files: Sequence[FileNames], reading: Reading) -> Sheet:
    """What is to be decided comes first, then what is not known, then what is certain."""
    of_reference = Counter(name for file in files if file.input == REFERENCE for name in file.names)
    spelt = respelling(_with_organs(reading, of_reference))
    wanted = {name_key(spelt(name)): spelt(name) for name in of_reference if not is_helper(name)}
    own_aliases = set(map(name_key, reading.aliases))
    holders: dict[str, list[FileNames]] = {key: [] for key in own_aliases}
    spellings = {name_key(alias): alias for alias in reading.aliases}
    for file in files:
        for key, name in {name_key(name): name for name in file.names}.items():
            spellings.setdefault(key, name)
            holders.setdefault(key, []).append(file)

    rows: list[Row] = []
    for key, alias in spellings.items():
        inputs = list(dict.fromkeys(file.input for file in holders[key]))
        if key in own_aliases or name_key(spelt(alias)) != key:
            name, accept, why = spelt(alias), "yes", "your alias" if key in own_aliases else "a known spelling"
        elif standard_name(alias) or is_helper(alias) or key in set(map(name_key, reading.aliases.values())):
            continue
        elif proposal := _proposal(alias, [] if key in wanted else list(wanted.values())):
            name, accept, why = spelt(proposal.name), "no", proposal.reason
        elif is_target(alias) or (key in wanted and len(inputs) > 1):
            continue
        else:
            name, accept, why = "", "", "it names no side" if is_organ(alias) else "not known"
        beside = (other for file in holders[key] for other in file.names if name_key(other) != key)
        if rival := next((other for other in beside if name and name_key(spelt(other)) == name_key(name)), None):
            why += f"; but a file holds both this and '{rival}'"
        rows.append(dict(zip(COLUMNS, (alias, name, accept, why, ", ".join(inputs), len(holders[key])), strict=True)))
    return Sheet(COLUMNS, sorted(rows, key=_place))


def _with_organs(reading: Reading, of_reference: Counter[str]) -> Reading:
    """Without a nomenclature, an organ goes by the reference's commonest spelling, which the user's settings use."""
    if reading.nomenclature:
        return reading
    spelt = respelling(reading)
    preferred: dict[str, str] = {}
    for name, _ in of_reference.most_common():
        if (standard := standard_name(spelt(name))) is not None:
            preferred.setdefault(standard, spelt(name))
    return replace(reading, nomenclature="tg263", aliases=immutabledict(preferred | dict(reading.aliases)))


def _proposal(alias: str, of_reference: list[str]) -> Proposal | None:
    """`Prostate_CTV` is not the prostate, so a target can only be one of the reference's targets."""
    if not is_target(alias) and (proposal := proposed_name(alias)):
        return proposal
    near = near_name(alias, [name for name in of_reference if is_target(name) == is_target(alias)])
    return Proposal(near, "like the reference's name") if near and "~" not in alias else None


def _place(row: Row) -> tuple[int, list[str | int], list[str | int]]:
    group = ("no", "", "yes").index(str(row[ACCEPT_HEADING]))
    return group, natural_order(str(row["name"]).casefold()), natural_order(str(row["alias"]).casefold())
