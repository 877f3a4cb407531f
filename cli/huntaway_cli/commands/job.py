"""Run one deep training, as the trainer's Kubernetes Jobs do. People start one with `releases train`."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("training", type=int, metavar="ID")


def run(arguments: argparse.Namespace) -> None:
    from huntaway.home import Home
    from huntaway.store.store import Store
    from huntaway_trainer.deep import job

    job.run(Store.open(Home.find(arguments.home)), arguments.training)
