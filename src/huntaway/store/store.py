"""Opening the database and the blobs together."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from huntaway.errors import InvalidInput
from huntaway.files import make_folder
from huntaway.home import Home
from huntaway.store.database import Database
from huntaway.store.files.blobs import Blobs, FolderBlobs


@dataclass(frozen=True)
class Store:
    database: Database
    blobs: Blobs

    @classmethod
    def open(cls, home: Home, environment: Mapping[str, str] = os.environ) -> "Store":
        """Open the stores that HUNTAWAY_DATABASE and HUNTAWAY_BLOBS name, or else the data folder's.

        They are created or migrated as needed.
        """
        records, files = environment.get("HUNTAWAY_DATABASE"), environment.get("HUNTAWAY_BLOBS")
        if records and not files:
            raise InvalidInput(
                "HUNTAWAY_DATABASE is set but HUNTAWAY_BLOBS is not, so each machine would keep images that "
                "the others cannot see. Set it to an S3 URL, or to file:///FOLDER."
            )
        database = _postgresql(records) if records else _sqlite(home)
        blobs = _blobs(files, environment) if files else FolderBlobs(home.blobs)
        database.migrate()
        return cls(database, blobs)


def _sqlite(home: Home) -> Database:
    make_folder(home.path)
    # Not `touch`: closing any descriptor of the file drops the locks that SQLite holds for this process.
    if not home.database.exists():
        home.database.touch(mode=0o600)
    return Database(sa.URL.create("sqlite", database=str(home.database)))


def _postgresql(given: str) -> Database:
    try:
        url = sa.make_url(given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # The URL is not repeated, as it may hold a password. One with a bare @ would spill into the host's name.
    if url is None or url.drivername not in ("postgresql", "postgres") or "@" in (url.host or ""):
        raise InvalidInput(
            "HUNTAWAY_DATABASE is not postgresql://USER@HOST[:PORT]/NAME. Give the password in PGPASSWORD."
        )
    return Database(url.set(drivername="postgresql"))


def _blobs(url: str, environment: Mapping[str, str]) -> Blobs:
    if url.startswith("file:///"):
        return FolderBlobs(Path(url.removeprefix("file://")))
    if not url.startswith(("http://", "https://")):
        raise InvalidInput(
            "HUNTAWAY_BLOBS is neither http(s)://HOST[:PORT]/BUCKET[/PREFIX] nor file:///FOLDER."
        )
    from huntaway.store.files.s3 import S3Blobs

    return S3Blobs(url, environment)
