"""For a source that has `find`: sending frames to teach its detector, and keeping that in use."""
