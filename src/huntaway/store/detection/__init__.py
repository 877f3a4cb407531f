"""The detectors of sources, and the frames that they learn from."""
