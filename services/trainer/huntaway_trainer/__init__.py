"""The trainer: embeds samples, fits models and makes releases."""
