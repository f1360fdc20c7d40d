"""How a source's stored values become structures: decided once, from the look of all its files.

How values are read is decided once for each source, from all its files. A method's rule depends on its own files and
the reference's alone. Where two readings are plausible, segscore refuses and prints the option for each.

`--threshold`, `--background`, `--spacing`, `--channel-axis`, `--activation`, `--first-label` and `--array` hold for all
sources, unless written as `SOURCE=VALUE`. The source is `reference`, `prediction` for all methods, or a method's name,
and the most specific value counts. In Python, pass a mapping such as `threshold={"sam": 128}`.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from segscore.base.wording import counted
from segscore.cases.manifest import Case
from segscore.masks.components import components
from segscore.masks.look import BINARY_VALUES, DEEP_WHITE, MAX_OVERSHOOT, WHITE, Look, SoftLook, merged
from segscore.masks.mask import Mask
from segscore.masks.segmentation import Segmentation, Structure
from segscore.protocol.reading import SourceReading
from segscore.protocol.schema import Protocol
from segscore.readers.file_group import OnDisk
from segscore.readers.values.decode import HALF_WHITE

REFERENCE = "reference"
Looks = Mapping[str, Look]  # under the keys of `Case.inputs`


class ValueRule(Struct, frozen=True, omit_defaults=True):
    """What is done to one input, beyond what its own values show."""

    cut_labels_at: float | None = None  # for an input that looks like labels, in a source that is soft
    becomes_1: frozenset[int] = frozenset()  # the values that stand for the inside of a binary mask
    splits: bool = False  # whether a binary mask is split into instances
    refusal: str = ""  # what follows the input's name
    are_logits: bool | None = None  # for a sigmoid's scores that look otherwise than those of their source
    mesh_fits: tuple[str, ...] = ()  # what all the method's cases show of the space of meshes that state none

    @property
    def changes_cut(self) -> bool:
        return self.cut_labels_at is not None or self.are_logits is not None


Rules = dict[str, ValueRule]  # under the keys of `Case.inputs`
NO_RULE = ValueRule()


def source_looks(cases: Sequence[Looks]) -> Looks:
    keys = {key for looks in cases for key in looks}
    return {key: merged(looks[key] for looks in cases if key in looks) for key in keys}


def value_rules(case: Case, own: Looks, sources: Looks, protocol: Protocol) -> Rules:
    """For a case whose inputs have the `own` looks, in a run whose sources have theirs."""
    # Plain label maps are nearly all inputs, and a training loop cannot wait.
    if (
        protocol.reading.cuts_nothing
        and not protocol.lesions.instances
        and all(look.is_plain for look in sources.values())
    ):
        return {}
    rules, reference = {}, sources.get(REFERENCE, Look())
    if _threshold_rule(reference, reference, protocol.reading.of_source(REFERENCE))[0] is not None:
        reference = Look.of_labels([1])  # once it is cut
    for key, look in own.items():
        role, _, method = key.partition(" ")
        reading = protocol.reading.of_source(role, method)
        rule = _value_rule(look, sources[key], reference, reading, protocol, is_file=isinstance(case.reference, OnDisk))
        if look.mesh_fits is not None:
            rule = replace(rule, mesh_fits=sources[key].mesh_fits or ())
        if rule != NO_RULE:
            rules[key] = rule
    return rules


def _value_rule(
    own: Look, source: Look, reference: Look, reading: SourceReading, protocol: Protocol, *, is_file: bool
) -> ValueRule:
    if not (own.files or source.soft):
        return NO_RULE
    cut_at, refusal = _threshold_rule(own, source, reading)
    refusal = refusal or _border_refusal(own, source, reading, is_file)
    if refusal:
        return ValueRule(refusal=refusal)
    splits = protocol.lesions.instances and (cut_at is not None or (source.is_binary and protocol.lesions.split_binary))
    if cut_at is not None or not own.label_files:
        return ValueRule(
            cut_labels_at=cut_at if own.label_files else None,
            splits=splits and bool(own.files),
            are_logits=_are_logits(own.soft, source.soft, reading),
        )
    becomes_1 = _binary_values(own, source, reference, protocol)
    if becomes_1 and 1 in own.telling_labels and own.mixed_files:
        return ValueRule(refusal=_one_beside_white(max(becomes_1), reading))
    is_usually_mixed = own.mixed_files and 2 * source.mixed_files > source.label_files
    may_be_greys = WHITE in own.telling_labels and not (protocol.labels or protocol.lesions.instances)
    if reference.label_files and reference.is_binary and is_usually_mixed and may_be_greys and not reading.threshold:
        cause = "holds greys beside white, where the reference is a binary mask"
        return ValueRule(refusal=f"{cause}. {_cut_or_not(HALF_WHITE, reading)}")
    return ValueRule(becomes_1=becomes_1, splits=splits)


def _are_logits(own: SoftLook | None, source: SoftLook | None, reading: SourceReading) -> bool | None:
    """None unless the source says otherwise than the input: a young model's logits may all lie between 0 and 1."""
    if not (own and source and reading.activation == "sigmoid") or reading.cut_at == 0:
        return None
    is_beside_grey_levels = source.lowest >= 0 and source.highest >= HALF_WHITE
    if is_beside_grey_levels or {own.full_scale, source.full_scale} != {1, None}:
        return None
    return source.full_scale is None


def _threshold_rule(own: Look, source: Look, reading: SourceReading) -> tuple[float | None, str]:
    """Where the source is cut, if anywhere; or else why this input cannot be read."""
    threshold, soft = reading.cut_at, source.soft
    if soft is None:
        return _threshold_of_labels(source, reading)
    if reading.activation == "sigmoid" and (threshold is None or 0 <= threshold < 1):
        return (threshold or 0.5) * (soft.full_scale or 1), ""
    is_mostly_dark = 2 * source.dark_files > source.files and soft.is_whole
    if is_mostly_dark and reading.threshold_for != "method" and (own.soft or threshold is not None):
        return None, (
            f"{'is one of' if own.soft else 'lies beside'} {counted(soft.files, 'file')} with grey levels, among "
            f"{source.dark_files:,} that hold only 0 and 1. If those are binary masks, save all files like them. "
            f"Only if they are soft masks that are nearly black, pass {reading.option('threshold', _half_range(soft))}."
        )
    if threshold is None and soft.is_black_and_white:
        if own.label_files and not own.telling_labels & BINARY_VALUES:
            return None, f"holds dark labels among black and white masks. {_cut_or_not(HALF_WHITE, reading)}"
        return HALF_WHITE, ""
    if threshold is None:
        # A stray scan among label maps costs one case.
        is_concerned = own.soft or (own.label_files and 2 * soft.files >= source.files)
        return None, _needs_threshold(soft, reading, is_own=bool(own.soft)) if is_concerned else ""
    if own.soft and _has_other_scale(own.soft, soft, threshold):
        values = f"holds values from {own.soft.lowest:.5g} to {own.soft.highest:.5g}"
        return None, f"{values}, on another scale than the files beside it. Save all of them in the same way."
    if refusal := _threshold_out_of_range(threshold, soft, reading):
        return None, refusal if own.soft == soft else f"lies among files of which one {refusal}"
    if own.label_files and (threshold <= 0 or (threshold <= 1 and not own.is_binary)):
        return None, "is a label map, while other files beside it are soft. Save all of them in the same way."
    return threshold, ""


def _has_other_scale(own: SoftLook, source: SoftLook, threshold: float) -> bool:
    """Whether the threshold suits other files of the source, and would fill or empty this one."""
    if own.is_whole == source.is_whole:
        has_probabilities_alone = own.full_scale == 1 and threshold > 1 and source.highest >= threshold
        return has_probabilities_alone or own.highest == WHITE < threshold <= source.highest
    return own.highest > 1 and threshold <= 1


def _threshold_of_labels(source: Look, reading: SourceReading) -> tuple[float | None, str]:
    """A threshold never cuts a label map. But a few grey levels look like one, and then the user must say."""
    threshold = reading.cut_at
    if threshold is None or threshold <= 1:
        return None, ""
    if reading.threshold_for == "method":
        return threshold, ""
    if source.is_binary or source.highest_label < threshold:
        return None, ""
    if reading.threshold_for == "side":
        return threshold, ""
    if source.lowest_label < threshold:
        values = f"a few values from {source.lowest_label} to {source.highest_label}"
        return None, f"holds {values}, which may be labels or grey levels. {_cut_or_not(threshold, reading)}"
    return None, ""


def _cut_or_not(threshold: float, reading: SourceReading) -> str:
    return (
        f"To threshold them, pass {reading.option('threshold', f'{threshold:g}')}. "
        f"To score each value as a label, pass {reading.option('threshold', 'none')}."
    )


def _half_range(soft: SoftLook) -> float:
    if soft.lowest < -MAX_OVERSHOOT * max(1, soft.highest / 4):
        return 0
    if soft.highest <= 1 + MAX_OVERSHOOT:
        return 0.5
    return HALF_WHITE if soft.highest <= WHITE else (DEEP_WHITE + 1) // 2


def _needs_threshold(soft: SoftLook, reading: SourceReading, *, is_own: bool) -> str:
    half = _half_range(soft)
    cut = reading.usual_option("threshold", f"{half:g}")
    holds = "holds" if is_own else "lies among files that hold"
    values = f"{holds} values from {soft.lowest:.5g} to {soft.highest:.5g}"
    if soft.is_whole and soft.lowest < 0:
        return (
            f"{values}, but labels are not negative. If it is an intensity image, give its mask instead. If the "
            f"lowest value marks voxels to leave out, pass `--ignore-label {soft.lowest:.0f}`; if it is the "
            f"background, pass {reading.option('background', int(soft.lowest))}."
        )
    if soft.is_whole:
        full = WHITE if half <= HALF_WHITE else DEEP_WHITE
        return (
            f"{values} that look like an intensity image or a soft mask, and not like labels. If it is a soft mask "
            f"from 0 to {full}, pass {reading.usual_option('threshold', (full + 1) // 2)}. If it is a scan, give "
            f"its mask instead. If the values are labels after all, pass {reading.option('threshold', 'none')}."
        )
    if half > 1:
        return (
            f"{values} that are not whole, and so are not labels. If a label map was interpolated, resample it again "
            "by nearest neighbour. If it is an intensity image, give its mask instead. "
            "To make it binary, give `--threshold=`."
        )
    kind = "logits" if half == 0 else "probabilities"
    return (
        f"{values}, which are not labels. If they are {kind}, pass {cut}; if it is an intensity image, give its mask."
    )


def _threshold_out_of_range(threshold: float, soft: SoftLook, reading: SourceReading) -> str:
    """One threshold for all cannot suit sources of different scales, and would empty or fill some of them."""
    half = _half_range(soft)
    is_probability = not soft.is_whole and half == 0.5
    is_wrong = is_probability and not 0 < threshold <= 1
    if reading.threshold_for == "all" and soft.is_whole:
        if soft.lowest < 0 and soft.highest > 1:
            return _needs_threshold(soft, reading, is_own=True)
        is_wrong = soft.lowest >= 0 and threshold <= (WHITE if half > HALF_WHITE else 1)
    if reading.threshold_for == "all" and half == 0 and threshold > 0:
        return (
            f"holds logits from {soft.lowest:.5g} to {soft.highest:.5g}, not probabilities. To cut at a probability "
            f"of one half, pass {reading.option('threshold', 0)}. To cut the logits at {threshold:g}, pass "
            f"{reading.option('threshold', f'{threshold:g}')}."
        )
    if not is_wrong:
        return ""
    return (
        f"holds values between {soft.lowest:.5g} and {soft.highest:.5g}, which a threshold of "
        f"{threshold:g} does not suit. For the middle of that range, pass {reading.option('threshold', f'{half:g}')}."
    )


def _border_refusal(own: Look, source: Look, reading: SourceReading, is_file: bool) -> str:
    """A label that fills the border of most files is probably their background."""
    if not (source.borders and source.has_two_values):
        return ""
    value, files = source.borders[0]
    if 2 * files <= source.files or (reading.background is not None and value != 0):
        return ""
    if reading.background is not None and reading.background_is_own:
        return ""
    # A poor model may predict a label everywhere, and a patch in memory may lie inside an organ.
    may_be_structure = not (is_file and reading.name == REFERENCE)
    if may_be_structure and not (value in BINARY_VALUES or isinstance(value, str)):
        return ""
    usual = reading.background or 0
    advice = reading.usual_option("background", value) if value else reading.option("background", value)
    has = "has" if own.borders else "lies among files that have"
    return (
        f"{has} the value {value} all round the image's border, as a background does. If it is the "
        f"background, pass {advice}; then {usual} is a label like any other. If it is a structure, pass "
        f"{reading.option('background', usual)}."
    )


def _binary_values(own: Look, source: Look, reference: Look, protocol: Protocol) -> frozenset[int]:
    """255 means 1 where a source holds nothing else, or where it means that in the reference."""
    values = own.telling_labels & BINARY_VALUES
    if not values or protocol.lesions.instances:
        return frozenset()
    if reference.is_binary:
        if not source.is_binary:
            values &= reference.telling_labels
    elif source.is_binary:
        values -= reference.telling_labels
    else:
        return frozenset()
    named = {term for selection in protocol.labels for term in selection.terms}
    return frozenset(v for v in values if str(v) not in named and v not in protocol.reading.names.values())


def _one_beside_white(value: int, reading: SourceReading) -> str:
    return (
        f"holds both 1 and {value}, where the reference is a binary mask. If {value} is the structure, pass "
        f"{reading.option('threshold', (value + 1) // 2)}. If 1 is, pass `--labels {value}:1`."
    )


def with_rule(side: Segmentation, rule: ValueRule, protocol: Protocol) -> Segmentation:
    """The steps of a rule that follow the reading."""
    if side.frames:
        frames = (with_rule(replace(side, structures=own, frames=()), rule, protocol) for own in side.frames)
        return replace(side, frames=tuple(frame.structures for frame in frames))
    structures = side.structures
    if rule.becomes_1:
        # The files of one stack may differ in whether they hold 1 or 255.
        inside = [s for s in structures if not s.name and (s.label == 1 or s.label in rule.becomes_1)]
        if inside:
            others = (s for s in structures if s not in inside)
            structures = (Structure(Mask.union(s.mask for s in inside), 1), *others)
    if rule.splits and len(structures) == 1:
        pieces = components(structures[0].mask, side.grid.ndim, protocol.lesions.neighbours)
        structures = tuple(Structure(piece, number) for number, piece in enumerate(pieces, 1))
    return side if structures is side.structures else replace(side, structures=structures)
