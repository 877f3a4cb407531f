"""Who is calling."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from huntaway.v1.tokens_pb2 import Role


@dataclass(frozen=True)
class Caller:
    """The holder of a token. The server's own token has no name."""

    digest: str = field(repr=False)
    role: Role.ValueType
    name: str = ""
    # Empty means every task.
    tasks: frozenset[str] = frozenset()
    # All that those tasks are called, former names too.
    task_names: frozenset[str] = frozenset()

    def sees(self, task: str) -> bool:
        return not self.tasks or task in self.tasks or task in self.task_names


CALLER: ContextVar[Caller] = ContextVar("caller")
"""The one whose call is being answered."""


def role_name(role: Role.ValueType) -> str:
    return Role.Name(role).removeprefix("ROLE_").lower()
