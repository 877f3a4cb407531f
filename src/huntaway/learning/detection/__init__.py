"""Boxes on frames: what a source's detector learns from, and how its answers are read and scored."""
