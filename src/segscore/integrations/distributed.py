"""Bringing together what the processes of `torch.distributed` have scored."""

from typing import Any

import torch.distributed

from segscore.api.accumulator import Accumulator


def gathered(scores: Accumulator, group: Any = None) -> Accumulator:
    """The cases of all processes, or `scores` itself if there are no others. Every process must call this."""
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return scores
    parts: list[Any] = [None] * torch.distributed.get_world_size(group)
    torch.distributed.all_gather_object(parts, scores, group)
    whole: Accumulator = parts[0]
    for part in parts[1:]:
        whole.merge(part)
    return whole
