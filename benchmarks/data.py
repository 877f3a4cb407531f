"""The labelled sets that the learning benchmarks share."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from huntaway_experiments.simulation.data import HELD_OUT_SHARE, Listing, list_folder


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds birds/, vehicles/ and the others")
    parser.add_argument(
        "--tuning", action="store_true", help="score on a split of pool/, and never read test/"
    )
    return parser


def listing_of(arguments: argparse.Namespace, name: str) -> Listing:
    listing = list_folder(arguments.data / name)
    if not arguments.tuning:
        return listing
    pool = listing.only(~listing.is_test)
    # Augmented copies of one photo share the start of their names, and must stay on one side.
    photos = np.unique(
        [str(path.parent / path.name.split(".rf.")[0]) for path in pool.paths], return_inverse=True
    )[1]
    return replace(pool, is_test=(np.random.default_rng(0).random(photos.max() + 1) < HELD_OUT_SHARE)[photos])
