"""Lesion detection over a cohort."""
