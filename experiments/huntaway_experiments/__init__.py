"""Experiments on folders of images, with no server: `simulate` and `teach`."""
