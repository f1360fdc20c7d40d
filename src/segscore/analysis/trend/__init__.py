"""Scores over periods or versions, and where they changed."""
