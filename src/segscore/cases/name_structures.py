"""What a side's labels are called: the user's names and aliases, and looking structures up."""

from collections.abc import Callable

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.lazy import lazy
from segscore.base.names import name_key
from segscore.base.option_words import option
from segscore.base.organs.standard_names import standard_name
from segscore.base.wording import listed
from segscore.masks.drawing import united_drawing
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Structure
from segscore.protocol.labels import as_term
from segscore.protocol.reading import Reading

NOTHING = Structure(Mask.empty())


def with_user_names(segmentation: Segmentation, reading: Reading) -> Segmentation:
    """The user's names go to an input that has none of its own. Aliases and the nomenclature then respell any name."""
    if reading.names and not segmentation.has_names:
        single = {label: name for name, label in reading.names.items() if isinstance(label, int)}
        unions = {name: labels for name, labels in reading.names.items() if isinstance(labels, tuple)}
        segmentation = replace(segmentation.with_label_names(single), unions=unions)
    if not (reading.aliases or reading.nomenclature):
        return segmentation
    spelt = respelling(reading)
    drawn = [s.name for s in segmentation.structures if s.name and (s.mask or s.error)]
    spellings: dict[str, list[str]] = {}  # the names that lead to each new one
    for name in dict.fromkeys([*drawn, *segmentation.unions]):
        spellings.setdefault(name_key(spelt(name)), []).append(name)

    def clash(written: str) -> str:
        name = spelt(written)
        rivals = spellings[name_key(name)]
        return _clash(segmentation.source, rivals, name, reading) if name != written and len(rivals) > 1 else ""

    def respelt(structure: Structure) -> Structure:
        if not structure.name:
            return structure
        error = structure.error or (clash(structure.name) if structure.mask else "")
        return replace(structure, name=spelt(structure.name), error=error)

    for name in segmentation.unions:  # a union has no structure to carry an error
        if len(rivals := spellings[name_key(spelt(name))]) > 1:
            raise InputError(_clash(segmentation.source, rivals, spelt(name), reading))
    return replace(
        segmentation,
        structures=tuple(map(respelt, segmentation.structures)),
        label_names={label: spelt(name) for label, name in segmentation.label_names.items()},
        unions={spelt(name): labels for name, labels in segmentation.unions.items()},
    )


def respelling(reading: Reading) -> Callable[[str], str]:
    """The name that is used for each name of a file."""
    aliases = {name_key(alias): name for alias, name in reading.aliases.items()}

    def spelt(written: str) -> str:
        name = aliases.get(name_key(written), written)
        is_kept = name_key(aliases.get(name_key(name), "")) == name_key(name)  # by an alias such as Cord=Cord
        if is_kept or not reading.nomenclature or not (standard := standard_name(name)):
            return name
        return aliases.get(name_key(standard), standard)  # an alias of a standard name holds for all its spellings

    return spelt


def _clash(source: str, rivals: list[str], name: str, reading: Reading) -> str:
    held = f"{source} holds {listed([repr(rival) for rival in rivals])}"
    aliased = set(map(name_key, reading.aliases))
    by_table = [rival for rival in rivals if name_key(rival) not in {*aliased, name_key(name)}]
    if not by_table:
        by_alias = [rival for rival in rivals if name_key(rival) != name_key(name)]
        other_way = f" If {by_alias[-1]!r} is another structure in every patient, change its alias." if by_alias else ""
        return f"{held}, which would all be called {name!r}. Rename or delete one in that file.{other_way}"
    keeping = option("aliases", f"{by_table[-1]}={by_table[-1]}")
    return (
        f"{held}, which are all spellings of {name!r}. Rename or delete one in that file. "
        f"If {by_table[-1]!r} is another structure in every patient, pass {keeping}."
    )


def title_of(structure: Structure) -> str:
    return structure.name or str(structure.label)


def united(structures: list[Structure], label: int | None = None, name: str | None = None) -> Structure:
    error = next((structure.error for structure in structures if structure.error), "")
    drawing = united_drawing(s.drawing for s in structures if s.mask or s.drawing)
    return Structure(Mask.union([structure.mask for structure in structures]), label, name, error, drawing)


def declared_keys(segmentation: Segmentation) -> list[str]:
    """The keys of every name that an input knows, whether or not it holds that structure."""
    names = [s.name for s in segmentation.structures if s.name]
    return list(dict.fromkeys(map(name_key, [*names, *segmentation.label_names.values(), *segmentation.unions])))


class Side:
    """The reference or a prediction, with its structures by number and by name."""

    def __init__(self, segmentation: Segmentation) -> None:
        self.segmentation, self.source, self.has_names = segmentation, segmentation.source, segmentation.has_names
        self.by_label = {s.label: s for s in segmentation.structures if s.label is not None}
        self.findings: list[Finding] = []

    @lazy
    def entries(self) -> dict[str, Structure]:
        """The structures that get a row, by key. A label without a name has none if a union stands for it."""
        unions = self.segmentation.unions
        in_unions = {label for labels in unions.values() for label in labels}
        groups: dict[str, list[Structure]] = {}
        for structure in self.segmentation.structures:
            if structure.name or structure.label not in in_unions:
                groups.setdefault(name_key(title_of(structure)), []).append(structure)
        entries = {key: group[0] if len(group) == 1 else self._one_of(group) for key, group in groups.items()}
        for name, labels in unions.items():
            if parts := [self.by_label[label] for label in labels if label in self.by_label]:
                entries[name_key(name)] = united(parts, None, name)
        return entries

    @lazy
    def held(self) -> list[Structure]:
        """Those that are more than declared."""
        return [structure for structure in self.segmentation.structures if structure.mask or structure.error]

    @lazy
    def _known(self) -> dict[str, Structure]:
        table = [*self.segmentation.label_names.items(), *((None, name) for name in self.segmentation.unions)]
        return {name_key(name): Structure(NOTHING.mask, label, name) for label, name in table} | self.entries

    def named(self, name: str) -> Structure | None:
        """Empty if it is only in the label table. A structure without a name goes by its number."""
        if (found := self._known.get(name_key(name))) is not None:
            return found
        numbered = self.by_label.get(int(name)) if name.isdecimal() else None
        return numbered if numbered and not numbered.name else None

    def numbered(self, label: int) -> Structure | None:
        name = self.segmentation.label_names.get(label)
        return self.by_label.get(label) or (Structure(NOTHING.mask, label, name) if name else None)

    def find(self, term: str) -> Structure | None:
        """By name, or else by number. A star is all structures as one."""
        if term == "*":
            return united(self.held) if self.held else NOTHING
        return (self.named(term) if self.has_names else None) or (
            self.numbered(int(term)) if term.isdecimal() else None
        )

    def term_for(self, mask: Mask) -> str | None:
        """What `--labels` calls the structure that has this very mask."""
        return next((as_term(title_of(s), s.label) for s in self.held if s.mask is mask), None)

    def _one_of(self, namesakes: list[Structure]) -> Structure:
        """Several lesions may share one name. Names that are merely alike are not known to mean the same."""
        drawn = [structure for structure in namesakes if structure.mask or structure.error] or namesakes[:1]
        if failed := next((structure for structure in drawn if structure.error), None):
            return united(drawn, drawn[0].label, failed.name)
        first, numbers = drawn[0], ", ".join(str(s.label) for s in drawn if s.label is not None)
        if len({structure.name for structure in drawn}) > 1:
            spellings = " and ".join(repr(title_of(structure)) for structure in drawn)
            error = (
                f"{self.source} holds {spellings}, which count as one name. "
                "Rename one, or give its number to `--labels=`."
            )
            return Structure(NOTHING.mask, first.label, first.name, error)
        if len(drawn) > 1:
            message = f"{self.source} has {len(drawn)} structures named {first.name!r}, which are scored as one."
            if numbers:
                message += f" To score them apart, give `--labels=` their numbers: {numbers}."
            self.findings.append(Finding("same-name", "warning", message))
        return united(drawn, first.label, first.name)

    def listing(self, most: int = 8) -> str:
        """The structures that it holds, for a message."""
        titles = [f"{s.label} {s.name}" if s.name and s.label is not None else title_of(s) for s in self.held]
        if len(titles) > most:
            return f"{', '.join(titles[:most])} and {len(titles) - most} more"
        return ", ".join(titles) or "nothing"
