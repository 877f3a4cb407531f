"""Opening the database and the blobs together."""

from dataclasses import dataclass

import sqlalchemy as sa

from huntaway.files import make_folder
from huntaway.home import Home
from huntaway.store.blobs import Blobs, FolderBlobs
from huntaway.store.database import Database


@dataclass(frozen=True)
class Store:
    database: Database
    blobs: Blobs

    @classmethod
    def open(cls, home: Home) -> "Store":
        """Open the data folder's store, creating or migrating it as needed."""
        make_folder(home.path)
        home.database.touch(mode=0o600)
        database = Database(sa.URL.create("sqlite", database=str(home.database)))
        database.migrate()
        return cls(database, FolderBlobs(home.blobs))
