"""The API: one module for each proto file, and one function for each of its calls.

A module has its proto file's name, and a function its call's name in snake case. A function takes the backend
and a request, and returns or yields responses. gRPC and HTTP both serve `TABLE`.
"""

import importlib
import pkgutil
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import MethodDescriptor

from huntaway.rpc import declarations
from huntaway_annotator.backend import Backend


@dataclass(frozen=True)
class Operation:
    method: MethodDescriptor
    function: Callable[[Backend, Any], Any]

    @property
    def reads_only(self) -> bool:
        return declarations.reads_only(self.method)

    @property
    def name(self) -> str:
        """As gRPC has it."""
        return f"/{self.method.containing_service.full_name}/{self.method.name}"


def _operations(name: str) -> Iterator[Operation]:
    module = importlib.import_module(f"{__name__}.{name}")
    for service in importlib.import_module(f"huntaway.v1.{name}_pb2").DESCRIPTOR.services_by_name.values():
        for method in service.methods:
            yield Operation(method, getattr(module, re.sub(r"\B(?=[A-Z])", "_", method.name).lower()))


TABLE = tuple(each for module in pkgutil.iter_modules(__path__) for each in _operations(module.name))
