"""From frames to tracks. Arrays in, values out: nothing here knows of cameras, models or the server."""
