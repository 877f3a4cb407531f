"""Where sightings go. The command reads this for its help, so it imports nothing."""

# Each name is a flag and a config key that take a URL, and a module here with a function `open_output`.
URL_OUTPUTS = {
    "mqtt": "publish to this broker: mqtt://USER:PASSWORD@HOST",
    "webhook": "post each sighting here",
}
