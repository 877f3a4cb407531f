"""The annotator: the one entry point for people and their programs."""
