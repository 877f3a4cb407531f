"""Samples, their embeddings, and their leases to people."""
