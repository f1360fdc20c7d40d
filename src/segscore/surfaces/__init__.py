"""Conventions, and the distances between two surfaces."""
