"""Tasks, their classes and labels, and which labels models learn from."""
