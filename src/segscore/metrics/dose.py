"""Metrics of dose."""

METRICS = ()
FAMILIES = ()
