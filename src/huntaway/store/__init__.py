"""Records in a SQL database, and files by content hash."""
