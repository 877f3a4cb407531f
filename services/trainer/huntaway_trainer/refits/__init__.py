"""Keeping each task's teacher and student up to date with its labels."""
