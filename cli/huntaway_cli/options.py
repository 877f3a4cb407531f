"""Options that several commands share."""

import argparse
import os

from huntaway.errors import InvalidInput


def port(text: str) -> int:
    if not 0 < int(text) < 2**16:
        raise argparse.ArgumentTypeError(f"{text} is not from 1 to 65535")
    return int(text)


def add_backbones(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backbone",
        dest="backbones",
        action="append",
        default=[],
        metavar="NAME_OR_FOLDER",
        help="a pretrained model, from the Hugging Face hub or a folder. Repeat it for several: the teacher "
        "uses all, and edges run the first (default: MobileNetV3-large, then DINOv2-small)",
    )


def add_listen(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--listen", required=True, metavar="HOST:PORT", help="where to serve gRPC")


def service_token() -> str:
    """It comes through the environment, because every user of a machine can read a command line."""
    token = os.environ.get("HUNTAWAY_TOKEN")
    if not token:
        raise InvalidInput("Set HUNTAWAY_TOKEN to the token that callers must send.")
    return token
