"""What a fleet needs, worked from the unit costs that `fleet_load` measures."""

from huntaway_selector.retention import Limits

# For each camera, which has an edge of its own. All are in one task, with the default limits.
SIGHTINGS_A_DAY, SAMPLES_A_DAY = 1_000, 100
CAMERAS = (1, 10, 100, 1_000, 10_000)
_DAY = 86_400


def table(cpu, size):
    """`cpu` is in seconds, by unit and then by server; `size` is in bytes, by what is stored."""
    servers, limits = list(cpu["connected edge, each second"]), Limits()
    rows = [("Cameras", "Samples a second", *(f"Cores: {name}" for name in servers), "Files", "Records")]
    for cameras in CAMERAS:
        rates = {
            "connected edge, each second": cameras,
            "sighting": cameras * SIGHTINGS_A_DAY / _DAY,
            "sample": cameras * SAMPLES_A_DAY / _DAY,
            "sample embedded": cameras * SAMPLES_A_DAY / _DAY,
        }
        cores = [sum(max(cpu[unit].get(name, 0), 0) * rates[unit] for unit in rates) for name in servers]
        pool = min(cameras * SAMPLES_A_DAY * limits.sample_days, limits.pool)
        sightings = cameras * SIGHTINGS_A_DAY * limits.sighting_days
        records = pool * (size["sample"] + size["embeddings"]) + sightings * size["sighting"]
        rows.append(
            (
                f"{cameras:,}",
                f"{rates['sample']:.2g}",
                *(f"{each:.2f}" if each >= 0.01 else "under 0.01" for each in cores),
                *(f"{each / 1e9:,.1f} GB" for each in (pool * size["file"], records)),
            )
        )
    return rows
