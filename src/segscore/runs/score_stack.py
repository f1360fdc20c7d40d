"""Scoring cases of one shape and geometry together, which gives what `score_case` gives for each, in far less time.

The stack is named, matched and rid of ignored voxels once, by the code that prepares any case.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from segscore.base.lazy import lazy
from segscore.base.threads import map_in_threads
from segscore.base.types import Floats, Row
from segscore.cases.case_notes import case_notes
from segscore.cases.manifest import Case
from segscore.cases.prepare import prepare_read
from segscore.cases.read_case import MIN_BYTES_FOR_THREADS, ReadCase
from segscore.masks.mask import Mask
from segscore.masks.stack import Stack
from segscore.measures.pair import Pair, Scene
from segscore.measures.stacked_pairs import StackedPair, can_measure_together, measure_together, pairs_of
from segscore.metrics.metric import Metric
from segscore.protocol.reading import SIDES
from segscore.protocol.schema import Preprocessing, Protocol
from segscore.readers.read_stack import NotPlain, ReadStack, read_stack
from segscore.readers.tensors import Voxels
from segscore.runs.case_result import CaseResult, Sketch
from segscore.runs.score_case import BLANK, Scoring, map_by_size, row_of

StackedSide = tuple[Voxels, Floats | None]  # with the cases on the first axis; and the affine of each


def can_be_stacked(scoring: Scoring) -> bool:
    """Whether each structure is scored by itself, on its masks as they are."""
    protocol, metrics = scoring.protocol, scoring.metrics()
    keeps_masks = protocol.preprocessing == Preprocessing(ignore=protocol.preprocessing.ignore)
    scores_all = protocol.slices.annotated_only == "off" and not protocol.lesions.instances
    # What comes of these two depends on a case's memory order, and on which labels it holds.
    matches_alike = not (protocol.reading.same_grid or protocol.reading.aliases)
    are_reductions = all(metric.made_of for metric in metrics) and not scoring.tables(metrics)
    return keeps_masks and scores_all and matches_alike and are_reductions


def score_stack(cases: Sequence[Case], sides: Sequence[StackedSide], scoring: Scoring, jobs: int) -> list[CaseResult]:
    """Raises NotPlain or InputError unless the cases are scored without any finding."""
    protocol, metrics = scoring.protocol, scoring.metrics()
    (method,) = cases[0].predictions
    reference, prediction = _read(sides, protocol, method, jobs)
    read = ReadCase(reference.segmentation, {method: prediction.segmentation}, (), {})
    prepared = prepare_read(cases[0], read, protocol)
    notes, scene, stack = case_notes(prepared), prepared.methods[method].scene, reference.stack
    if notes.findings or stack != prediction.stack:
        raise NotPlain

    wholes = [Pair.of(match, scene, protocol) for match in scene.matches]
    # The run adds the blank rows of a structure, if it knows of that from another row.
    pairs = [pairs_of(whole, stack, with_absent=bool(protocol.labels) or whole.status == "absent") for whole in wholes]
    if any(metric.made_of == "distances" for metric in metrics):
        _measure(wholes, pairs, stack, jobs)
    keys: list[Row] = [{"method": method, "case": case.name} for case in cases]
    rows: list[list[Row]] = [[] for _ in cases]
    for own in pairs:
        for pair in own:
            rows[pair.case].append(row_of(pair, keys[pair.case], metrics))

    blanks = _blank_rows(Pair.of(BLANK, scene, protocol), stack, keys, metrics)
    sketch, inputs = Sketch(prepared), list(cases[0].mask_inputs())
    return [
        CaseResult(
            notes=replace(notes, name=case.name, looks=dict(zip(inputs, looks, strict=True))),
            rows=rows[index],
            tables={},
            blanks={method: blanks[index]},
            sketch=_CaseSketch(sketch, stack, index),
        )
        for index, (case, *looks) in enumerate(zip(cases, reference.looks, prediction.looks, strict=True))
    ]


def _read(sides: Sequence[StackedSide], protocol: Protocol, method: str, jobs: int) -> list[ReadStack]:
    (reference, reference_affine), (_, prediction_affine) = sides
    if not (reference_affine is None or prediction_affine is None or (reference_affine == prediction_affine).all()):
        raise NotPlain  # aligning them would move the masks
    readings = protocol.reading.of_source(SIDES[0]), protocol.reading.of_source(SIDES[1], method)
    if reference.nbytes < MIN_BYTES_FOR_THREADS:
        jobs = 1
    return map_in_threads(lambda side: read_stack(*sides[side], readings[side], jobs), range(2), jobs)


def _measure(wholes: Sequence[Pair], pairs: Sequence[Sequence[StackedPair]], stack: Stack, jobs: int) -> None:
    """Give their distances to the pairs that have both masks."""
    found = [[pair for pair in own if pair.status == "ok"] for own in pairs]
    if wholes and can_measure_together(stack, wholes[0].convention):
        work = [(whole, own) for whole, own in zip(wholes, found, strict=True) if own]
        sizes = [len(whole.reference.runs) + len(whole.prediction.runs) for whole, _ in work]
        map_by_size(lambda index, _: measure_together(work[index][0], stack, work[index][1]), sizes, jobs)
        return
    singles = [pair for own in found for pair in own]

    def measure_single(index: int, share: int) -> object:
        singles[index].jobs = share
        return singles[index].distances

    map_by_size(measure_single, [len(pair.reference.runs) + len(pair.prediction.runs) for pair in singles], jobs)


def _blank_rows(blank: Pair, stack: Stack, keys: Sequence[Row], metrics: Sequence[Metric]) -> list[Row]:
    """They differ only if the cases leave out different voxels."""
    if blank.scene.unknown:
        return [row_of(pair, keys[pair.case], metrics) for pair in pairs_of(blank, stack, with_absent=True)]
    shared = row_of(blank, keys[0], metrics)
    return [shared | own for own in keys]


class _CaseSketch(Sketch):
    """One case of a stack's sketch, cut out only if it is drawn."""

    def __init__(self, whole: Sketch, stack: Stack, case: int) -> None:
        self._whole, self._stack, self._case = whole, stack, case

    @lazy
    def scenes(self) -> Mapping[str, Scene]:
        return {method: self._part_of(scene) for method, scene in self._whole.scenes.items()}

    def _part_of(self, scene: Scene) -> Scene:
        def part(mask: Mask) -> Mask:
            return self._stack.case_of(mask, self._case)

        matches = tuple(m._replace(reference=part(m.reference), prediction=part(m.prediction)) for m in scene.matches)
        return replace(scene, matches=matches, unknown=part(scene.unknown or Mask.empty()) or None)
