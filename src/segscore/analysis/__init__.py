"""Summaries, intervals, tests, ranking, raters and QA rules."""
