"""Numbers and headings as a paper prints them."""

from math import floor, inf, isinf, isnan, log10

from segscore.analysis.lookups import number_of
from segscore.base.types import Cell
from segscore.metrics.metric import Metric

NOT_AVAILABLE = "n/a"


def number_text(metric: Metric | None, value: Cell) -> str:
    """Three decimals for a ratio. Anything with a unit has two, and fewer as it grows."""
    number = number_of(value)
    if isnan(number):
        return NOT_AVAILABLE
    if isinf(number):
        return "∞" if number > 0 else "−∞"
    whole_digits = floor(log10(max(abs(number), 1))) + 1
    decimals = max(0, (3 if metric and metric.unit else 4) - whole_digits)
    if metric and metric.unit == "count":
        decimals = 0 if number.is_integer() else min(decimals, 1)
    elif metric and metric.unit and 0 < abs(number) < 0.1:
        decimals = 3
    return f"{number:z.{decimals}f}".replace("-", "−")


def interval_text(metric: Metric | None, centre: Cell, low: Cell, high: Cell) -> str:
    texts = [number_text(metric, value) for value in (centre, low, high)]
    return texts[0] if NOT_AVAILABLE in texts else "{} [{}, {}]".format(*texts)


def p_text(p: Cell) -> str:
    number = number_of(p)
    return NOT_AVAILABLE if isnan(number) else "<0.001" if number < 0.001 else f"{number:.3f}"


def metric_heading(metric: Metric, unit: str) -> str:
    return f"{metric.title} ({unit})" if unit else metric.title


def leads_with_median(metric: Metric) -> bool:
    """Distances are skewed, and like all metrics that can be infinite, they have no mean without a penalty."""
    return metric.unit == "length" or metric.failure in (inf, -inf) or bool(metric.better and metric.failure is None)


def in_sentence(title: str) -> str:
    """A metric's title in lower case, unless it starts with a name or an abbreviation."""
    word = title.split()[0]
    common = word[1:].replace("-", "").isalpha() and word[1:].islower()
    return title[0].lower() + title[1:] if common and word not in ("Dice", "Betti", "Dmean", "Dmax", "Dmin") else title
