"""The accumulator as a torchmetrics metric, for Lightning."""

from collections.abc import Iterable
from typing import Any, Unpack

import torch
from torchmetrics import Metric

from segscore.api.accumulator import Accumulator
from segscore.api.options import ScoringOptions
from segscore.integrations.distributed import gathered
from segscore.runs.result import Result


class SegmentationScores(Metric):  # type: ignore[misc]
    """A torchmetrics metric with the options of `segscore.Accumulator`. The prediction comes first."""

    is_differentiable = False
    full_state_update = False

    def __init__(
        self, *, sync_on_compute: bool = True, process_group: Any = None, **options: Unpack[ScoringOptions]
    ) -> None:
        # With a cache, a process that got no batch would not take part when the others gather again.
        super().__init__(sync_on_compute=sync_on_compute, process_group=process_group, compute_with_cache=False)
        self.accumulator = Accumulator(**options)

    def update(self, preds: object, target: object, cases: Iterable[Any] | None = None, spacing: Any = None) -> None:
        """Add a batch. `cases` and `spacing` are those of `Accumulator.update`."""
        self.accumulator.update(target, preds, cases=cases, spacing=spacing)

    def forward(self, *args: Any, **kwargs: Any) -> dict[str, torch.Tensor]:
        """Add a batch as `update` does, and return the means of that batch alone."""
        self.update(*args, **kwargs)
        return self._means(self.accumulator.last_batch())

    def compute(self) -> dict[str, torch.Tensor]:
        """The means over the cases of all processes."""
        return self._means(self._gathered())

    def result(self) -> Result:
        """The rows of all processes. Each of them must call this."""
        return self._gathered().result()

    def merge_state(self, incoming_state: "SegmentationScores") -> None:
        self.accumulator.merge(incoming_state.accumulator)

    def reset(self) -> None:
        super().reset()
        self.accumulator.reset()

    def _gathered(self) -> Accumulator:
        return gathered(self.accumulator, self.process_group) if self.sync_on_compute else self.accumulator

    def _means(self, scores: Accumulator) -> dict[str, torch.Tensor]:
        means = scores.compute()
        return dict(zip(means, torch.tensor(list(means.values()), device=self.device), strict=True))
