"""List, rename, move and delete a task's sources."""

import argparse

from huntaway_cli import options

_ACTIONS = {
    "list": ("list the sources, with their ids and edges (the default)", ()),
    "rename": ("give a source another name", ("source", "new_name")),
    "move": ("give a source to another edge", ("source", "edge")),
    "delete": ("remove a source with its sightings and outages; its samples stay", ("source",)),
}


def configure(parser: argparse.ArgumentParser) -> None:
    task_help = "the task (default: the oldest that has samples)"
    parser.add_argument("--task", default="", help=task_help)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    for name, (description, operands) in _ACTIONS.items():
        action = actions.add_parser(name, help=description, description=description)
        action.add_argument("--task", default=argparse.SUPPRESS, help=task_help)
        for operand in operands:
            action.add_argument(
                operand, metavar=operand.upper(), help="a name or an id" if operand == "source" else None
            )
        if name in ("rename", "move"):
            action.add_argument(
                "--merge", action="store_true", help="join it with a source that is there already"
            )
        if name == "delete":
            options.add_yes(action)


def run(arguments: argparse.Namespace) -> None:
    from huntaway.client import Client

    with Client.find(arguments.home) as client:
        client.task = arguments.task or client.tasks().suggested
        fleet = client.fleet
        match arguments.action:
            case "rename":
                fleet.rename_source(fleet.source(arguments.source).id, arguments.new_name, arguments.merge)
            case "move":
                fleet.move_source(
                    fleet.source(arguments.source).id, fleet.edge(arguments.edge).id, arguments.merge
                )
            case "delete":
                source = fleet.source(arguments.source)
                options.confirm(
                    arguments, f"the source {source.name!r} of {client.task!r}, with its sightings"
                )
                fleet.delete_source(source.id)
        for source in fleet.sources():
            print(f"{source.id:>6}  {source.name}  ({f'on {source.edge}' if source.edge else 'no edge'})")
