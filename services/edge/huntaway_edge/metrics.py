"""What an edge counts."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, namespace="huntaway_edge", registry=self.registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, namespace="huntaway_edge", registry=self.registry)

        self.source_up = gauge("source_up", "1 while the source gives pictures.", "source")
        self.frames = counter("frames", "Frames and images looked at.", "source")
        self.frames_dropped = counter("frames_dropped", "Frames passed over to keep up.", "source")
        self.lag = gauge("lag_seconds", "From reading the last frame to being done with it.", "source")
        self.sightings = counter("sightings", "Final sightings.", "source", "label")
        self.ignored = counter("ignored", "Tracks that the release took to be not an object.", "source")
        self.set_aside = counter("stills_set_aside", "Stills in which nothing was found.", "source")
        self.forwarded = counter("samples_forwarded", "Samples put in the spool.", "source", "reason")
        self.withheld = counter("samples_withheld", "Samples wanted but not forwarded.", "source", "cause")
        self.spooled = gauge("spool_records", "Records waiting for the server.")
        self.spool_bytes = gauge("spool_bytes", "The room that they take.")
        self.unsaved = gauge("spool_unsaved_records", "Records held in memory, as the disk refused them.")
        self.spool_dropped = counter("spool_dropped", "Records given up.", "kind", "cause")
        self.uploaded_bytes = counter("uploaded_bytes", "Size of the records delivered.")
        self.server_up = gauge("server_up", "1 while the selector answers.")
        self.release = gauge("release", "The release in use, or 0.", "task")
        self.releases_refused = counter("releases_refused", "Releases that failed a check.", "task")
        self.output_dropped = counter("output_dropped", "Messages that an output gave up.", "output")
