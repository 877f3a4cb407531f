"""The huntaway command."""
