"""The bytes that an edge sends to a real selector, beside sending every frame as a JPEG.

python -m benchmarks.edge_uplink DATA

The edge has no release, which is when it forwards the most. Every byte of its TCP stream is counted.
"""

import io
import queue
import socketserver
import tempfile
from pathlib import Path

from benchmarks.edge_support import CARS, PEOPLE, create_store, decoded, face_clips, parser, print_table
from huntaway.home import Home
from tests.edge import rigs
from tests.support import huntaway

# Lower than that of the edge's own crops.
JPEG_QUALITY = 75


def as_jpegs(clip):
    output = io.BytesIO()
    for frame in decoded(clip):
        frame.to_image().save(output, "JPEG", quality=JPEG_QUALITY)
    return output.tell()


def sent_by_edge(home, selector, arguments):
    counts = queue.Queue()

    class Meter(socketserver.BaseRequestHandler):
        def handle(self):
            counts.put(rigs.relay(self.request, selector.port, self.request.recv(2**16)))

    with rigs.in_background(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Meter)) as port:
        result = huntaway("edge", "--home", home.path, "--join", rigs.join_string(port), *arguments)
        result.check_returncode()
        total = counts.get()
    assert counts.empty(), "the edge connected more than once"
    return total, len(result.stdout.splitlines())


def main():
    data = parser(__doc__).parse_args().data
    runs = {name: ([data / "video" / name], []) for name in (CARS, PEOPLE)}
    runs["face clips, with the cascade"] = face_clips(data), ["--cascade", "frontalface_default"]
    rows = []
    with tempfile.TemporaryDirectory() as folder, rigs.selector(folder) as selector:
        create_store(home := Home(Path(folder)))
        selector.start()
        for name, (clips, flags) in runs.items():
            sent, sightings = sent_by_edge(home, selector, [*clips, *flags])
            every_frame = sum(map(as_jpegs, clips))
            rows.append(
                (
                    name,
                    sightings,
                    f"{every_frame / 1000:,.0f}",
                    f"{sent / 1000:,.0f}",
                    f"{sent / every_frame:.2%}",
                )
            )
    print_table(("Clip", "Sightings", "Every frame as JPEG, kB", "Edge, kB", "Share"), *rows)


if __name__ == "__main__":
    main()
