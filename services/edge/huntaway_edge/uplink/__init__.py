"""What goes to the server, and how it gets there exactly once."""
