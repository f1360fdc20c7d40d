"""What is to be scored: each case, and the input that plays each role in it."""

from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path

from immutabledict import immutabledict
from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from segscore.base.findings import Finding
from segscore.readers.file_group import OnDisk

Fields = Mapping[str, str]
PATIENT, FOLD, SEED = "patient", "fold", "seed"
Source = object  # a `Path`, a `FileGroup`, an array or an image in memory, or NO_FILE


class Missing(Enum):
    NO_FILE = "no file"


NO_FILE = Missing.NO_FILE  # stands where a folder was given, and holds nothing for this case


class Companions(Struct, frozen=True, eq=False):
    """The inputs beside the masks. None means that one was not given."""

    image: Source = None
    regions: Source = None
    dose: Source = None
    grid: Source = None  # a scan on which contours are filled, and which no picture shows

    def given(self) -> dict[str, Source]:
        return {role: source for role, source in asdict(self).items() if source is not None}

    def each(self, change: Callable[[Source], Source]) -> "Companions":
        return Companions(*[None if source is None else change(source) for source in astuple(self)])


class Case(Struct, frozen=True, eq=False):
    """The inputs of one scan."""

    name: str
    reference: Source
    predictions: Mapping[str, Source]  # by method
    companions: Companions = Companions()
    # What patterns or a manifest say of each input, such as its fold or patient; under the keys of `inputs`.
    fields: Mapping[str, Fields] = immutabledict()
    spacing: tuple[float, ...] = ()  # for this case's inputs that have none
    frame_of: tuple[str, int] | None = None  # the case and the frame, if each frame has files of its own

    def field(self, name: str, key: str = "reference") -> str | None:
        """Of one input, or else of the reference."""
        return self.fields.get(key, {}).get(name) or self.fields.get("reference", {}).get(name)

    def covariates(self) -> dict[str, str]:
        """What any input says of the whole case. The reference has the last word."""
        return {
            name: text for own in reversed(list(self.fields.values())) for name, text in own.items() if name != SEED
        }

    def inputs(self) -> dict[str, Source]:
        """Every input, under the key that a run's record gives it."""
        return self.mask_inputs() | self.companions.given()

    def mask_inputs(self) -> dict[str, Source]:
        predictions = {f"prediction {method}": source for method, source in self.predictions.items()}
        return {"reference": self.reference, **predictions}

    def with_inputs(self, sources: Mapping[str, Source]) -> "Case":
        """The same case with these inputs alone."""
        predictions = {key.partition(" ")[2]: own for key, own in sources.items() if key.startswith("prediction ")}
        companions = Companions(*map(sources.get, Companions.__struct_fields__))
        return replace(self, reference=sources["reference"], predictions=predictions, companions=companions)

    def paths(self) -> dict[str, OnDisk]:
        return {key: source for key, source in self.inputs().items() if isinstance(source, OnDisk)}

    @property
    def mask_sources(self) -> list[Source]:
        return [self.reference, *self.predictions.values()]

    @property
    def is_on_disk(self) -> bool:
        """Whether the case can be read again later."""
        return isinstance(self.reference, OnDisk) and all(
            isinstance(s, OnDisk | Missing) for s in self.inputs().values()
        )

    def with_absolute_paths(self) -> "Case":
        """The case for a process that has another working folder."""
        return self._each(lambda source: source.absolute() if isinstance(source, OnDisk) else source)

    def without_arrays(self) -> "Case":
        """The case for a result, which must not keep large objects alive."""
        return self._each(lambda source: source if isinstance(source, OnDisk) else NO_FILE)

    def _each(self, change: Callable[[Source], Source]) -> "Case":
        predictions = {method: change(source) for method, source in self.predictions.items()}
        return replace(
            self, reference=change(self.reference), predictions=predictions, companions=self.companions.each(change)
        )


class Manifest(Struct, frozen=True, eq=False):
    """All inputs of a run."""

    cases: tuple[Case, ...] = ()
    sources: Mapping[str, Path] = immutabledict()  # the paths as given, under the keys of `Case.inputs`
    findings: tuple[Finding, ...] = ()  # of finding and pairing the files

    def without_arrays(self) -> "Manifest":
        return Manifest(tuple(case.without_arrays() for case in self.cases), self.sources, self.findings)
