"""Run the trainer alone. It embeds samples, fits the models and releases them to the edges."""

import argparse

from huntaway_cli.options import add_backbones, add_listen, service_token


def configure(parser: argparse.ArgumentParser) -> None:
    add_listen(parser)
    add_backbones(parser)


def run(arguments: argparse.Namespace) -> None:
    import asyncio

    from huntaway.home import Home
    from huntaway.store.store import Store
    from huntaway_trainer import backbones
    from huntaway_trainer.service import serve

    token = service_token()
    prepared = backbones.prepare(arguments.backbones)
    asyncio.run(serve(Store.open(Home.find(arguments.home)), prepared, arguments.listen, token))
