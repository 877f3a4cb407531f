"""Run the annotator alone. It serves the page and the API."""

import argparse

from huntaway_cli.options import add_listen, door


def configure(parser: argparse.ArgumentParser) -> None:
    add_listen(parser)
    parser.add_argument("--page", required=True, metavar="HOST:PORT", help="where to serve HTTP")
    parser.add_argument(
        "--page-name",
        action="append",
        default=[],
        metavar="HOST",
        help="another name under which browsers reach the page; repeat it for several",
    )
    parser.add_argument("--selector", required=True, metavar="HOST:PORT", help="the selector's address")
    parser.add_argument("--trainer", required=True, metavar="HOST:PORT", help="the trainer's address")
    parser.add_argument(
        "--task", action="append", default=[], metavar="NAME", help="a task to create if it is absent"
    )


def run(arguments: argparse.Namespace) -> None:
    import asyncio

    from huntaway.home import Home
    from huntaway.store.store import Store
    from huntaway_annotator.service import Settings, serve

    settings = Settings(
        page=arguments.page,
        selector=arguments.selector,
        trainer=arguments.trainer,
        tasks=arguments.task,
        page_names=arguments.page_name,
    )
    store = Store.open(Home.find(arguments.home))
    asyncio.run(serve(store, door(arguments, store), settings))
