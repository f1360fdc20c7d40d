"""Scoring the cases of a batch: together where that is possible, and otherwise one by one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np
from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.threads import map_in_threads
from segscore.cases.decode_values import Looks, Rules, source_looks
from segscore.cases.manifest import Case
from segscore.readers.objects import BatchEntry, entry_of
from segscore.readers.read_stack import NotPlain
from segscore.readers.tensors import is_tensor, plain_voxels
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
            with suppress(NotPlain, InputError):  # the cases themselves then say what is the matter
                results.update(zip(stacked, zip(score_stack(stacked, sides, scoring, jobs)), strict=True))
    if len(results) < len(cases):
        results = _completed(results, cases, scoring, jobs, earlier())
    return [results[case] for case in cases]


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
            if all(_holds_voxels(source) or isinstance(source, BatchEntry) for source in case.mask_sources):
                with suppress(InputError):
                    entries = [entry_of(source, "") for source in case.mask_sources]
                    yield [case], [(entry.voxels[None], entry.affine) for entry in entries]
        return
    voxels = list(map(plain_voxels, batches))
    for _, group in groupby(range(len(cases)), lambda index: (index // MAX_STACKED_CASES, *_geometry(cases[index]))):
        indices = list(group)
        own = slice(indices[0], indices[-1] + 1)
        affines = [getattr(source, "affine", None) for source in cases[own.start].mask_sources]
        yield cases[own], [(side[own], affine) for side, affine in zip(voxels, affines, strict=True)]


def _holds_voxels(given: object) -> bool:
    return type(given) is np.ndarray or is_tensor(given)


def _geometry(case: Case) -> list[object]:
    """A spacing that is given beside an affine must agree with it."""
    affines = [getattr(source, "affine", None) for source in case.mask_sources]
    if affines[0] is None and affines[1] is None:
        return []
    return [case.spacing, *[affine if affine is None else affine.tobytes() for affine in affines]]
