"""The protocol's `[reading]` section: what readers need to be told, because a file cannot say it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal

from immutabledict import immutabledict
from msgspec import Meta, Struct

from segscore.base.names import name_key
from segscore.base.option_words import option
from segscore.protocol.contours import ContourSettings
from segscore.protocol.section import Positive, Section

Label = Annotated[int, Meta(ge=0)]
UnitedLabels = Annotated[tuple[Label, ...], Meta(min_length=1)]
# "none" declares that the values are labels, whatever they look like.
Threshold = Annotated[float, Meta(gt=-1e9, lt=1e9)] | Literal["none"]
Background = int | Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")]
ChannelAxis = Annotated[int, Meta(ge=-5, le=4)]
Activation = Literal["softmax", "sigmoid"]
MeshSpace = Literal["ras", "lps"]
MeshUnit = Literal["m", "cm", "mm", "um"]
SIDES = ("reference", "prediction")


class SourceSettings(Section, frozen=True):
    """The settings in which one source differs from the rest: the reference, all predictions, or one method."""

    spacing: tuple[Positive, ...] | None = None
    threshold: Threshold | None = None
    background: Background | None = None
    one_hot: bool | None = None
    channel_axis: ChannelAxis | None = None
    activation: Activation | None = None
    first_label: Label | None = None
    array: str | None = None
    mesh_space: MeshSpace | None = None
    mesh_unit: MeshUnit | None = None


class SourceReading(Struct, frozen=True, kw_only=True):
    """How the files of one source are read. None means that the user has not said."""

    name: str  # "reference", a method, or a companion's role
    spacing: tuple[float, ...]
    threshold: float | Literal["none"] | None
    threshold_for: Literal["all", "side", "method"]  # whom it was given for
    background: int | str | None
    background_is_own: bool  # whether it was given for this source, and not for all
    one_hot: bool | None
    channel_axis: int | None
    activation: Activation | None
    first_label: int | None
    array: str | None
    mesh_space: MeshSpace | None
    mesh_unit: MeshUnit | None
    ignore_label: int | None
    are_logits: bool | None = None  # what the source's other files show of a sigmoid's scores

    @property
    def cut_at(self) -> float | None:
        return None if self.threshold == "none" else self.threshold

    @property
    def ignores_zero(self) -> bool:
        """Whether 0 stands for voxels that nobody labelled, and so is no background."""
        return self.ignore_label == 0 and self.name == "reference" and not self.background

    def option(self, name: str, value: object) -> str:
        """An option for this source alone, for a message."""
        return option(name, f"{self.name}={value}")

    def usual_option(self, name: str, value: object) -> str:
        """The same, but the reference's is for all, as predictions are often stored like it."""
        return option(name, value) if self.name == "reference" else self.option(name, value)

    def channel_options(self, axis: int | None = None) -> str:
        """What declares that this source has channels, for a message."""
        if self.name != "reference":
            return option("one-hot", self.name) if axis is None else self.option("channel-axis", axis)
        return option("one-hot", "both") + ("" if axis is None else f" {option('channel-axis', axis)}")


class Reading(Section, frozen=True):
    """How inputs become aligned masks. Most of these are also options of the same name."""

    #: The voxel size of inputs that have none, in mm and in the array's own axis order.
    spacing: tuple[Positive, ...] = ()
    #: Where soft masks are cut. `"none"` says that whole numbers are labels, whatever they look like.
    threshold: Threshold | None = None
    #: The value, or the colour such as `#ffffff`, that is no structure.
    background: Background | None = None
    #: Resample a prediction on another grid to its reference's, by nearest neighbour.
    resample: bool = False
    #: Compare voxel by voxel, whatever the headers say.
    same_grid: bool = False
    #: Read a folder as one case with one binary file per structure.
    one_case: bool = False
    #: Which masks have one channel per label.
    one_hot: Literal["reference", "prediction", "both", "none"] | None = None
    #: The axis that holds the channels.
    channel_axis: ChannelAxis | None = None
    #: `softmax` takes each voxel's highest channel. `sigmoid` cuts each channel by itself.
    activation: Activation | None = None
    #: The label of the first channel. 0 makes it the background.
    first_label: Label | None = None
    #: Which array of an `.npz` file is the mask.
    array: str | None = None
    #: The coordinates of meshes whose files do not say.
    mesh_space: MeshSpace | None = None
    #: The unit of meshes. By default, mm.
    mesh_unit: MeshUnit | None = None
    #: The reference's voxels of this value are not scored.
    ignore_label: int | None = None
    #: Names for labels, as in `{ liver = 6, kidneys = [2, 3] }`.
    names: Mapping[str, Label | UnitedLabels] = immutabledict()
    #: Other spellings of names, as in `{ Leber = "Liver" }`.
    aliases: Mapping[str, str] = immutabledict()
    #: Give organs their standard radiotherapy names, as `--names tg263` does.
    nomenclature: Literal["tg263"] | None = None
    #: The settings from `spacing` to `mesh_unit` in which the `reference`, every `prediction` or one method differs, as
    #: in `[reading.sources.unet]`.
    sources: Mapping[str, SourceSettings] = immutabledict()
    contours: ContourSettings = ContourSettings()

    def validate(self) -> None:
        if len(set(map(name_key, self.names))) < len(self.names):
            raise ValueError("two of the `names` differ only in letter case or separators")
        single = [label for label in self.names.values() if isinstance(label, int)]
        if len(set(single)) < len(single):
            raise ValueError("two of the `names` have the same label")

    @property
    def cuts_nothing(self) -> bool:
        return self.threshold is None and not self.sources

    def of_source(self, role: str, method: str | None = None) -> SourceReading:
        """A method's own settings come first, then those of its side, then those of all."""
        return _source_reading(self, role, method or role)


@lru_cache(maxsize=256)  # a training loop asks for the same two thousands of times
def _source_reading(reading: Reading, role: str, name: str) -> SourceReading:
    of_side = reading.sources.get(role, SourceSettings())
    own = SourceSettings() if name in SIDES else reading.sources.get(name, SourceSettings())
    named: dict[str, Any] = {}
    for settings in (of_side, own):
        named |= {key: value for key in settings.__struct_fields__ if (value := getattr(settings, key)) is not None}
    chosen = {key: getattr(reading, key) for key in SourceSettings.__struct_fields__} | named
    if "one_hot" not in named:
        chosen["one_hot"] = _has_channels(reading, role, named)
    threshold_for: Literal["all", "side", "method"] = "all"
    if "threshold" in named:
        threshold_for = "side" if own.threshold is None else "method"
    return SourceReading(
        name=name,
        threshold_for=threshold_for,
        background_is_own="background" in named,
        ignore_label=reading.ignore_label,
        **chosen,
    )


def _has_channels(reading: Reading, role: str, named: Mapping[str, object]) -> bool | None:
    """A channel axis or a softmax needs channels. Given for all, it is taken to mean the predictions."""
    if "channel_axis" in named or named.get("activation") == "softmax":
        return True
    if reading.one_hot == "none":
        return False
    if reading.one_hot in (role, "both"):
        return True
    is_implied = reading.channel_axis is not None or reading.activation == "softmax"
    names_nobody = reading.one_hot is None and not any(settings.one_hot for settings in reading.sources.values())
    return True if is_implied and names_nobody and role == "prediction" else None
