"""Embedding every sample once with each backbone."""
