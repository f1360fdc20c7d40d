"""Errors, findings, limits and the small tools that every layer shares."""
