"""Judging, storing and announcing releases."""
