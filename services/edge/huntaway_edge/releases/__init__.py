"""Fetching, checking, keeping and running releases."""
