"""The accumulator as a MONAI metric, for its loops and its engines."""

from collections.abc import Iterable
from math import nan
from typing import Any, Unpack

import torch
from monai.metrics import CumulativeIterationMetric

from segscore.api.accumulator import Accumulator
from segscore.api.options import ToleranceOptions
from segscore.base.errors import InputError, unknown_choice
from segscore.integrations.distributed import gathered
from segscore.metrics.registry import find_metric

REDUCTIONS = ("mean", "mean_batch", "none")


class SegmentationMetric(CumulativeIterationMetric):  # type: ignore[misc]
    """One metric, by its name, with the options of `segscore.Accumulator`.

    As everywhere in MONAI, the prediction comes first, and each case starts with its axis of channels. One channel is
    a label map; several are one-hot masks or scores.
    """

    def __init__(self, metric: str = "dice", *, reduction: str = "mean", **options: Unpack[ToleranceOptions]) -> None:
        options.setdefault("one_hot", True)
        self.accumulator = Accumulator(metrics=metric, **options)
        self._metric, self.reduction = find_metric(metric), self._checked(reduction)
        super().__init__()

    def __call__(
        self, y_pred: object, y: object, cases: Iterable[Any] | None = None, spacing: Any = None
    ) -> torch.Tensor:
        """Add a batch, and return its scores as (case, structure)."""
        self.accumulator.update(y, y_pred, cases=cases, spacing=spacing)
        return self._by_case(self.accumulator.last_batch())

    _compute_tensor = __call__  # MONAI's classes must have it

    def __len__(self) -> int:
        return len(gathered(self.accumulator))

    def aggregate(self, reduction: str | None = None) -> torch.Tensor:
        """Over all processes: the `mean` over structures, each structure's (`mean_batch`), or each case's (`none`)."""
        reduction, scores = self._checked(reduction or self.reduction), gathered(self.accumulator)
        if reduction == "none":
            return self._by_case(scores)
        if reduction == "mean" and not self._metric.better:
            raise InputError(f"{self._metric.name} has no mean over structures. Pass reduction='mean_batch'.")
        means, names = scores.compute(), ["mean"] if reduction == "mean" else scores.structures
        return torch.tensor([means[f"{self._metric.name}/{name}"] for name in names])

    def get_buffer(self) -> torch.Tensor:
        return self.aggregate("none")

    def reset(self) -> None:
        super().reset()
        self.accumulator.reset()

    @staticmethod
    def _checked(reduction: str) -> str:
        if reduction not in REDUCTIONS:
            raise unknown_choice("reduction", str(reduction), REDUCTIONS)
        return reduction

    def _by_case(self, scores: Accumulator) -> torch.Tensor:
        """A missed structure has its infinite distance here, and an absent one NaN."""
        names = scores.structures
        by_case: dict[object, dict[object, object]] = {}
        for row in scores.result().results.rows if len(scores) else ():
            by_case.setdefault(row["case"], {})[row["structure"]] = row[self._metric.name]
        values = [[own.get(name, nan) for name in names] for own in by_case.values()]
        return torch.tensor(values, dtype=torch.float32).reshape(len(by_case), len(names))
