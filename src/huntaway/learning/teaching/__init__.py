"""Machine teaching: a model that knows the answer chooses the examples from which another learns."""
