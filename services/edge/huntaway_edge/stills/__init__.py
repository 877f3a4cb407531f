"""A folder's stills: what each shows, and which of them are one event."""
