"""Reading HUNTAWAY_DATABASE as libpq does, and connecting to what it names."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa

from huntaway import authorities
from huntaway.errors import InvalidInput


def engine(url: str, own_authorities: Path | None, busy_seconds: int) -> sa.Engine:
    given = _options(url)
    options: dict[str, Any] = {
        "connect_timeout": 10,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 1000 * busy_seconds,
        # Of several hosts, all but one are standbys.
        "target_session_attrs": "read-write" if "," in given.get("host", "") else None,
        **given,
        # A prepared statement would keep the plan that suited a table while it was empty.
        "prepare_threshold": None,
    }

    def connect() -> psycopg.Connection:
        if _needs_authorities(given):
            with authorities.bundle(own_authorities) as path:
                checked: dict[str, Any] = {"sslmode": "verify-full", "sslrootcert": path}
                connection = psycopg.connect(**options | checked)
        else:
            connection = psycopg.connect(**options)
        # Compiling a query takes longer than running any of ours.
        connection.execute(
            f"SET jit = off; SET synchronous_commit = on; SET lock_timeout = '{busy_seconds}s'"
        )
        connection.commit()
        return connection

    return sa.create_engine(
        "postgresql+psycopg://",
        creator=connect,
        isolation_level="READ COMMITTED",
        max_overflow=15,
        pool_pre_ping=True,
    )


def _options(url: str) -> dict[str, str]:
    """The URL is never repeated, as it may hold a password."""
    refusal = InvalidInput(
        "HUNTAWAY_DATABASE is not postgresql://USER@HOST[:PORT][,HOST[:PORT]…]/NAME, with options that libpq "
        "knows. Give the password in PGPASSWORD."
    )
    if not url.startswith(("postgresql://", "postgres://")):
        raise refusal
    try:
        options = {name: str(value) for name, value in psycopg.conninfo.conninfo_to_dict(url).items()}
    except psycopg.ProgrammingError:
        raise refusal from None
    # A password with a bare @ or / spills into the parts after it, which errors quote.
    spilt = "@" in options.get("host", "") + options.get("dbname", "")
    if spilt or not re.fullmatch(r"[\d,]*", options.get("port", "")):
        raise refusal
    return options


def _needs_authorities(given: Mapping[str, str]) -> bool:
    """libpq knows no public authority, and the copy in psycopg's wheel cannot find the system's."""
    usual = {each.keyword.decode(): (each.val or b"").decode() for each in psycopg.pq.Conninfo.get_defaults()}
    chosen = usual | dict(given)
    if chosen["sslrootcert"]:
        return chosen["sslrootcert"] == "system"
    return chosen["sslmode"] == "verify-full" and not Path("~/.postgresql/root.crt").expanduser().exists()
