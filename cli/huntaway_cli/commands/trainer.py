"""Run the trainer alone. It embeds samples, fits the models and releases them to the edges."""

import argparse

from huntaway_cli.options import add_backbones, add_listen, door


def configure(parser: argparse.ArgumentParser) -> None:
    add_listen(parser)
    add_backbones(parser)


def run(arguments: argparse.Namespace) -> None:
    import asyncio

    from huntaway.home import Home
    from huntaway.store.store import Store
    from huntaway_trainer import backbones
    from huntaway_trainer.service import serve

    store = Store.open(Home.find(arguments.home))
    prepared = backbones.prepare(arguments.backbones)
    asyncio.run(serve(store, prepared, door(arguments, store)))
