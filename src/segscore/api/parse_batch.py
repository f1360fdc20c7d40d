"""What a training loop says about the cases of a batch: their names and their spacings."""

import os
from math import inf
from typing import Any

import numpy as np

from segscore.base.errors import InputError
from segscore.base.lists import as_list
from segscore.base.wording import counted
from segscore.readers.tensors import is_tensor

AXIS_COUNTS = (2, 3)


def case_names(given: object, count: int) -> list[str]:
    names = [name.tolist() if hasattr(name, "tolist") else name for name in as_list(given)]
    if len(names) != count or not all(isinstance(name, str | int | os.PathLike) and name != "" for name in names):
        raise InputError(f"The batch holds {counted(count, 'case')}, so cases= needs as many names or whole numbers.")
    return list(map(str, names))


def case_spacings(given: Any, count: int) -> list[tuple[float, ...]]:
    """From one spacing for all cases, or a row for each."""
    if isinstance(given, list | tuple) and any(is_tensor(entry) and entry.ndim for entry in given):
        raise InputError(
            "A list of tensors as `--spacing=` may have an entry for each case or for each axis. If a DataLoader made "
            "it from tuples, pass torch.stack(spacing, 1). If each entry is a case, pass torch.stack(spacing)."
        )
    try:
        rows = np.array(given.tolist() if hasattr(given, "tolist") else given, float, ndmin=1)
    except (TypeError, ValueError):
        rows = np.empty(0)
    if is_tensor(given) and rows.shape == (count,):  # as a DataLoader makes it from one number per case
        if count in AXIS_COUNTS and len(set(rows)) > 1:
            raise InputError(
                f"A tensor of {count} numbers as `--spacing=` may have one for each case or for each axis. For each "
                "case, pass spacing[:, None]. For each axis, pass a tuple."
            )
        rows = rows[:, None]
    if not rows.size or rows.shape[:-1] not in ((), (count,)) or not ((rows > 0) & (rows < inf)).all():
        raise InputError(
            "`--spacing=` must be positive numbers: one for each axis, "
            f"or such a row for each case (the batch has {count})."
        )
    return [tuple(rows.tolist())] * count if rows.ndim == 1 else list(map(tuple, rows.tolist()))
