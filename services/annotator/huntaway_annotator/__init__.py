"""The annotator: the one door for people and their programs."""
