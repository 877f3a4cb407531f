"""Run the annotator alone. It serves the page and the API."""

import argparse

from huntaway_cli.options import add_from_environment, add_listen, endpoint


def configure(parser: argparse.ArgumentParser) -> None:
    add_listen(parser)
    parser.add_argument(
        "--page", required=True, metavar="HOST:PORT", help="where to serve HTTP; off loopback, it needs TLS"
    )
    parser.add_argument(
        "--page-plain", metavar="HOST:PORT", help="also serve it here on loopback, without TLS"
    )
    parser.add_argument("--selector", required=True, metavar="HOST:PORT", help="the selector's address")
    parser.add_argument("--trainer", required=True, metavar="HOST:PORT", help="the trainer's address")
    parser.add_argument(
        "--task", action="append", default=[], metavar="NAME", help="a task to create if it is absent"
    )
    public = parser.add_argument_group("public addresses", "What join strings and sign-in links lead to.")
    add_from_environment(public, "--public-page", "URL", "where browsers find the page")
    for service in ("annotator", "selector", "trainer"):
        add_from_environment(public, f"--public-{service}", "HOST:PORT", f"where others find the {service}")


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
        page_plain=arguments.page_plain,
        public_page=arguments.public_page,
        public_annotator=arguments.public_annotator,
        public_selector=arguments.public_selector,
        public_trainer=arguments.public_trainer,
        edge_token=arguments.environment.edge_token,
    )
    store = Store.open(Home.find(arguments.home))
    asyncio.run(serve(store, endpoint(arguments, store), settings))
