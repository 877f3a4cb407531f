"""Gives a server's command a metrics port, if HUNTAWAY_METRICS names one."""

import argparse
import contextlib
import functools
from collections.abc import Iterator

from huntaway_cli.options import identity

_SERVERS = {"up", "selector", "annotator", "trainer", "embedder"}
# There is one of either, so the store's figures are counted once.
_WITH_THE_STORES_FIGURES = {"up", "trainer"}


@contextlib.contextmanager
def monitored(arguments: argparse.Namespace) -> Iterator[None]:
    if arguments.command not in _SERVERS:
        yield
        return
    from huntaway.home import Home
    from huntaway.metrics import Monitor

    if (address := arguments.environment.metrics) is None:
        yield
        return
    monitor = Monitor()
    if arguments.command in _WITH_THE_STORES_FIGURES:
        from huntaway.store.fleet.gauges import Gauges
        from huntaway.store.store import Store

        database = functools.cache(lambda: Store.open(Home.find(arguments.home)).database)
        monitor.registry.register(Gauges(database))
    if getattr(arguments, "certificate", None) and (served := identity(arguments.certificate, arguments.key)):
        from cryptography import x509

        monitor.certificate_ends(x509.load_pem_x509_certificate(served.pair.certificate).not_valid_after_utc)
    with monitor.watching(*address):
        yield
