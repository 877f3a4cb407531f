"""The edge: frames, regions, tracks, sightings, samples."""
