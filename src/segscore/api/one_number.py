"""One number, or the raw distances, for one structure."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, Unpack

from segscore.api.build_protocol import parse_tolerances
from segscore.api.declare import DOCSTRING_WIDTH, takes_options
from segscore.api.options import DistanceOptions, ScoreOptions
from segscore.api.study import only_scene, pair_study, warn_of
from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.option_words import option
from segscore.base.wording import listed
from segscore.masks.mask import Mask
from segscore.measures.pair import Match, Pair
from segscore.metrics.registry import find_metric
from segscore.protocol.labels import Selection, as_term
from segscore.surfaces.distances import SurfaceDistances

Arguments = ParamSpec("Arguments")
NAMES_LISTED = 10
_SECTIONS = """Parameters
----------
reference, prediction : path, array, tensor or image
    Two masks of one structure. If they hold several labels, `labels` must choose or unite them.
**options

Returns
-------
float
    {empty}

Warns
-----
SegscoreWarning
    For each thing that was noticed about the input, such as a spacing that looks lost.

Notes
-----
{blind_to}

References
----------
{citation}

Examples"""


def of_one_metric(function: Callable[Arguments, float]) -> Callable[Arguments, float]:
    """Complete the docstring of a function that is named after a metric, from that metric's declaration."""
    metric = find_metric(function.__name__)
    empty = "NaN if both masks are empty."
    if metric.failure is not None:
        empty = f"{metric.failure:g} if one mask is empty, and NaN if both are."
    sections = _SECTIONS.format(
        empty=empty,
        blind_to=textwrap.fill(f"What it cannot see: {metric.blind_to}", DOCSTRING_WIDTH),
        citation=textwrap.fill(str(metric.citation or ""), DOCSTRING_WIDTH),
    )
    function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("Examples", sections)
    return takes_options(function)


def one_number(metric: str, reference: object, prediction: object, options: Mapping[str, Any]) -> float:
    pair, findings = _only_pair(reference, prediction, {**options, "metrics": metric})
    value = find_metric(metric).value(pair)
    warn_of(findings + pair.findings, stacklevel=4)  # past the public function and its check of keywords
    return float(value)


def _only_pair(reference: object, prediction: object, options: Mapping[str, Any]) -> tuple[Pair, list[Finding]]:
    if len(shared := parse_tolerances(options.get("tolerance")).shared) > 1:
        raise InputError(
            f"This function returns one number, so `--tolerance=` cannot have {len(shared)} values. "
            "Give one, or call segscore.evaluate, which adds a column for each."
        )
    study = pair_study(reference, prediction, options)
    scene, findings = only_scene(study)
    matches = scene.matches
    if len(matches) > 1:
        raise _several_structures(matches, study.protocol.scored_labels)
    match = matches[0] if matches else Match("1", None, Mask.empty(), Mask.empty())
    if match.error:
        raise InputError(f"{match.name}: {match.error}")
    return Pair.of(match, scene, study.protocol, study.jobs), findings


def _several_structures(matches: Sequence[Match], selections: Sequence[Selection]) -> InputError:
    first, second, *_ = map(_spelt, selections) if selections else map(_selecting, matches)
    both = Selection(first.reference + second.reference, "both")
    if first.prediction or second.prediction:
        predicted = (first.prediction or first.reference) + (second.prediction or second.reference)
        both = Selection(both.reference, "both", predicted)
    names = listed([match.name for match in matches], NAMES_LISTED)
    return InputError(
        f"The masks hold {len(matches)} structures ({names}), and this function scores one. Choose it with "
        f"{option('labels', first)}, unite them with {option('labels', both)}, or call segscore.evaluate. "
        "For folders of cases, call segscore.evaluate_cohort."
    )


def _selecting(match: Match) -> Selection:
    return Selection((as_term(match.name, match.label),))


def _spelt(selection: Selection) -> Selection:
    name = selection.name and as_term(selection.name)
    return Selection(tuple(map(as_term, selection.reference)), name, tuple(map(as_term, selection.prediction)))


@takes_options
def score(metric: str, reference: object, prediction: object, **options: Unpack[ScoreOptions]) -> float:
    """Any metric, by its name, for one structure.

    Parameters
    ----------
    metric : str
        A name from the metric reference, such as "hd99", "mcc" or "nsd_at_1", or one of your own.
    reference, prediction : path, array, tensor or image
        Two masks of one structure. If they hold several labels, `labels` must choose or unite them.
    **options

    Returns
    -------
    float
        If one mask is empty, the metric's failure value, such as 0 or infinity. If both are, NaN.

    Warns
    -----
    SegscoreWarning
        For each thing that was noticed about the input, such as a spacing that looks lost.

    Examples
    --------
    >>> import numpy as np, segscore
    >>> reference = np.pad(np.ones((10, 10), bool), 5)
    >>> segscore.score("hd99", reference, np.roll(reference, 2, axis=0), spacing=0.5)
    1.0
    """
    if not isinstance(metric, str):
        raise InputError(
            "segscore.score takes one metric's name first, as in score('hd95', reference, prediction). "
            "For several metrics, call segscore.evaluate."
        )
    return one_number(metric, reference, prediction, options)


@takes_options
def surface_distances(reference: object, prediction: object, **options: Unpack[DistanceOptions]) -> SurfaceDistances:
    """The distance from every element of one structure's surface to the other mask's, in both directions.

    Parameters
    ----------
    reference, prediction : path, array, tensor or image
        Two masks of one structure. If they hold several labels, `labels` must choose or unite them.
    **options

    Returns
    -------
    SurfaceDistances
        Its `reference_to_prediction` and `prediction_to_reference` each have `positions` (RAS), `distances`
        and `weights`.

    Examples
    --------
    >>> import numpy as np, segscore
    >>> reference = np.pad(np.ones((10, 10), bool), 5)
    >>> both = segscore.surface_distances(reference, np.roll(reference, 2, axis=0), spacing=0.5)
    >>> np.unique(both.reference_to_prediction.distances).tolist()
    [0.0, 0.5, 1.0]
    """
    pair, findings = _only_pair(reference, prediction, {**options, "metrics": "hd"})
    distances = pair.distances
    warn_of(findings, stacklevel=3)
    return distances
