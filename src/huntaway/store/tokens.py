"""Named tokens. The annotator writes them, and every service reads them."""

import hashlib
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from huntaway.store.database import Time, metadata, now
from huntaway.v1.tokens_pb2 import Role, Token

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Integer, nullable=False),  # a Role
    # A list of titles. An empty one means every task.
    sa.Column("tasks", sa.JSON, nullable=False),
    sa.Column("created", Time, nullable=False),
    sa.Column("created_by", sa.Text, nullable=False),
    # A revoked token keeps its row, so that its secret can never be registered again.
    sa.Column("revoked", Time),
)

good = tokens.c.revoked.is_(None)


def digest_of(secret: str) -> str:
    """A secret is random and long, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def add(
    connection: sa.Connection,
    secret: str,
    name: str,
    role: Role.ValueType,
    tasks: Sequence[str] = (),
    created_by: str = "",
) -> None:
    row = {"name": name, "role": role, "tasks": list(tasks), "created": now(), "created_by": created_by}
    connection.execute(tokens.insert().values(digest=digest_of(secret), **row))


def every(connection: sa.Connection) -> list[Token]:
    """Oldest first, with those that were revoked."""
    return [_message(row) for row in connection.execute(tokens.select().order_by(tokens.c.created))]


def by_digest(connection: sa.Connection) -> dict[str, Token]:
    return {row.digest: _message(row) for row in connection.execute(tokens.select())}


def with_secret(connection: sa.Connection, secret: str) -> Token | None:
    row = connection.execute(tokens.select().filter_by(digest=digest_of(secret))).first()
    return None if row is None else _message(row)


def revoke(connection: sa.Connection, name: str) -> None:
    connection.execute(tokens.update().where(tokens.c.name == name, good).values(revoked=now()))


def retitle(connection: sa.Connection, old: str, new: str | None) -> None:
    """Follow a task's rename, or with no new title its deletion. A token left with no task is revoked."""
    for row in connection.execute(tokens.select().where(good)).all():
        if old in row.tasks:
            left = sorted(filter(None, {*row.tasks} - {old} | {new}))
            change = {"tasks": left} if left else {"revoked": now()}
            connection.execute(tokens.update().filter_by(digest=row.digest).values(change))


def changes(connection: sa.Connection) -> int:
    """Goes up whenever a token is created or revoked."""
    query = sa.select(sa.func.count(tokens.c.digest) + sa.func.count(tokens.c.revoked))
    return connection.execute(query).scalar_one()


def _message(row: sa.Row[Any]) -> Token:
    shared = ("name", "role", "tasks", "created", "created_by", "revoked")
    return Token(**{name: getattr(row, name) for name in shared})
