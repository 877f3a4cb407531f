"""Run the trainer alone. It embeds samples, fits the models and releases them to the edges."""

import argparse
from pathlib import Path

from huntaway_cli.options import add_backbones, add_listen, endpoint


def configure(parser: argparse.ArgumentParser) -> None:
    add_listen(parser)
    add_backbones(parser)
    parser.add_argument(
        "--job-template",
        type=Path,
        metavar="FILE",
        help="run deep trainings as Kubernetes Jobs made from this manifest (default: as processes here)",
    )


def run(arguments: argparse.Namespace) -> None:
    import asyncio

    from huntaway.home import Home
    from huntaway.store.store import Store
    from huntaway.workers import be_patient
    from huntaway_trainer.deep.launching import launcher_for
    from huntaway_trainer.networks import backbones
    from huntaway_trainer.service import serve

    be_patient()  # so that sending a release to a fleet does not hold up the next batch
    home = Home.find(arguments.home)
    store, launcher = Store.open(home), launcher_for(home, arguments.job_template)
    prepared = backbones.prepare(arguments.backbones)
    asyncio.run(serve(store, prepared, endpoint(arguments, store), launcher, home))
