"""Embed samples beside the trainer, with its backbones. Run as many as the fleet needs."""

import argparse

from huntaway_cli.options import between


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=between(1, 256), help="images at a time (default: one for each core, up to 8)"
    )


def run(arguments: argparse.Namespace) -> None:
    import asyncio

    from huntaway.home import Home
    from huntaway.store.store import Store
    from huntaway_trainer.embeddings.embedder import serve
    from huntaway_trainer.embeddings.embedding import EMBEDDERS

    asyncio.run(serve(Store.open(Home.find(arguments.home)), arguments.threads or EMBEDDERS))
