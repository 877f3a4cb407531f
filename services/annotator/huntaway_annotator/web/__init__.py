"""The operations over HTTP, and the page."""
