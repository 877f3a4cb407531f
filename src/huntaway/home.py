"""Where Huntaway keeps things on this machine."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs

from huntaway.environment import Environment


@dataclass(frozen=True)
class Home:
    """The data folder."""

    path: Path

    @classmethod
    def find(cls, path: Path | None = None) -> "Home":
        """The folder given, or else HUNTAWAY_HOME, or else the user's data folder."""
        chosen = path or Environment.read().home or platformdirs.user_data_path("huntaway")
        return cls(Path(chosen).expanduser().absolute())

    @property
    def database(self) -> Path:
        return self.path / "huntaway.db"

    @property
    def blobs(self) -> Path:
        return self.path / "blobs"

    @property
    def edges(self) -> Path:
        """Holds a folder for each edge, with its spool and releases."""
        return self.path / "edges"

    @property
    def server(self) -> Path:
        """The join string of the `up` that uses this folder."""
        return self.path / "server"

    @property
    def tls(self) -> Path:
        """Holds the authority and the certificate that `up --listen` makes."""
        return self.path / "tls"

    @property
    def lock(self) -> Path:
        return self.path / "up.lock"


def cache_folder() -> Path:
    """Converted backbones and `simulate`'s embeddings, shared by all data folders. Safe to delete."""
    return Environment.read().cache or platformdirs.user_cache_path("huntaway")
