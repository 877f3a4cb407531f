"""Telling other programs, and people, what the edge sees."""
