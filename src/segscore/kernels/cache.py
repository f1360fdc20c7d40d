"""Keeping compiled kernels on disk, for as long as no file of this folder changes."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

from segscore.base.source_digest import source_digest

_TAG_PREFIX = "segscore_"
_TAG = _TAG_PREFIX + source_digest(Path(__file__).parent)[:12]


def cached_njit(function: Callable[..., Any], **options: Any) -> Any:
    """`njit(cache=True)`, which alone would not notice an edit to a helper or a constant in another file."""
    # Numba names its cache files after the qualified name.
    function.__qualname__ = f"{_TAG}.{function.__qualname__}"
    try:
        compiled = njit(cache=True, **options)(function)
    except RuntimeError:
        logging.getLogger("segscore").debug("No writable folder for compiled code: set NUMBA_CACHE_DIR.")
        return njit(**options)(function)
    # These steps use attributes that Numba may change, and the cache is correct without them.
    with suppress(AttributeError):
        _remove_stale_files(compiled.stats.cache_path)
    with suppress(AttributeError):
        _load_without_compiler(compiled._cache)
    with suppress(AttributeError):
        _save_if_possible(compiled._cache)
    return compiled


@cache
def _remove_stale_files(folder: str) -> None:
    with suppress(OSError):
        for path in Path(folder).glob(f"*.{_TAG_PREFIX}*.nb[ic]"):
            if _TAG not in path.name:
                path.unlink(missing_ok=True)


def _save_if_possible(numba_cache: Any) -> None:
    """A full disk, or a path beyond the 260 characters of Windows, need not stop a kernel that is compiled."""
    usual_save = numba_cache.save_overload

    def save(*arguments: Any, **keywords: Any) -> None:
        try:
            usual_save(*arguments, **keywords)
        except OSError as error:
            logging.getLogger("segscore").debug("Compiled code is not kept (%s): set NUMBA_CACHE_DIR.", error)

    numba_cache.save_overload = save


def _load_without_compiler(numba_cache: Any) -> None:
    """Make one kernel's cache skip setting up Numba's compiler, which takes a third of a second.

    Compiled kernels need only its memory runtime. After a miss, the compiler sets itself up.
    """
    usual_load = numba_cache.load_overload

    def load(*arguments: Any, **keywords: Any) -> Any:
        try:
            from numba.core.runtime import rtsys

            _signature, target_context = arguments
            rtsys.initialize(target_context)
            return numba_cache._load_overload(*arguments, **keywords)
        except Exception:  # the internals differ, or else the usual way meets the same error and reports it
            return usual_load(*arguments, **keywords)

    numba_cache.load_overload = load
