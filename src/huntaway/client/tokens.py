"""Giving out tokens, and taking them back."""

import uuid
from collections.abc import Iterable, Sequence

from huntaway.client.session import Session
from huntaway.v1 import tokens_pb2 as pb
from huntaway.v1.tokens_pb2_grpc import TokenServiceStub


class Tokens:
    def __init__(self, client: Session) -> None:
        self._call = client.call
        self._service = client.stub(TokenServiceStub)

    def caller(self) -> pb.GetCallerResponse:
        """The name, role and tasks of the client's own token."""
        return self._call(self._service.GetCaller, pb.GetCallerRequest())

    def list(self) -> Sequence[pb.Token]:
        return self._call(self._service.ListTokens, pb.ListTokensRequest()).tokens

    def create(self, name: str, role: str, tasks: Iterable[str] = ()) -> pb.CreateTokenResponse:
        """The role is "edge", "annotator" or "admin". With no tasks, the token is good for all."""
        chosen = dict(pb.Role.items()).get(f"ROLE_{role.upper()}", pb.ROLE_UNSPECIFIED)
        request = pb.CreateTokenRequest(name=name, role=chosen, tasks=tasks, request_id=uuid.uuid4().hex)
        return self._call(self._service.CreateToken, request)

    def revoke(self, name: str) -> None:
        self._call(self._service.RevokeToken, pb.RevokeTokenRequest(name=name))
