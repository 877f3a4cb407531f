"""What Huntaway's services share, and its Python client."""
