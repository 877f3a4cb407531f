"""Create, list and revoke the tokens of edges and people.

A new token is shown once: first as a join string, and then, for a person, as a link that signs a browser in.
"""

import argparse
import json
import logging
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from huntaway.v1.tokens_pb2 import CreateTokenResponse, Token

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    listing = actions.add_parser("list", help="list the tokens (the default)")
    create = actions.add_parser("create", help="create a token, and print its join string")
    create.add_argument("name", metavar="NAME", help="a person's labels are recorded under it")
    create.add_argument(
        "--role",
        choices=("edge", "annotator", "admin"),
        default="edge",
        help="an edge uploads and receives releases, an annotator labels, an admin does all (default: edge)",
    )
    create.add_argument(
        "--task",
        dest="tasks",
        action="append",
        default=[],
        metavar="TASK",
        help="limit it to this task; repeat it for several (default: every task)",
    )
    revoke = actions.add_parser("revoke", help="revoke a token, and end its streams")
    revoke.add_argument("name", metavar="NAME")
    for each in (listing, create):
        each.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(json=False)


def run(arguments: argparse.Namespace) -> None:
    from huntaway.client import Client

    with Client.find(arguments.home) as client:
        match arguments.action:
            case "create":
                _show(client.tokens.create(arguments.name, arguments.role, arguments.tasks), arguments.json)
            case "revoke":
                client.tokens.revoke(arguments.name)
                log.info("The token %r is revoked.", arguments.name)
            case _:
                _list([_described(token) for token in client.tokens.list()], arguments.json)


def _show(made: "CreateTokenResponse", as_json: bool) -> None:
    from huntaway.rpc.addresses import is_loopback
    from huntaway.rpc.server_address import Server

    if as_json:
        secrets = {"token": made.secret, "join": made.join, "link": made.link or None}
        print(json.dumps(_described(made.token) | secrets))
    else:
        print(*filter(None, (made.join, made.link)), sep="\n", flush=True)
        uses = (
            "The join string is for HUNTAWAY_JOIN, and the link for a browser."
            if made.link
            else "Give it to `huntaway edge SOURCE --join`, or put it in HUNTAWAY_JOIN."
        )
        log.info("%s It cannot be shown again.", uses)
    if is_loopback(Server.from_join_string(made.join).selector):
        log.warning("It works on the server's machine only. For others, first run `huntaway up --listen`.")


def _list(tokens: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print(json.dumps(tokens))
        return
    if not tokens:
        log.info("There are no tokens. Make one with `huntaway token create NAME`.")
    width = max((len(token["name"]) for token in tokens), default=0)
    for token in tokens:
        state = "revoked" if token["revoked"] else "created"
        tasks = ", ".join(token["tasks"]) or "(every task)"
        print(f"{token['name']:<{width}}  {token['role']:<9}  {state} {token[state][:10]}  {tasks}")


def _described(token: "Token") -> dict[str, Any]:
    from huntaway.rpc.callers import role_name

    return {
        "name": token.name,
        "role": role_name(token.role),
        "tasks": list(token.tasks),
        "created": token.created.ToJsonString(),
        "created_by": token.created_by or None,
        "revoked": token.revoked.ToJsonString() if token.HasField("revoked") else None,
    }
