"""What `huntaway teach` does with a task."""
