"""A user's function as the `compute` of a metric: calling it, and checking what it returns."""

import hashlib
import inspect
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import isclose, nan
from pathlib import Path
from typing import Any

import numpy as np

from segscore.base.errors import InputError
from segscore.base.lazy import lazy
from segscore.measures.pair import Pair
from segscore.metrics.metric import NotExact
from segscore.metrics.plugin_file import Plugin
from segscore.metrics.sent_functions import FromPlugin, Pickled, Sent, pickled
from segscore.metrics.user_metrics import MaskPair, MetricError

ROUNDING = 1e-9  # by which a value may pass `failure`


@dataclass(frozen=True)
class UserFunction:
    name: str
    function: Callable[[MaskPair], Any]
    better: str | None
    failure: float | None
    plugin: Plugin | None = None  # that declared it

    def __call__(self, pair: Pair) -> float:
        try:
            # A new pair for each metric, so that a function which changes its arrays harms no other.
            value = self.function(MaskPair(pair))
        except (InputError, NotExact):
            raise
        except (Exception, SystemExit) as error:
            raise self._fault(pair, f"raised {type(error).__name__}: {error}{_place_of(error)}") from error
        if not _is_one_number(value):
            raise self._fault(pair, f"returned {str(value)[:60]}, which is not one number,")
        return self._no_worse_than_failure(nan if np.ma.is_masked(value) else float(value), pair)

    def _no_worse_than_failure(self, number: float, pair: Pair) -> float:
        if self.better is None or self.failure is None:
            return number
        is_worse = number < self.failure if self.better == "higher" else number > self.failure
        if not is_worse:
            return number
        if isclose(number, self.failure, rel_tol=ROUNDING, abs_tol=ROUNDING):
            return self.failure
        endless = "-inf" if self.better == "higher" else "inf"
        raise MetricError(
            f"The metric {self.name} returned {number:g} on structure {pair.match.name}, which is worse than its "
            f"failure={self.failure:g}, so a miss would improve the score. In @segscore.metric, declare the worst "
            f'value that it can return as failure=, or failure=float("{endless}") if there is none.'
        )

    def _fault(self, pair: Pair, what: str) -> MetricError:
        where = f"on structure {pair.match.name}, whose status is {pair.status}"
        return MetricError(f"The metric {self.name} {what} {where}. Correct its function.")

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker cannot import a plugin or a notebook's cell, so the function's code goes along."""
        sent = FromPlugin(self.plugin, self.name) if self.plugin else pickled(self.function)
        return _SentFunction, (self.name, sent, self.better, self.failure)

    def state_digest(self) -> str:
        """It changes whenever the function, a value that it uses, or the file that defines it does."""
        state = pickled(self.function)
        # If it uses a lock, say, nothing saved can be trusted.
        digest = hashlib.sha256(state.content if isinstance(state, Pickled) else np.random.default_rng().bytes(16))
        if self.plugin:
            digest.update(self.plugin.source)
        with suppress(OSError, TypeError):  # typed at a prompt
            digest.update("".join(inspect.findsource(self.function)[0]).encode())
        return digest.hexdigest()


@dataclass(frozen=True)
class _SentFunction:
    """What a worker has in place of a `UserFunction`."""

    name: str
    sent: Sent
    better: str | None
    failure: float | None

    def __call__(self, pair: Pair) -> float:
        return self._restored(pair)

    @lazy
    def _restored(self) -> UserFunction:
        try:
            return UserFunction(self.name, self.sent.restored(), self.better, self.failure)
        except InputError as error:
            raise MetricError(f"The metric {self.name} cannot run on a worker. {error.text}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the restored function, should a cluster pass the task on."""
        return _SentFunction, (self.name, self.sent, self.better, self.failure)


def _is_one_number(value: object) -> bool:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError):  # such as lists of unequal lengths
        return False
    return array.shape == () and array.dtype.kind in "biuf"


def _place_of(error: BaseException) -> str:
    """The last line that ran in the function's own file. The first frame is the call of the function."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" at line {own[-1].lineno} of {Path(own[-1].filename).name}" if own else ""
