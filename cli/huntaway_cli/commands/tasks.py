"""List and create tasks, and choose how each ranks its pool."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="list the tasks and their strategies (the default)")
    create = actions.add_parser("create", help="create a task")
    create.add_argument("task", metavar="NAME")
    strategy = actions.add_parser("strategy", help="choose how a task's pool is ranked")
    strategy.add_argument("task", metavar="NAME")
    strategy.add_argument(
        "strategy", metavar="STRATEGY", nargs="?", default="", help="leave it out for the default"
    )
    parser.set_defaults(task="")


def run(arguments: argparse.Namespace) -> None:
    from huntaway.client import Client

    with Client.find(arguments.home, arguments.task) as client:
        match arguments.action:
            case "create":
                client.create_task()
            case "strategy":
                client.set_strategy(arguments.strategy)
        for task in client.tasks().tasks:
            print(f"{task.name}  ({task.strategy})" if task.strategy else task.name)
