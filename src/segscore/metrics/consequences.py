"""Metrics of consequences."""

METRICS = ()
FAMILIES = ()
