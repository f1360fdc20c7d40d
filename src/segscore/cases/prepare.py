"""Preparing a case for scoring. Every entry point comes through here.

read → decode values → split frames → name → place → align → match → preprocess
"""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key
from segscore.cases import preprocess
from segscore.cases.decode_values import Rules
from segscore.cases.diagnostics import confusion_findings, drawing_findings, spacing_findings
from segscore.cases.exclude_structures import without_excluded, without_helpers
from segscore.cases.frames import as_one_scan, each_frame, scan_title
from segscore.cases.ignored_structures import held_keys, meant_keys
from segscore.cases.manifest import Case
from segscore.cases.match_structures import Matcher, names_lent_to_numbers
from segscore.cases.name_structures import declared_keys, title_of
from segscore.cases.place_masks import CasePlacer, Sides
from segscore.cases.read_case import Masks, ReadCase, Refusal, attempt, read_case, with_spacing_and_names
from segscore.cases.read_companions import CompanionReader
from segscore.cases.require_contours import with_contours_required
from segscore.masks.align import align, has_unit_spacing
from segscore.masks.contours import Contours
from segscore.masks.grid import Box, Grid
from segscore.masks.mask import Mask
from segscore.masks.resample import covering_box
from segscore.masks.segmentation import Segmentation, Structure
from segscore.measures.pair import Match, Scene
from segscore.protocol.schema import Protocol
from segscore.readers.file_group import OnDisk
from segscore.readers.objects import has_tensor_geometry

INSTANCES = "instances"  # the one structure of a map whose labels are instance IDs
NO_GRID = Grid.bare((2, 2, 2), (0, 1, 2), "")  # of a reference that cannot be read: it has no volume and no unit


class PreparedMethod(Struct, frozen=True):
    """One method's scene. If its prediction is refused, the scene has the reference's structures alone."""

    scene: Scene
    findings: tuple[Finding, ...] = ()
    refusal: str = ""
    placed: Sides | None = None  # before alignment
    terms_found: frozenset[str] = frozenset()  # the terms of the selected labels that occur on either side
    declared: frozenset[str] = frozenset()  # the keys of the names that the reference knows
    known_names: frozenset[str] = frozenset()  # those that either side knows, if labels were selected
    ignored: frozenset[str] = frozenset()  # the keys of the ignored structures and regions that occur
    excluded: frozenset[tuple[str, int | None]] = frozenset()  # by name and label
    helpers: frozenset[str] = frozenset()  # that were left out
    offered: frozenset[str] = frozenset()  # the keys of the names that the prediction knows, where the scope asks

    def refused(self, text: str) -> "PreparedMethod":
        return replace(self, refusal=text, findings=(), offered=frozenset())

    def require_scorable(self) -> None:
        """For a caller who gave one pair, and expects an exception instead of error rows."""
        if self.refusal:
            raise InputError(self.refusal)
        for finding in self.findings:
            if finding.severity == "error":
                raise InputError(finding.text)


class PreparedCase(Struct, frozen=True):
    case: Case
    read: ReadCase
    methods: Mapping[str, PreparedMethod]
    reference: PreparedMethod | None  # against itself; only if a method was refused, or there is none
    findings: tuple[Finding, ...] = ()  # about the reference, whatever it is compared with
    scan_grid: Grid | None = None
    may_borrow_spacing: bool = False  # whether the reference's 1 mm gives way to any prediction's spacing
    reference_refusal: str = ""  # why no prediction at all could be scored: the reference or the regions are unusable

    @property
    def title(self) -> str:
        return scan_title(self.case.name, self.read.frame)

    @property
    def frame_of(self) -> tuple[str, int] | None:
        """The case and the frame, if this is one of a time series."""
        return self.case.frame_of if self.read.frame is None else (self.case.name, self.read.frame)


class _Context(Struct, frozen=True):
    """What all methods of a case share."""

    protocol: Protocol
    companions: CompanionReader
    lent_names: Mapping[str, str]
    has_contours: bool
    has_tensor_geometry: bool
    is_inspected: bool
    scan_of_reference: Grid | None  # where the reference has no image of its own, voxel indices are its scan's


def prepare_frames(case: Case, protocol: Protocol, rules: Rules | None = None, jobs: int = 1) -> Iterator[PreparedCase]:
    """Each frame of a time series, or else the case alone.

    Input that is refused raises nothing here: it becomes the `refusal` of the methods that need it.
    """
    return (prepared for _, prepared in prepare_variants(case, [protocol], rules, jobs))


def prepare_variants(
    case: Case, protocols: Sequence[Protocol], rules: Rules | None, jobs: int
) -> Iterator[tuple[Protocol, PreparedCase]]:
    """Each frame under each protocol in turn. The files are read once, as the first protocol says."""
    companions = CompanionReader(case.companions, protocols[0])
    for read in each_frame(read_case(case, protocols[0], rules, jobs)):
        for protocol in protocols:
            yield protocol, prepare_read(case, read, protocol, companions)


def prepare_case(case: Case, protocol: Protocol, rules: Rules | None = None, jobs: int = 1) -> PreparedCase:
    """A case that must not be a time series."""
    read = as_one_scan(read_case(case, protocol, rules, jobs))
    return prepare_read(case, read, protocol, CompanionReader(case.companions, protocol))


def prepare_read(case: Case, read: ReadCase, protocol: Protocol, companions: CompanionReader) -> PreparedCase:
    if case.spacing:
        protocol = replace(protocol, reading=replace(protocol.reading, spacing=case.spacing))
    read = with_spacing_and_names(read, protocol)
    placer = CasePlacer(case, read, protocol)
    placed = {method: attempt(placer.sides, masks) for method, masks in read.predictions.items()}
    usable = [sides for sides in placed.values() if isinstance(sides, Sides)]
    context = _Context(
        protocol,
        companions,
        lent_names=names_lent_to_numbers(usable) if len(placed) > 1 and not protocol.lesions.instances else {},
        has_contours=read.has_contours,
        has_tensor_geometry=not case.is_on_disk and any(map(has_tensor_geometry, case.mask_sources)),
        scan_of_reference=placer.scan_grid() if isinstance(read.reference, Contours) else None,
        # Arrays come from a loop that scores thousands, and cannot wait for a search for oddities.
        is_inspected=isinstance(case.reference, OnDisk) and not protocol.lesions.instances,
    )
    methods = {method: _prepared(sides, context) for method, sides in placed.items()}

    reference = None
    if not methods or any(prepared.refusal for prepared in methods.values()):
        reference = _prepared(attempt(placer.reference_alone), context)
        for method, prepared in methods.items():
            if prepared.refusal:
                methods[method] = replace(reference.refused(prepared.refusal), placed=prepared.placed)
    findings = _reference_findings([reference] if reference else list(methods.values()), context)
    may_borrow = protocol.reading.same_grid and _has_1_mm(read.reference)
    refusal = _reference_refusal(read, reference, companions) if all(own.refusal for own in methods.values()) else ""
    return PreparedCase(case, read, methods, reference, findings, placer.scan_grid(), may_borrow, refusal)


def _reference_refusal(read: ReadCase, alone: PreparedMethod | None, companions: CompanionReader) -> str:
    """Not every refusal of the reference alone counts: a prediction may be what gives it a grid or a spacing."""
    if isinstance(read.reference, Refusal):
        return read.reference.text
    if alone is None or alone.placed is None:
        return ""
    grid = alone.placed.reference.grid
    regions = attempt(companions.regions, grid, grid)
    return regions.text if isinstance(regions, Refusal) else ""


def _has_1_mm(masks: Masks) -> bool:
    return isinstance(masks, Segmentation) and masks.grid.unit == "mm" and has_unit_spacing(masks.grid)


def _prepared(sides: Sides | Refusal, context: _Context) -> PreparedMethod:
    outcome = sides if isinstance(sides, Refusal) else attempt(_prepare_sides, sides, context)
    if isinstance(outcome, PreparedMethod):
        return outcome
    placed = sides if isinstance(sides, Sides) else None
    return PreparedMethod(Scene(NO_GRID, (), NO_GRID), refusal=outcome.text, placed=placed)


def _prepare_sides(placed: Sides, context: _Context) -> PreparedMethod:
    protocol, aligned = context.protocol, _aligned(placed, context)
    has_borrowed = _has_borrowed_geometry(placed.reference.grid, aligned.reference.grid)
    stored = aligned.reference.grid if has_borrowed else placed.reference.grid
    preprocess.require_millimetres(aligned.reference, protocol.preprocessing)

    ignored = preprocess.ignored_keys(protocol)
    in_reference = meant_keys(ignored, aligned.reference, protocol, is_prediction=False)
    in_prediction = meant_keys(ignored, aligned.prediction, protocol, is_prediction=True)
    hidden = [s for s in aligned.reference.structures if ignored and in_reference & preprocess.keys_of(s)]
    scored = Sides(
        preprocess.without_structures(aligned.reference, in_reference),
        preprocess.without_structures(aligned.prediction, in_prediction),
    )
    scored, helpers = without_helpers(scored, protocol)
    matcher, matches = _matched(scored, context)
    matches, excluded = without_excluded(matches, protocol)
    scene = Scene(
        scored.reference.grid,
        matches,
        stored,
        drawn=scored.reference.structures,
        unknown=Mask.union(structure.mask for structure in hidden) or None,
        view=_reference_view(stored, scored.reference.grid),
        cropped=scored.reference.cropped and scored.prediction.cropped,
    )

    scene = preprocess.on_isotropic_grid(scene, protocol.preprocessing.isotropic_mm)
    regions, segment_findings = context.companions.regions(stored, scene.grid), list[Finding]()
    if protocol.regions.segments and not regions:
        from segscore.cases.find_segments import found_segments

        regions, segment_findings = found_segments(scene, protocol)
    before_cleaning = preprocess.with_regions(scene, regions, ignored)
    after_cleaning = preprocess.cleaned(before_cleaning, protocol.preprocessing)
    scene = preprocess.on_annotated_slices(after_cleaning, protocol.slices)
    scene = with_contours_required(preprocess.without_unknown_voxels(scene), placed, protocol)

    findings = [*aligned.reference.findings, *aligned.prediction.findings, *matcher.findings, *segment_findings]
    findings += spacing_findings(aligned.reference if has_borrowed else placed.reference, placed.prediction)
    if context.is_inspected:
        findings += confusion_findings(matcher, matches)
    findings += preprocess.cleaning_findings(before_cleaning, after_cleaning)
    dose = attempt(context.companions.dose, stored)
    if isinstance(dose, Refusal):  # the contours can be scored without it
        findings.append(Finding("no-dose", "error", dose.text))
    scene = replace(
        scene,
        dose=None if isinstance(dose, Refusal) else dose,
        anatomy=_anatomy(scene, protocol),
        reference_grid=context.scan_of_reference or stored,
        # The box of a cropped reference is no image.
        view=None if scored.reference.cropped else scene.view,
    )
    occurring = held_keys(ignored, aligned.reference, protocol) | set(map(name_key, regions))
    return PreparedMethod(
        scene,
        findings=tuple(findings),
        placed=placed,
        terms_found=frozenset(matcher.terms_found),
        declared=_declared(placed.reference, matches, protocol),
        known_names=frozenset(key for side in placed if protocol.labels for key in declared_keys(side)),
        ignored=frozenset(ignored & occurring),
        excluded=frozenset((match.name, match.label) for match in excluded),
        helpers=frozenset(helpers),
        offered=frozenset(declared_keys(placed.prediction) if protocol.scope.must_predict != "all" else ()),
    )


def _aligned(placed: Sides, context: _Context) -> Sides:
    reading = context.protocol.reading
    # Filled contours are in place already, on a grid that may have grown.
    has_grown = context.has_contours and placed.reference.grid.array_shape != placed.prediction.grid.array_shape
    ours, theirs = ([length for length in side.grid.array_shape if length > 1] for side in placed)
    is_one_placed = placed.reference.grid.placed != placed.prediction.grid.placed
    shares_axes = context.has_tensor_geometry and is_one_placed and ours == theirs
    return Sides(
        *align(*placed, resample=reading.resample, same_grid=shares_axes or (reading.same_grid and not has_grown))
    )


def _has_borrowed_geometry(own: Grid, aligned: Grid) -> bool:
    """Whether the reference's voxels took the prediction's header."""
    if own is aligned or own.drawn_planes or sorted(own.shape) != sorted(aligned.shape):
        return False
    return (own.placed, own.unit, sorted(own.spacing)) != (aligned.placed, aligned.unit, sorted(aligned.spacing))


def _matched(sides: Sides, context: _Context) -> tuple[Matcher, tuple[Match, ...]]:
    if context.protocol.lesions.instances:
        matcher = Matcher(*map(_as_one_structure, sides))
        instances = sides.reference.structures, sides.prediction.structures
        return matcher, tuple(m._replace(name=INSTANCES, label=None, instances=instances) for m in matcher.matches(()))
    matcher = Matcher(*sides)
    matches = matcher.matches(context.protocol.scored_labels)
    if context.lent_names and not matcher.ours.has_names:
        matches = [match._replace(name=context.lent_names.get(match.name, match.name)) for match in matches]
    return matcher, tuple(matches)


def _as_one_structure(side: Segmentation) -> Segmentation:
    whole = Structure(Mask.union(instance.mask for instance in side.structures), 1)
    return replace(side, structures=(whole,), label_names={})


def _reference_view(stored: Grid, aligned: Grid) -> Box | None:
    """The reference's own image, where the aligned grid was padded to hold the prediction's."""
    if aligned.shape == stored.shape or sorted(aligned.shape) == sorted(stored.shape):
        return None
    return covering_box(stored.box, stored, aligned)


def _anatomy(scene: Scene, protocol: Protocol) -> tuple[Match, ...]:
    if not protocol.labels:
        return scene.matches
    selected = {match.label for match in scene.matches if match.label is not None}
    others = [structure for structure in scene.drawn if structure.label not in selected]
    return scene.matches + tuple(Match(s.name or str(s.label), s.label, s.mask, Mask.empty()) for s in others)


def _declared(reference: Segmentation, matches: tuple[Match, ...], protocol: Protocol) -> frozenset[str]:
    if not reference.has_names:
        return frozenset()
    keys = declared_keys(reference)
    if protocol.labels:  # a selection may give a declared structure another name
        keys += [name_key(match.name) for match in matches if match.reference]
    return frozenset(keys)


def _reference_findings(prepared: list[PreparedMethod], context: _Context) -> tuple[Finding, ...]:
    """How the structures that are scored were drawn."""
    if not (context.is_inspected and prepared[0].placed):
        return ()
    reference, protocol = prepared[0].placed.reference, context.protocol
    structures = reference.structures
    if terms := {name_key(term) for selection in protocol.labels for term in selection.reference}:
        structures = tuple(s for s in structures if terms & preprocess.keys_of(s))
    left_out = prepared[0].helpers | {name for name, _ in prepared[0].excluded}
    structures = tuple(s for s in structures if title_of(s) not in left_out)
    if protocol.reading.ignore_label is not None:
        structures = tuple(s for s in structures if s.label != protocol.reading.ignore_label)
    return drawing_findings(replace(reference, structures=structures))
