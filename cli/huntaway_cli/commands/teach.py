"""Machine teaching: compare teachers, find the minimum viable data, or teach a small tree."""

import argparse
import contextlib
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from huntaway.errors import Conflict, InvalidInput
from huntaway_cli.options import add_backbones, between

if TYPE_CHECKING:
    from huntaway.v1.teaching_pb2 import FindMinimumDataResponse

_TEACHERS = ("omniscient", "surrogate", "imitation")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    for name, options, action in (
        ("compare", _compare_options, _compare),
        ("minimum", _minimum_options, _minimum),
        ("tree", _tree_options, _tree),
    ):
        command = actions.add_parser(name, help=action.__doc__, description=action.__doc__)
        command.set_defaults(action=action)
        options(command)
        command.add_argument("--json", action="store_true", help="print the results as JSON")
        command.add_argument("--home", type=Path, default=argparse.SUPPRESS, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    return int(arguments.action(arguments) or 0)


def _compare_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="gaussian, a folder of MNIST's idx files, or class folders")
    add("--learner", choices=("linear", "cnn"), default="linear", help="(default: linear)")
    add("--teacher", dest="teachers", action="append", choices=_TEACHERS, help="(default: all three)")
    add(
        "--classes",
        nargs="+",
        default=[],
        metavar="CLASS",
        help="only these. Names joined by + are one class, as in car+pickup",
    )
    add("--seeds", type=between(1, 1_000), default=3, metavar="N", help="how many runs of each (default: 3)")
    add("--steps", type=between(3, 10**6), default=0, metavar="N", help="(default: one pass over the data)")
    add("--batch", type=between(1, 256), metavar="N", help="examples in a step (default: 1; for the CNN, 8)")
    add(
        "--candidates",
        type=between(1, 10**4),
        metavar="N",
        help="how many a teacher weighs in a step (default: 128; for the CNN, 64)",
    )
    add("--rate", type=between(1e-9, 1e3), default=0, help="(default: the best for passive training)")
    add("--output", type=Path, metavar="FOLDER", help="write steps.csv and two plots here")


def _compare(arguments: argparse.Namespace) -> None:
    """Train one learner passively and with each teacher, and count the steps that they need."""
    from huntaway.learning.teaching.comparison import RECIPES
    from huntaway_experiments.teaching import examples
    from huntaway_experiments.teaching.race import Race

    gaussian = arguments.data == "gaussian"
    if gaussian and (arguments.classes or arguments.learner == "cnn"):
        raise InvalidInput("Gaussian data is two classes of points. Leave out --classes and --learner.")
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
    recipe = RECIPES[arguments.learner]
    race = Race.run(
        examples.gaussians if gaussian else examples.of_folder(Path(arguments.data), arguments.classes),
        replace(
            recipe,
            batch=arguments.batch or recipe.batch,
            candidates=arguments.candidates or recipe.candidates,
        ),
        range(arguments.seeds),
        arguments.teachers or _TEACHERS,
        arguments.steps,
        arguments.rate,
    )
    if arguments.output:
        race.write(arguments.output)
    print(*(json.dumps(race.as_json()) if arguments.json else race.table()).split("\n"), sep="\n")


def _add_source(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "data", type=Path, nargs="?", metavar="DATA", help="class folders, or pool/ and test/"
    )
    source.add_argument("--task", help="a task on the server, instead of a folder")
    add_backbones(parser)


def _check_source(arguments: argparse.Namespace) -> None:
    if arguments.backbones and not arguments.data:
        raise InvalidInput("A task is seen through its server's backbones. Leave out --backbone.")


def _minimum_options(parser: argparse.ArgumentParser) -> None:
    _add_source(parser)
    size = parser.add_mutually_exclusive_group()
    size.add_argument(
        "--within",
        type=between(0.0, 100.0),
        metavar="POINTS",
        help="of the accuracy that all the labels give (default: 1.5)",
    )
    size.add_argument("--count", type=between(1, 10**6), default=0, metavar="N", help="choose this many")
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="write them here, as class folders")
    parser.add_argument("--new-task", metavar="NAME", help="start a task with them")


def _minimum(arguments: argparse.Namespace) -> int:
    """Find the fewest labelled images that teach nearly as much as all of them."""
    from huntaway.client import Client, folders
    from huntaway.v1.teaching_pb2 import FindMinimumDataRequest

    _check_source(arguments)
    tolerance = None if arguments.within is None else arguments.within / 100
    with contextlib.ExitStack() as stack:
        new, target = None, arguments.output
        if target:
            folders.check_free(target)
        if arguments.new_task is not None:
            new = stack.enter_context(Client.find(arguments.home, arguments.new_task))
            new.teaching.check_unstarted()
            target = target or Path(stack.enter_context(tempfile.TemporaryDirectory()), "minimum")
        if arguments.data:
            from huntaway_experiments.teaching.folders import Folder

            folder = Folder.embed(arguments.data, arguments.backbones)
            found = folder.minimum(FindMinimumDataRequest(tolerance=tolerance, count=arguments.count))
            if target:
                folder.copy(found.sample_ids, target)
        else:
            client = stack.enter_context(Client.find(arguments.home, arguments.task))
            found = client.teaching.minimum_data(tolerance, arguments.count)
            if target:
                client.export_images(target, sample_ids=found.sample_ids)
        print(*([_minimum_json(found)] if arguments.json else _minimum_table(found)), sep="\n")
        if arguments.output:
            print(f"Wrote them to {target}.", file=sys.stderr)
        if new is None:
            return 0
        report = new.teaching.start_from(target, source="minimum viable data")
    print(
        *report.problems,
        f"Started task {new.task} with {report.labelled:,} labels.",
        sep="\n",
        file=sys.stderr,
    )
    return bool(report.problems)


def _minimum_json(found: "FindMinimumDataResponse") -> str:
    scores = {name: getattr(found, name) for name in ("chosen", "random", "every")}
    return json.dumps(
        {"count": len(found.sample_ids), "labels": found.labels, "scored_on": found.scored_on}
        | {
            name: {"accuracy": each.accuracy, "mean_recall": each.mean_recall}
            for name, each in scores.items()
        }
    )


def _minimum_table(found: "FindMinimumDataResponse") -> list[str]:
    count = len(found.sample_ids)
    rows = {f"{count:,} chosen": found.chosen, f"{count:,} at random": found.random, "all": found.every}
    return [
        f"{count:,} of {found.labels:,} labels ({count / found.labels:.1%}). "
        f"Cross-validated on {found.scored_on:,}:",
        f"{'trained on':<20}{'accuracy':>9}{'mean recall':>13}",
        *(f"{name:<20}{each.accuracy:>9.1%}{each.mean_recall:>13.1%}" for name, each in rows.items()),
    ]


def _tree_options(parser: argparse.ArgumentParser) -> None:
    _add_source(parser)
    add = parser.add_argument
    add(
        "--leaves", type=between(2, 128), default=0, metavar="N", help="at most (default: the classes, and 2)"
    )
    add(
        "--output", type=Path, default=Path("tree.svg"), metavar="FILE", help="a new file (default: tree.svg)"
    )


def _tree(arguments: argparse.Namespace) -> None:
    """Teach a small decision tree the big model's answers, and draw it with example images."""
    from huntaway.client import Client

    _check_source(arguments)
    path = arguments.output
    if path.suffix.lower() != ".svg":
        raise InvalidInput(f"The drawing's name must end in .svg, which {path} does not.")
    if path.exists():
        raise Conflict(f"{path} exists already. Remove it, or give --output another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if arguments.data:
        from huntaway_experiments.teaching.folders import Folder

        tree = Folder.embed(arguments.data, arguments.backbones).tree(arguments.leaves)
    else:
        with Client.find(arguments.home, arguments.task) as client:
            tree = client.teaching.tree(arguments.leaves)
    path.write_bytes(tree.drawing)
    print(
        json.dumps({"leaves": tree.leaves, "held_out": tree.held_out, "agreement": tree.agreement})
        if arguments.json
        else f"A tree of {tree.leaves} leaves agrees with the model on {tree.agreement:.1%} of "
        f"{tree.held_out:,} held-out images. It is drawn in {path}."
    )
