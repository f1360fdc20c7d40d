"""Figures for papers, made by matplotlib with no display."""
