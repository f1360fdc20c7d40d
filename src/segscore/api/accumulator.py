"""Scoring batch after batch, as a validation loop does.

An accumulator gives the numbers of one call of `evaluate(..., batched=True)` on all its cases. A batch may have any
data type and memory order, carry gradients, and lie on any device. It may also be a list of cases whose shapes differ.

- `one_hot="prediction"` takes the argmax too, but refuses values that look like a sigmoid's, as an untrained model's
  may.
- `activation="sigmoid"` alone tells logits from probabilities by their range. A young model's logits may all lie
  between 0 and 1, so say `threshold=0` for logits.
- Binary masks of shape (B, C, H, W) with up to eight channels are refused until `one_hot` or a spacing says what C is.
- Logits that hold NaN or infinity are refused, with the case's name.
- To score a class 0, name another background: `background={"reference": 255, "prediction": 255}`.
- How values are read can depend on all cases: 255 means 1 if nothing else occurs. An accumulator cannot read a case
  again, so it decides by the cases so far. If later ones show that it misread one, `compute` refuses and names the
  options that settle it.

**MetaTensors.** The affine is wrong after `permute`, `interpolate`, or taking a slice along another axis than the last.
A permuted tensor is refused where that shows: if it still covers the whole image of its file, and its axes differ in
length. `torch.stack` keeps only the first case's affine, so it is refused for tensors that were read from files. Pass
the list instead.

**Speed.** Neighbouring cases of one shape and geometry are scanned, matched and counted together. That holds for label
maps, one-hot masks and the argmax, with the metrics of overlap, volume and surface distance. Anything else takes about
a millisecond more for each case.

**GPUs.** Where cases are taken together, PyTorch reduces a tensor on its own device: it takes the argmax and finds the
places where values change. Only those cross to the host, with a sample of the scores (at most 65,536 voxels a case)
that shows whether an argmax is meant. Otherwise the tensor is copied. This has been tested on CPU tensors alone.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from math import nan
from typing import Any, Unpack

from msgspec.structs import replace

from segscore.analysis.statistics.flat_means import MEAN, flat_means
from segscore.api.build_protocol import build_protocol
from segscore.api.declare import takes_options
from segscore.api.options import ScoringOptions
from segscore.api.parse_batch import case_names, case_spacings
from segscore.api.study import Study, pair_study, warn_of
from segscore.base.errors import InputError
from segscore.base.findings import Finding, by_kind
from segscore.base.lists import as_list
from segscore.base.wording import counted
from segscore.cases.case_notes import CaseNotes
from segscore.cases.declared_structures import declared_structures
from segscore.cases.manifest import Case, Companions, Manifest
from segscore.cases.resolve_inputs import resolve_inputs
from segscore.metrics.metric import Metric
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import protocol_differences
from segscore.protocol.tasks import VOLUMES, metric_words
from segscore.readers.objects import without_wrapping
from segscore.runs.accumulated import METHOD, Accumulated
from segscore.runs.result import Result
from segscore.runs.score_batch import score_batch
from segscore.runs.score_case import Scoring

MOST_DOUBTFUL_CHANNELS = 8


class Accumulator:
    """Scores of a validation set that comes in batches. It keeps their rows, and no voxels.

    Its options are those of `evaluate`, and so are its numbers.

    Examples
    --------
    >>> import numpy as np, segscore
    >>> labels = np.zeros((4, 64, 64), np.int64)
    >>> labels[:, 20:40, 20:40] = 1
    >>> scores = segscore.Accumulator(labels={"liver": 1}, metrics=["dice", "hd95"])
    >>> scores.update(labels, np.roll(labels, 2, axis=2), spacing=0.8)
    >>> scores.compute()
    {'dice/liver': 0.9, 'dice/mean': 0.9, 'hd95/liver': 1.6, 'hd95/mean': 1.6}
    """

    @takes_options
    def __init__(self, **options: Unpack[ScoringOptions]) -> None:
        """Settle what is scored, and how.

        Parameters
        ----------
        **options
        """
        if options.get("image") is not None:
            raise InputError(
                "An accumulator takes no `--image=`. For files and contours, call segscore.evaluate_cohort."
            )
        self._options: dict[str, Any] = dict(options)
        self._scoring = Scoring.of(build_protocol(options), strict=True)
        self._structures = declared_structures(self._scoring.protocol)
        self._studies: dict[tuple[int | None, ...], Study] = {}  # by the batches' numbers of axes
        self._findings: tuple[Finding, ...] = ()  # about the options
        self._scored = Accumulated()
        self._last_batch: list[str] = []

    def __len__(self) -> int:
        """The number of cases so far."""
        return len(self._scored.cases)

    def __bool__(self) -> bool:
        """An empty one is still an accumulator, for `if scores:`."""
        return True

    def __repr__(self) -> str:
        return f"<segscore.Accumulator: {counted(len(self), 'case')}; see .compute() and .result()>"

    @property
    def structures(self) -> list[str]:
        """The names of those that were declared or seen, in the order of `compute`."""
        return list(dict.fromkeys(self._structures + self._scored.structures()))

    def update(
        self, reference: object, prediction: object, *, cases: Iterable[Any] | None = None, spacing: Any = None
    ) -> None:
        """Score a batch. If it is refused, none of its cases is added.

        Parameters
        ----------
        reference, prediction : array, tensor or list
            The first axis, or the list, holds the cases.
        cases : sequence of str or int, optional
            A name for each case. A case that comes again, as from a distributed sampler, then counts once.
        spacing : float, sequence or array, optional
            Voxel size in mm, in a case's own axis order: one for all cases, or a row for each.

        Raises
        ------
        InputError
            If the batch cannot be scored. The message gives the cause and the remedy.
        """
        self._scored.require_naming(cases is not None)
        batches = without_wrapping(reference), without_wrapping(prediction)
        study = self._study(*batches)
        entries = resolve_inputs(batches[0], {METHOD: batches[1]}, Companions(), "batch").cases
        count = len(entries)
        names = list(map(str, range(len(self), len(self) + count))) if cases is None else case_names(cases, count)
        spacings = [()] * count if spacing is None else case_spacings(spacing, count)
        named = [
            Case(name, entry.reference, entry.predictions, spacing=own)
            for entry, name, own in zip(entries, names, spacings, strict=True)
        ]
        scoring = replace(self._scoring, protocol=study.protocol)
        scored = list(zip(names, score_batch(named, batches, scoring, study.jobs, self._scored.looks), strict=True))
        _refuse_channels_as_slices(batches[1], [frames[0].notes for _, frames in scored], spacings, scoring.protocol)
        self._scored.refuse_other_scores(scored, scoring.protocol.metrics)
        self._scored.add(scored, are_named=cases is not None)
        self._findings, self._last_batch = study.manifest.findings, names

    def compute(self) -> dict[str, float]:
        """The means of the summary, under keys such as `dice/liver` and `dice/mean`.

        A structure that no case holds is NaN. Its key is there if `labels`, `names` or a channel declares it, or if
        any earlier epoch held it.

        Warns
        -----
        SegscoreWarning
            For each kind of warning in `result().findings`.
        """
        structures, metrics, means = self.structures, self._logged_metrics(), {}
        if MEAN in structures:
            raise InputError(f"A structure is called {MEAN!r}, like the mean over all. Give it another name.")
        if len(self):
            result = self.result()
            warn_of([first for first, *_ in by_kind(result.findings) if first.severity != "note"], stacklevel=2)
            means = flat_means(result, metrics)
        return {
            f"{metric.name}/{structure}": means.get((metric.name, structure), nan)
            for metric in metrics
            for structure in ([*structures, MEAN] if metric.better else structures)
        }

    def result(self) -> Result:
        """The rows of all cases so far, as `evaluate` gives them. `result().save(folder)` writes them as a run."""
        if not len(self):
            raise InputError("The accumulator holds no case yet. Call update first.")
        return self._scored.result(self._scoring, self._findings)

    def last_batch(self) -> "Accumulator":
        """A new accumulator with the cases of the last `update` alone, for the scores of one step."""
        batch = copy(self)
        batch._scored = self._scored.only(self._last_batch)
        return batch

    def merge(self, other: "Accumulator") -> None:
        """Add the cases of an accumulator with the same options, such as that of another process.

        A case whose name both know counts once. Cases without names follow those that are here.
        """
        if changed := protocol_differences(self._scoring.protocol, other._scoring.protocol):
            raise InputError(f"The accumulators differ in {', '.join(changed)}. Make both with the same options.")
        self._scored.add(list(other._scored.cases.items()), are_named=other._scored.are_named)
        self._structures = list(dict.fromkeys(self._structures + other._structures))
        self._findings = self._findings or other._findings

    def reset(self) -> None:
        """Forget all cases, for the next epoch. The keys of `compute` stay."""
        self._structures = self.structures
        self._scored, self._last_batch = Accumulated(), []

    def _study(self, reference: object, prediction: object) -> Study:
        """Made once, but for which axis holds the channels."""
        axis_counts = getattr(reference, "ndim", None), getattr(prediction, "ndim", None)
        if axis_counts not in self._studies:
            study = pair_study(reference, prediction, self._options, batched=True)
            without_cases = Manifest(findings=study.manifest.findings)
            self._studies[axis_counts] = replace(study, manifest=without_cases, everything=without_cases)
        return self._studies[axis_counts]

    def _logged_metrics(self) -> list[Metric]:
        """Every run has the two volumes, which are logged only on request."""
        unasked = set(VOLUMES) - set(metric_words(as_list(self._options.get("metrics"))))
        return [metric for metric in self._scoring.metrics() if metric.name not in unasked]


def _refuse_channels_as_slices(
    prediction: object, cases: Sequence[CaseNotes], spacings: Sequence[tuple[float, ...]], protocol: Protocol
) -> None:
    """Binary masks as (B, C, H, W) look like thin volumes, unless a spacing says that there are three axes."""
    shape, reading = tuple(getattr(prediction, "shape", ())), protocol.reading.of_source("prediction")
    if len(shape) != 4 or not 1 < shape[1] <= min(MOST_DOUBTFUL_CHANNELS, min(shape[2:]) // 4):
        return
    is_declared = reading.one_hot is not None or len(spacings[0] or reading.spacing) == 3
    if not is_declared and all(look.is_binary for notes in cases for look in notes.looks.values()):
        raise InputError(
            f"The batch has shape {shape} and holds binary masks. If its axis 1 holds {shape[1]} channels, pass "
            "`--one-hot both`. If it holds slices, give a spacing for three axes, or pass `--one-hot none`."
        )
