"""Fill a new data folder, or an empty database and bucket, from a backup."""

import argparse
import sys
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="what `huntaway backup` wrote, or - for standard input")


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from huntaway.home import Home
    from huntaway.store.backup import backups
    from huntaway.store.store import Store

    with (
        sys.stdin.buffer if arguments.file == "-" else Path(arguments.file).open("rb") as file,
        tqdm(desc="Restoring", unit=" files", disable=None) as bar,
    ):
        manifest = backups.restore(Store.open(Home.find(arguments.home)), file, bar.update)
    print(f"Restored {manifest}.", file=sys.stderr)
