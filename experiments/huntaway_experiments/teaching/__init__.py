"""What `huntaway teach` does with a folder."""
