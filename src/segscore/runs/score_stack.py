"""Scoring cases of one shape and geometry together, which gives what `score_case` gives for each, in far less time.

The stack is named, matched and rid of ignored voxels once, by the code that prepares any case.
"""

from collections.abc import Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from segscore.base.lazy import lazy
from segscore.base.threads import map_in_threads
from segscore.base.types import Floats, Row
from segscore.cases.case_notes import CaseNotes, case_notes
from segscore.cases.manifest import Case
from segscore.cases.prepare import PreparedCase, prepare_read
from segscore.cases.read_case import MIN_BYTES_FOR_THREADS, ReadCase
from segscore.cases.read_companions import CompanionReader
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.stack import Stack
from segscore.measures.pair import Pair, Scene
from segscore.measures.stacked_pairs import StackedPair, measure_group, pairs_of, search_groups
from segscore.metrics.metric import Metric
from segscore.protocol.schema import Preprocessing, Protocol
from segscore.readers.read_stack import NotPlain, ReadStack, read_stack
from segscore.readers.spacing import with_given_spacing
from segscore.readers.tensors import Voxels, is_on_device
from segscore.runs.case_result import CaseResult, Sketch
from segscore.runs.score_case import BLANK, Scoring, map_by_size, row_of

StackedSide = tuple[Voxels, Floats | None]  # with the cases on the first axis; and the affine of each


def can_be_stacked(scoring: Scoring) -> bool:
    """Whether each structure is scored by itself, on its masks as they are."""
    protocol, reading, metrics = scoring.protocol, scoring.protocol.reading, scoring.metrics()
    keeps_masks = protocol.preprocessing == Preprocessing(ignore=protocol.preprocessing.ignore)
    scores_all = protocol.slices.annotated_only == "off" and not protocol.lesions.instances
    is_plain = not (protocol.regions.segments or protocol.challenge)
    # What comes of these depends on the labels that a case holds, and on its spacing.
    pairs_alike = not (reading.aliases or reading.nomenclature or any(own.spacing for own in reading.sources.values()))
    are_reductions = all(metric.made_of for metric in metrics) and not scoring.tables(metrics)
    return keeps_masks and scores_all and is_plain and pairs_alike and are_reductions


def score_stack(cases: Sequence[Case], sides: Sequence[StackedSide], scoring: Scoring, jobs: int) -> list[CaseResult]:
    """Raises NotPlain or InputError unless the cases are scored without any finding.

    Cases without an affine may differ in their spacing.
    """
    protocol, metrics = scoring.protocol, scoring.metrics()
    (method,) = cases[0].predictions
    reference, prediction = _read(sides, protocol, method, jobs)
    read = ReadCase(reference.segmentation, {method: prediction.segmentation}, (), {})
    prepared = prepare_read(cases[0], read, protocol, CompanionReader(cases[0].companions, protocol))
    scene, stack = prepared.methods[method].scene, reference.stack
    by_spacing = {cases[0].spacing: (scene.grid, case_notes(prepared))}
    if by_spacing[cases[0].spacing][1].findings or stack != prediction.stack:
        raise NotPlain
    for spacing in {case.spacing for case in cases} - by_spacing.keys():
        by_spacing[spacing] = _on_grid(prepared, with_given_spacing(reference.segmentation, spacing).grid)
    grids, notes = zip(*[by_spacing[case.spacing] for case in cases], strict=True)

    keys: list[Row] = [{"method": method, "case": case.name} for case in cases]
    wholes = [Pair.of(match, scene, protocol) for match in scene.matches]
    rows = _rows(wholes, stack, grids, keys, metrics, jobs)
    blanks = _blank_rows(Pair.of(BLANK, scene, protocol), stack, grids, keys, metrics)
    sketch, (reference_key, prediction_key) = Sketch(prepared), cases[0].mask_inputs()
    results = []
    for index, case in enumerate(cases):
        looks = {reference_key: reference.looks[index], prediction_key: prediction.looks[index]}
        result = CaseResult(
            notes=replace(notes[index], name=case.name, looks=looks),
            rows=rows[index],
            tables={},
            blanks={method: blanks[index]},
            sketch=_CaseSketch(sketch, stack, index, grids[index]),
        )
        results.append(result)
    return results


def _read(sides: Sequence[StackedSide], protocol: Protocol, method: str, jobs: int) -> list[ReadStack]:
    (reference, reference_affine), (prediction, prediction_affine) = sides
    if not (reference_affine is None or prediction_affine is None or (reference_affine == prediction_affine).all()):
        raise NotPlain  # aligning them would move the masks
    readings = protocol.reading.of_source("reference"), protocol.reading.of_source("prediction", method)
    is_small = max(reference.nbytes, prediction.nbytes) < MIN_BYTES_FOR_THREADS
    # Another thread would not wait for the work that the caller has queued on its stream of a device.
    if is_small or is_on_device(reference) or is_on_device(prediction):
        jobs = 1
    return map_in_threads(lambda side: read_stack(*sides[side], readings[side], jobs), range(2), jobs)


def _on_grid(prepared: PreparedCase, grid: Grid) -> tuple[Grid, CaseNotes]:
    methods = {
        method: replace(own, scene=replace(own.scene, grid=grid, reference_grid=grid))
        for method, own in prepared.methods.items()
    }
    return grid, case_notes(replace(prepared, methods=methods))


def _rows(
    wholes: Sequence[Pair],
    stack: Stack,
    grids: Sequence[Grid],
    keys: Sequence[Row],
    metrics: Sequence[Metric],
    jobs: int,
) -> list[list[Row]]:
    """By case. The run adds blank rows where a case lacks a structure, if another row tells it of that structure."""
    pairs = [
        pairs_of(whole, stack, grids, with_absent=bool(whole.protocol.labels) or whole.status == "absent")
        for whole in wholes
    ]
    groups, sizes = [], []
    if any(metric.made_of == "distances" for metric in metrics):
        for whole, own in zip(wholes, pairs, strict=True):
            run_counts = (stack.run_counts(whole.reference) + stack.run_counts(whole.prediction)).tolist()
            for group in search_groups([pair for pair in own if pair.status == "ok"], stack, whole.convention):
                groups.append((whole, group))
                sizes.append(sum([run_counts[pair.case] for pair in group]))
    measured: dict[StackedPair, Row] = {}

    def score(index: int, share: int) -> None:
        whole, group = groups[index]
        measure_group(whole, stack, group, share)
        for pair in group:
            measured[pair] = row_of(pair, keys[pair.case], metrics)
            pair.forget_surfaces()

    if groups:
        map_by_size(score, sizes, jobs, wholes[0].convention.surface)
    rows: list[list[Row]] = [[] for _ in keys]
    for pair in chain.from_iterable(pairs):
        rows[pair.case].append(measured.get(pair) or row_of(pair, keys[pair.case], metrics))
    return rows


def _blank_rows(
    blank: Pair, stack: Stack, grids: Sequence[Grid], keys: Sequence[Row], metrics: Sequence[Metric]
) -> list[Row]:
    """They differ only if the cases leave out different voxels, or have different spacings."""
    if blank.scene.unknown or len(set(grids)) > 1:
        return [row_of(pair, keys[pair.case], metrics) for pair in pairs_of(blank, stack, grids, with_absent=True)]
    shared = row_of(blank, keys[0], metrics)
    return [shared | own for own in keys]


class _CaseSketch(Sketch):
    """One case of a stack's sketch, cut out only if it is drawn."""

    def __init__(self, whole: Sketch, stack: Stack, case: int, grid: Grid) -> None:
        self._whole, self._stack, self._case, self._grid = whole, stack, case, grid

    @lazy
    def scenes(self) -> Mapping[str, Scene]:
        return {method: self._part_of(scene) for method, scene in self._whole.scenes.items()}

    def _part_of(self, scene: Scene) -> Scene:
        def part(mask: Mask) -> Mask:
            return self._stack.case_of(mask, self._case)

        matches = tuple(m._replace(reference=part(m.reference), prediction=part(m.prediction)) for m in scene.matches)
        return Scene(self._grid, matches, self._grid, unknown=part(scene.unknown or Mask.empty()) or None)
