"""Metrics of a user's own, and the files that hold them.

The column is the function's name in lower case, which must start with a letter. Calls may come from several threads. If
the function raises an exception or returns anything but one number, the run stops and says where. NaN or `np.ma.masked`
is undefined, and is left out of summaries. With `--regions`, the metric is computed for whole structures only. A plugin
can import the modules beside it, unless an installed package has the same name.

**Comparing runs.** `compare` refuses runs whose metrics of one name were declared differently, or computed by different
code. It compares the source of the function, and of the helpers and constants that it uses from its own file or
notebook cell. Comments and layout do not count. It cannot see other modules, other cells, data, or a function that was
typed at a prompt.

**Clusters.** A plugin's source is sent to the workers, and each runs it once. They need its libraries, and must find
the modules beside it and the files that it opens at the same paths. A function from a script or a notebook is pickled
with all that it uses. If that cannot be done, as with a lock, move it into a plugin.

**Resuming.** A resumed run scores every case again if the function or its file has changed. It may miss a change in
another module or in a data file, so delete `.cases` in the run folder after such a change.
"""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from math import inf, isnan
from numbers import Real
from pathlib import Path
from typing import Literal, TypeVar

from segscore.base.errors import InputError
from segscore.base.files import PathLike
from segscore.base.lists import as_list
from segscore.metrics.fingerprint import source_fingerprint
from segscore.metrics.plugin_file import Plugin, register, running_plugin
from segscore.metrics.registry import is_built_in
from segscore.metrics.user_function import UserFunction
from segscore.metrics.user_metrics import MaskPair, declared_metric
from segscore.runs.scores import OTHER_COLUMNS

Function = TypeVar("Function", bound=Callable[[MaskPair], object])
# Beside the metrics in the results, in the raters' pairs and in the report's table.
_TAKEN_COLUMNS = (*OTHER_COLUMNS, "rater_a", "rater_b", "qa", "spot")


def metric(
    better: Literal["higher", "lower"] | None = None,
    *,
    failure: float | None = None,
    unit: str | None = None,
    perfect: float | None = None,
    title: str | None = None,
) -> Callable[[Function], Function]:
    """Make a function of one `MaskPair` a metric, under the function's name in lower case.

    It can then be named in `metrics`, and gets summaries, tests, tables and charts like any other. The first
    paragraph of its docstring is its definition in the report. A run that holds it opens without its code.

    Parameters
    ----------
    better : {"higher", "lower"}, optional
        Which direction is better. Without one, the metric is described but never ranked or tested.
    failure : float, optional
        Its value where a structure is missed or spurious, or a file cannot be read. It is an error if the function
        returns a worse one. By default it is 0 if higher is better, and infinity if lower is.
        With neither `better` nor `failure`, the function is called for empty masks too.
    unit : str, optional
        "mm", "ml", "count", or any text to show. In means, an infinite "mm" counts as the image's diagonal.
    perfect : float, optional
        Its value for a prediction that equals the reference. By default 1 if higher is better, and 0 if lower is.
    title : str, optional
        Its name in tables and charts. By default, the function's.

    Returns
    -------
    decorator
        It registers the function, and returns it unchanged.

    Examples
    --------
    >>> import numpy as np, segscore
    >>> @segscore.metric(better="lower", unit="mm")
    ... def centroid_distance(pair):
    ...     '''The distance between the two centroids.'''
    ...     shift = np.argwhere(pair.prediction).mean(0) - np.argwhere(pair.reference).mean(0)
    ...     return np.linalg.norm(shift * pair.spacing)
    >>> reference = np.zeros((20, 20), bool)
    >>> reference[5:15, 5:15] = True
    >>> segscore.score("centroid_distance", reference, np.roll(reference, 2, axis=0), spacing=0.5)
    1.0
    """
    if callable(better):
        raise InputError('Write @segscore.metric() with brackets, or such as @segscore.metric(better="higher").')
    if better not in ("higher", "lower", None):
        raise InputError(f'better={better!r} is not known. Write "higher", "lower", or None for a signed metric.')
    _check_types(numbers={"failure": failure, "perfect": perfect}, texts={"unit": unit, "title": title})
    if better and failure is None:
        failure = 0.0 if better == "higher" else inf
    if better and perfect is None:
        perfect = 1.0 if better == "higher" else 0.0
    if better and failure is not None and perfect is not None:
        _refuse_rewarded_failure(better, failure, perfect)

    def declare(function: Function) -> Function:
        name = _checked_name(function)
        declaration = {
            "name": name,
            "title": (title or "").strip() or name.replace("_", " ").capitalize(),
            # A length follows the run, as `spacing` does: it is in pixels where the images have no spacing.
            "unit": "length" if unit and unit.lower() == "mm" else unit or "",
            "better": better,
            "failure": failure,
            "best": perfect,
            "definition": " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split()),
            "fingerprint": source_fingerprint(function),
        }
        declared = declared_metric(declaration)
        register(replace(declared, compute=UserFunction(name, function, better, declared.failure, running_plugin())))
        return function

    return declare


def _check_types(numbers: dict[str, object], texts: dict[str, object]) -> None:
    for keyword, value in numbers.items():
        if not isinstance(value, Real | None):
            raise InputError(f"In @segscore.metric, {keyword}={value!r} is not a number. Give one, or leave it out.")
    for keyword, value in texts.items():
        if not isinstance(value, str | None):
            raise InputError(f"In @segscore.metric, {keyword}={value!r} is not text. Give text, or leave it out.")


def _refuse_rewarded_failure(better: str, failure: float, perfect: float) -> None:
    lead = perfect - failure if better == "higher" else failure - perfect
    if isnan(lead) or lead <= 0:
        raise InputError(
            f"With better={better!r}, failure={failure} is no worse than perfect={perfect}, so a miss could improve "
            "a score. Give the worst possible value as failure, and the best as perfect."
        )


def _checked_name(function: Callable[..., object]) -> str:
    name = getattr(function, "__name__", "").lower()
    if name.startswith("_"):
        raise InputError(f"A metric's name must start with a letter. Rename {name} without its leading underscore.")
    if not re.fullmatch(r"[^\W\d]\w*", name):
        raise InputError(f"A metric is called by its function's name, and {name!r} will not do. Define it with `def`.")
    if is_built_in(name) or name in _TAKEN_COLUMNS:
        raise InputError(f"segscore already uses the name {name!r}. Rename the function, for example to my_{name}.")
    return name


def load_plugins(files: PathLike | Iterable[PathLike] | None) -> list[str]:
    """Run these Python files, and return the names of the metrics that they register."""
    names = []
    for file in as_list(files):
        if not isinstance(file, str | os.PathLike):
            raise InputError(f"`--plugin=` cannot be {file!r}. Give the path of a Python file, or leave it out.")
        names += _load(Path(file))
    return names


def _load(path: Path) -> list[str]:
    import cloudpickle

    if not (path.is_file() and path.suffix.lower() == ".py"):
        raise InputError(f"The plugin {path} is not a Python file. Check the path.")
    plugin = Plugin(path.resolve(), path.read_bytes())
    metrics = plugin.run()
    if not metrics:
        raise InputError(f"The plugin {path} has no metric. Put @segscore.metric(better=...) above a function in it.")
    # So that a resumed run notices a change in the values that its functions use.
    cloudpickle.register_pickle_by_value(sys.modules[plugin.module_name])
    return list(metrics)
