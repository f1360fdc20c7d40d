"""Vessels and other tubes: trunk and branches, the centreline, diameters across it, and segments."""
