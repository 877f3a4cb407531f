"""Options that several commands share."""

import argparse
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from huntaway.errors import InvalidInput

if TYPE_CHECKING:
    from huntaway.rpc.door import Door
    from huntaway.store.store import Store

Number = TypeVar("Number", int, float)


def between(lowest: Number, highest: Number) -> Callable[[str], Number]:
    """An argument type."""

    def number(text: str) -> Number:
        value = type(lowest)(text)
        if not lowest <= value <= highest:
            raise argparse.ArgumentTypeError(f"{text} is not from {lowest:,} to {highest:,}")
        return value

    return number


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


def door(arguments: argparse.Namespace, store: "Store") -> "Door":
    """The token comes through the environment, because every user of a machine can read a command line."""
    from huntaway.rpc.door import Door

    token = os.environ.get("HUNTAWAY_TOKEN")
    if not token:
        raise InvalidInput("Set HUNTAWAY_TOKEN to the token that callers must send.")
    return Door(arguments.listen, token, store.database)
