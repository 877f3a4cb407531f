"""Steps and seconds that each teacher needs to reach passive training's final accuracy.

python -m benchmarks.teaching DATA [--problems NAME...] [--output FOLDER]
"""

import argparse
import time
from pathlib import Path

from benchmarks.data import listing_of, parser_for
from huntaway.learning.teaching.comparison import RECIPES
from huntaway_experiments.teaching import examples
from huntaway_experiments.teaching.race import Race

# Three of the pairs that are hardest to tell apart.
PROBLEMS = ("gaussian", "3-5", "4-9", "7-9", "vehicles")
LIGHT_AND_HEAVY = ("bike+car+pickup", "minibus+truck+juggernaut")


def data_of(arguments: argparse.Namespace, problem: str) -> examples.Data:
    if problem == "vehicles":
        return examples.in_grey(listing_of(arguments, problem)).split(LIGHT_AND_HEAVY)
    if problem == "gaussian":
        return examples.gaussians
    return examples.of_folder(arguments.data / "mnist", problem.split("-"))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--problems", nargs="+", default=PROBLEMS, help="any two digits will do, as in 0-1")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cnn-seeds", type=int, default=2)
    parser.add_argument("--output", type=Path, help="write each problem's plots below this folder")
    arguments = parser.parse_args()
    first = 0 if arguments.tuning else 2_000
    for problem in arguments.problems:
        learner, seeds = (
            ("cnn", arguments.cnn_seeds) if problem == "vehicles" else ("linear", arguments.seeds)
        )
        started = time.perf_counter()
        race = Race.run(data_of(arguments, problem), RECIPES[learner], range(first, first + seeds))
        print(f"\n{problem}, {learner} ({time.perf_counter() - started:.0f} s)\n{race.table()}", flush=True)
        if arguments.output:
            (arguments.output / problem).mkdir(parents=True, exist_ok=True)
            race.write(arguments.output / problem)


if __name__ == "__main__":
    main()
