"""Run all of Huntaway on this machine, and print the page's address.

With no source it watches a simulated camera. Ctrl-C stops it; everything is kept in the data folder.
"""

import argparse

from huntaway_cli.options import add_backbones, between

DEFAULT_PORT = 8787


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", metavar="SOURCE", help="a video file, image folder, webcam number or stream URL"
    )
    parser.add_argument(
        "--cascade",
        metavar="NAME_OR_XML",
        help="find objects with this Haar cascade, such as frontalface_default",
    )
    parser.add_argument(
        "--port",
        type=between(1, 65_535),
        default=DEFAULT_PORT,
        metavar="N",
        help=f"the page's port (default: {DEFAULT_PORT})",
    )
    parser.add_argument(
        "--no-camera", action="store_true", help="run no edge: for imported images, or edges started apart"
    )
    add_backbones(parser)


def run(arguments: argparse.Namespace) -> None:
    from huntaway.errors import InvalidInput
    from huntaway.home import Home
    from huntaway.names import SIMULATED_SOURCE
    from huntaway_cli import one_machine

    if arguments.no_camera and (arguments.sources or arguments.cascade):
        raise InvalidInput("--no-camera cannot be used with a source or a cascade.")
    sources = [] if arguments.no_camera else arguments.sources or [SIMULATED_SOURCE]
    one_machine.run(
        Home.find(arguments.home), arguments.port, sources, arguments.cascade, arguments.backbones
    )
