"""Backing up and restoring a whole store."""
