"""The metrics, from their declarations."""

import inspect
import math
from importlib import import_module

import segscore
from generate.markdown import as_text, blocks, code, definition, docstring, table
from segscore.api import named_metrics
from segscore.metrics.citations import Citation
from segscore.metrics.metric import Metric
from segscore.metrics.registry import find_metric

UNITS = {"length": "mm", "volume": "ml"}


def metrics(module_name: str) -> str:
    """Those that one module declares, under what its docstring says of them all."""
    module = import_module(f"segscore.metrics.{module_name}")
    examples = [find_metric(family.example) for family in module.FAMILIES]
    return blocks([docstring(module.__name__), *map(_entry, [*module.METRICS, *examples])])


def _entry(metric: Metric) -> str:
    if not metric.blind_to:
        raise ValueError(f"The metric {metric.name} does not say what it cannot see.")
    unit = UNITS.get(metric.unit, metric.unit)
    term = f"`{metric.name}`: {metric.title}" + (f", in {unit}" if unit not in ("", "count") else "")
    return definition(
        term,
        f"{as_text(metric.definition)} {_scale(metric)}",
        f"*Formula:* `{metric.formula}`" if metric.formula else "",
        f"*Cannot see:* {metric.blind_to}",
        f"*Source:* {_source(metric.citation)}" if metric.citation else "",
    )


def _scale(metric: Metric) -> str:
    text = f"{metric.better.capitalize()} is better." if metric.better else "It is not ranked."
    if metric.failure is None:
        return text
    if math.isnan(metric.failure):
        return f"{text} For a failure it is undefined."
    failure = f"{metric.failure:g}".replace("inf", "∞").replace("-", "−")
    return f"{text} A failure scores {failure}."


def _source(citation: Citation) -> str:
    return f"{citation} [doi:{citation.doi}](<https://doi.org/{citation.doi}>)" if citation.doi else str(citation)


def one_number_functions() -> str:
    functions = [getattr(segscore, name) for name in segscore.__all__ if hasattr(named_metrics, name)]
    shared = inspect.signature(segscore.dice).parameters.keys()
    rows = [
        (
            f"`segscore.{function.__name__}`",
            as_text(function.__doc__.partition("\n")[0]),
            code(sorted(inspect.signature(function).parameters.keys() - shared)),
        )
        for function in functions
    ]
    return table(["Function", "Returns", "Also takes"], rows)
