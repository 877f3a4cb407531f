"""What the page reports of a task and its edges."""
