"""List, rename and delete the edges that the server knows."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="list the edges and their tokens (the default)")
    rename = actions.add_parser("rename", help="give an edge another name; its own config may stay as it is")
    rename.add_argument("edge", metavar="NAME")
    rename.add_argument("name", metavar="NEW_NAME")
    delete = actions.add_parser("delete", help="remove an edge and its pins; its sources keep their history")
    delete.add_argument("edge", metavar="NAME")


def run(arguments: argparse.Namespace) -> None:
    from huntaway.client import Client

    with Client.find(arguments.home) as client:
        fleet = client.fleet
        match arguments.action:
            case "rename":
                fleet.rename_edge(fleet.edge(arguments.edge).id, arguments.name)
            case "delete":
                fleet.delete_edge(fleet.edge(arguments.edge).id)
        for edge in fleet.edges():
            facts = ["alive" if edge.alive else "silent"]
            facts += [f"token {edge.token}"] if edge.token else []
            facts += [f"calls itself {edge.own_name}"] if edge.own_name != edge.name else []
            print(f"{edge.name}: {', '.join(facts)}")
