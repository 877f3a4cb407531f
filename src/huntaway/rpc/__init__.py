"""Serving and calling gRPC: addresses, tokens and errors."""
