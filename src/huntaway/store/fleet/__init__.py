"""Edges, their sources, and what they saw."""
