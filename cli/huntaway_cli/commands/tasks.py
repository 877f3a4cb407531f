"""List, create, rename and delete tasks, and choose how each ranks its pool."""

import argparse

from huntaway.errors import Conflict
from huntaway.names import check_text
from huntaway_cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="list the tasks and their strategies (the default)")
    create = actions.add_parser("create", help="create a task")
    create.add_argument("task", metavar="NAME")
    rename = actions.add_parser("rename", help="give a task another name; edges and tokens need no change")
    rename.add_argument("task", metavar="NAME")
    rename.add_argument("name", metavar="NEW_NAME")
    delete = actions.add_parser("delete", help="remove a task and all that it has")
    delete.add_argument("task", metavar="NAME")
    options.add_yes(delete)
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
                if (name := client.create_task().name) != client.task:
                    raise Conflict(f"The task {client.task!r} is now called {name!r}. Choose another name.")
            case "rename":
                client.rename_task(arguments.name)
            case "delete":
                # An empty name would mean the default task.
                check_text("task's name", arguments.task)
                status = client.status()
                contents = f"{status.samples:,} samples and {status.labels:,} labels"
                options.confirm(arguments, f"the task {status.task!r}, with its {contents}")
                client.delete_task()
            case "strategy":
                client.set_strategy(arguments.strategy)
        for task in client.tasks().tasks:
            print(f"{task.name}  ({task.strategy})" if task.strategy else task.name)
