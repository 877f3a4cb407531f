"""Code generated from proto/huntaway/v1 by scripts/generate."""
