"""How many corrections it takes to reach the baseline's accuracy, and where the gain comes from.

python -m benchmarks.corrections DATA [--variant NAME]...
"""

import json
import statistics

import numpy as np

from benchmarks.data import listing_of, parser_for
from huntaway_experiments.simulation.comparison import Trial
from huntaway_experiments.simulation.data import DataSet
from huntaway_experiments.simulation.product_loop import ProductLoop
from huntaway_experiments.simulation.runs import Settings
from huntaway_trainer.networks import backbones

# Stanford Dogs is part of ImageNet, so the backbones have seen it.
IN_THE_MEAN = ("birds", "vehicles", "signs")
_BASELINES_ORDER = Settings("herding", batch_size=50)

# The first three add one thing each to the baseline. Each is (backbones, whether plain, settings).
VARIANTS = {
    "head": (backbones.DEFAULTS[:1], True, _BASELINES_ORDER),
    "backbones": (backbones.DEFAULTS, False, _BASELINES_ORDER),
    "default": (backbones.DEFAULTS, False, Settings()),
    "careless": (backbones.DEFAULTS, False, Settings(audits=True, overlooked=0.05)),
    "stream": (backbones.DEFAULTS, False, Settings(stream=True)),
    "large-student": (backbones.DEFAULTS[::-1], False, Settings()),
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--variant", action="append", choices=VARIANTS)
    parser.add_argument("--sets", nargs="+", default=[*IN_THE_MEAN, "dogs"])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    baselines = json.loads((arguments.data / "baseline.json").read_text())
    for variant in arguments.variant or ["default"]:
        names, plain, settings = VARIANTS[variant]
        print(f"\n{variant:<14}to the baseline's accuracy:  | at the end:")
        print("set       corrections  gain  shown | shown  corrections  teacher  student")
        gains = {}
        for name in arguments.sets:
            data = DataSet.embed(listing_of(arguments, name), backbones.prepare(names, plain))
            trial = Trial.run(ProductLoop, data, settings, range(arguments.seeds))
            needed = trial.corrections_to(baselines[name]["accuracy"])
            gains[name] = baselines[name]["corrections"] / needed if needed else np.nan
            shown = trial.by_corrections("shown")[needed] if needed else np.nan
            print(
                f"{name:<10}{needed or 'not reached':>11}{gains[name]:>6.2f}{shown:>7.0f} |"
                f"{trial.final('shown'):>6.0f}{trial.final('corrections'):>13.0f}"
                f"{trial.final('accuracy'):>9.1%}{trial.final('edge_accuracy'):>9.1%}",
                flush=True,
            )
        if gains.keys() >= set(IN_THE_MEAN):
            print(
                f"geometric mean of the gains: {statistics.geometric_mean(map(gains.get, IN_THE_MEAN)):.2f}"
            )


if __name__ == "__main__":
    main()
