"""A user's function on its way to a worker.

It travels as plain data and is restored on first use, because an error while a task is unpickled kills the worker.
"""

import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from segscore.base.errors import InputError
from segscore.metrics.metric import Metric
from segscore.metrics.plugin_file import Plugin

Function = Callable[[Any], Any]
_REMEDY = "Save it in a file and give that to `--plugin=`, or score without workers."
_restoring = threading.Lock()  # so that a worker's threads share one run of a plugin


@dataclass(frozen=True)
class FromPlugin:
    """The plugin is run again, so it may hold what cannot be pickled."""

    plugin: Plugin
    name: str

    def restored(self) -> Function:
        try:
            with _restoring:
                compute: Any = _metrics_of(self.plugin)[self.name].compute
        except InputError as error:
            raise InputError(f"{error.text} Workers need its libraries, and the files beside it.") from error
        except KeyError:
            raise InputError(f"There, {self.plugin.path} does not declare it. Declare it in that file.") from None
        function: Function = compute.function
        return function


@lru_cache(maxsize=16)
def _metrics_of(plugin: Plugin) -> dict[str, Metric]:
    return plugin.run()


@dataclass(frozen=True)
class Pickled:
    """A function from a script or a notebook, with all that it uses."""

    content: bytes

    def restored(self) -> Function:
        try:
            function: Function = pickle.loads(self.content)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"It uses something that the worker lacks: {type(error).__name__}: {error}. {_REMEDY}"
            ) from error
        return function


@dataclass(frozen=True)
class Unpicklable:
    """It is refused on use, since executors hide an error of pickling inside one of their own."""

    reason: str

    def restored(self) -> Function:
        raise InputError(f"It uses something that cannot be pickled: {self.reason}. {_REMEDY}")


Sent = FromPlugin | Pickled | Unpicklable


def pickled(function: Function) -> Pickled | Unpicklable:
    import cloudpickle

    try:
        return Pickled(cloudpickle.dumps(function))
    except Exception as error:  # any object may refuse in its own way
        return Unpicklable(repr(error))
