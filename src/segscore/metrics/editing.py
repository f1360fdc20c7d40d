"""Metrics of editing."""

METRICS = ()
FAMILIES = ()
