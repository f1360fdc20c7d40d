"""Scoring the cases of a batch: together where that is possible, and otherwise one by one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.threads import map_in_threads
from segscore.cases.decode_values import Looks, Rules, source_looks
from segscore.cases.manifest import Case
from segscore.cases.read_case import attempt
from segscore.readers.objects import BatchEntry, entry_of
from segscore.readers.read_stack import NotPlain
from segscore.readers.tensors import is_on_device, is_tensor, plain_voxels
from segscore.runs.case_result import CaseResult
from segscore.runs.run_cases import corrected_rules, raise_first_refusal
from segscore.runs.score_case import Scoring, score_case
from segscore.runs.score_stack import StackedSide, can_be_stacked, score_stack

MAX_STACKED_CASES = 64  # beyond this, the search for far distances slows down
Frames = Sequence[CaseResult]  # of one case, which has one unless it is a time series


def score_batch(
    cases: Sequence[Case], batches: Sequence[Any], scoring: Scoring, jobs: int, earlier: Callable[[], Looks] = dict
) -> list[Frames]:
    """`batches` are the reference and the prediction, as given. Cases may share a name.

    `earlier` gives the looks of other batches from the same sources.
    """
    results: dict[Case, Frames] = {}
    if can_be_stacked(scoring) and not cases[0].companions.given():
        for stacked, sides in _stacks(cases, batches):
            if len(stacked) == 1 and not _is_reduced_sooner(sides, scoring):
                continue
            with suppress(NotPlain, InputError):  # the cases themselves then say what is the matter
                results.update(zip(stacked, zip(score_stack(stacked, sides, scoring, jobs)), strict=True))
    if len(results) < len(cases):
        results = _completed(results, cases, scoring, jobs, earlier())
    return [results[case] for case in cases]


def _is_reduced_sooner(sides: Sequence[StackedSide], scoring: Scoring) -> bool:
    """Even a stack of one case gains from the quick argmax, and from staying on its device."""
    has_channels = scoring.protocol.reading.of_source("prediction").one_hot
    return has_channels or any(is_on_device(voxels) for voxels, _ in sides)


def _completed(
    stacked: Mapping[Case, Frames], cases: Sequence[Case], scoring: Scoring, jobs: int, earlier: Looks
) -> dict[Case, Frames]:
    """With the other cases, and with those again whose values mean something else beside the rest."""
    # A case that is refused by itself may be right beside the others.
    lenient = scoring if len(cases) == 1 and not earlier else replace(scoring, strict=False)

    def one_by_one(rules: Mapping[Case, Rules | None]) -> dict[Case, Frames]:
        def score(case: Case) -> Frames:
            frames = score_case(case, lenient, rules[case], -(-jobs // len(rules)))
            return [frame.with_facts(value_rules=rules[case]) for frame in frames]

        return dict(zip(rules, map_in_threads(score, list(rules), jobs), strict=True))

    results = {**stacked, **one_by_one({case: None for case in cases if case not in stacked})}
    looks = {case: results[case][0].notes.looks for case in cases}
    sources = source_looks([earlier, *looks.values()])
    due = {case: corrected_rules(case, own, sources, scoring.protocol) for case, own in looks.items()}
    results |= one_by_one({case: rules for case, rules in due.items() if rules is not None})
    if lenient is not scoring:
        raise_first_refusal([frame for case in cases for frame in results[case]])
    return results


def _stacks(cases: Sequence[Case], batches: Sequence[Any]) -> Iterator[tuple[Sequence[Case], list[StackedSide]]]:
    """Neighbours that lie in one array and share their geometry, with their voxels. An entry of a list stands alone."""
    if not all(map(_holds_voxels, batches)):
        for case in cases:
            entries = [attempt(entry_of, source, "") for source in case.mask_sources if _holds_voxels(source)]
            sides = [(entry.voxels[None], entry.affine) for entry in entries if isinstance(entry, BatchEntry)]
            if len(sides) == len(batches):
                yield [case], sides
        return
    voxels = list(map(plain_voxels, batches))
    firsts = set(range(0, len(cases), MAX_STACKED_CASES))
    if any(hasattr(batch, "affine") for batch in batches):
        geometries = list(map(_geometry, cases))
        firsts |= {index for index in range(1, len(cases)) if geometries[index] != geometries[index - 1]}
    for first, stop in pairwise([*sorted(firsts), len(cases)]):
        affines = [getattr(source, "affine", None) for source in cases[first].mask_sources]
        yield cases[first:stop], [(side[first:stop], affine) for side, affine in zip(voxels, affines, strict=True)]


def _holds_voxels(given: object) -> bool:
    voxels = given.voxels if isinstance(given, BatchEntry) else given
    return type(voxels) is np.ndarray or is_tensor(voxels)


def _geometry(case: Case) -> list[object]:
    """A spacing that is given beside an affine must agree with it."""
    affines = [getattr(source, "affine", None) for source in case.mask_sources]
    return [case.spacing, *[affine if affine is None else affine.tobytes() for affine in affines]]
