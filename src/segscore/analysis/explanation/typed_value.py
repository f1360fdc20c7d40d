"""A number as a user typed it, which stands for all values that round to it."""

import re
from decimal import Decimal
from math import inf
from typing import NamedTuple

from segscore.base.errors import InputError
from segscore.metrics.metric import Metric

# Other programs hold spacings, and some also distances, in float32.
FLOAT32_SLACK = 2e-6
_TYPED = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?|inf(?:inity)?) *(%|mm|px|ml)?")


class TypedValue(NamedTuple):
    text: str
    value: float
    half_step: float

    @staticmethod
    def of(typed: str | float, metric: Metric) -> "TypedValue":
        """`5.70` has one digit more than `5.7`. A share may be given as a percentage."""
        text = str(typed).strip()
        found = _TYPED.fullmatch(text.lower().replace(",", ".").replace("−", "-"))
        if not found:
            raise InputError(f"Cannot understand the value {text!r}. Give the number as you saw it, such as 5.7.")
        number = Decimal(found[1])
        if number.is_infinite():
            return TypedValue(text, inf, 0.0)
        is_share = metric.unit == "" and metric.failure in (0, 1)
        if (found[2] == "%" and metric.unit == "") or (is_share and number > 1):
            number = number.scaleb(-2)
        return TypedValue(text, float(number), 0.5 * 10.0 ** int(number.as_tuple().exponent))

    def miss(self, value: object) -> float:
        """How far a value is from this one; infinite where it is undefined."""
        if not isinstance(value, int | float) or value != value:
            return inf
        return 0.0 if value == self.value else abs(value - self.value)

    def matches(self, value: object) -> bool:
        return self.miss(value) <= (self.half_step + FLOAT32_SLACK * abs(self.value) if self.value < inf else 0)
