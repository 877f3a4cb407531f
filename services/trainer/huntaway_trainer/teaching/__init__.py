"""What `huntaway teach` does, for a folder and for a task."""
