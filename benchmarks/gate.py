"""How often the gate holds back a run of wrong labels, and how often honest learning.

The product's own teacher and student learn from batches that its default strategy ranks. At three points, a
person starts giving wrong labels, batch after batch, until the true accuracy is down by 10 points. Each such
history is then put before the gate many times, each time with other audit samples.

python -m benchmarks.gate DATA
"""

import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from benchmarks.data import listing_of, parser_for
from huntaway.learning import audits, gate
from huntaway.learning.distillation import Basis, Distiller
from huntaway.learning.learner import Learner
from huntaway.learning.projection import Projection
from huntaway.learning.strategies import DEFAULT_STRATEGY, STRATEGIES
from huntaway_experiments.simulation.data import DataSet
from huntaway_trainer.networks import backbones

SETS = ("birds", "vehicles", "signs")
AUDITS, COST, BATCH, HONEST_BATCHES, RUNS_AFTER = 200, 0.10, 40, 12, (6, 9, 12)
MOST_POOL, MOST_WRONG_BATCHES = 2_500, 25


@dataclass
class Model:
    class_ids: np.ndarray
    answers: np.ndarray  # for the images that are never trained on
    accuracy: float
    witnesses: gate.Witnesses
    left_out: dict[int, int]  # its answer for each labelled sample, as if left out


def histories(data: DataSet, seed: int):
    """The honest models in order, and the models of each wrong run by where it began."""
    rng, classes, unseen = np.random.default_rng(seed), data.listing.classes, data.listing.is_test
    pool = rng.permutation(np.flatnonzero(~unseen))[:MOST_POOL]
    widths = [width for backbone in data.backbones for width in backbone.view_widths]
    features = Projection.fit(data.embeddings[pool], widths).features(data.embeddings)
    own = data.embeddings[:, : sum(data.backbones[0].view_widths)]
    learner, distiller = Learner(pool, features[pool]), Distiller(Basis.fit(own[pool]), pool, own[pool])

    def learn(training_labels) -> Model:
        learner.learn(training_labels, lambda ids: (ids, features[ids]))
        student, ids, labels = (
            distiller.distil(learner, own.__getitem__),
            learner.training_ids,
            learner.labels,
        )
        left_out = student.class_ids[distiller.cross_validated(ids).argmax(axis=1)]
        rows, answers = gate.witness_rows(ids, labels), student.answers(own[unseen])
        witnesses = gate.Witnesses(ids[rows], labels[rows], left_out[rows])
        accuracy = np.mean(answers == classes[unseen])
        return Model(student.class_ids, answers, accuracy, witnesses, dict(zip(ids, left_out, strict=True)))

    def batch():
        return pool[learner.batch(learner.rank(STRATEGIES[DEFAULT_STRATEGY], rng), BATCH)]

    count = classes.max() + 1
    blunders = itertools.cycle(
        np.roll(
            [
                lambda ids: (classes[ids] + 1) % count,  # each class's neighbour's key
                lambda ids: rng.integers(count, size=len(ids)),  # any key
                lambda ids: rng.integers(max(count // 10, 1), size=len(ids)),  # the first few keys
            ],
            seed,
        )
    )
    training_labels, honest, runs = {}, [], {}
    while len(honest) < HONEST_BATCHES:
        training_labels |= {each: classes[each] for each in batch()}
        honest.append(learn(training_labels))
        if len(honest) in RUNS_AFTER:
            spoilt, run, blunder = dict(training_labels), [], next(blunders)
            while len(run) < MOST_WRONG_BATCHES and len(ids := batch()):
                spoilt |= dict(zip(ids, blunder(ids), strict=True))
                run.append(learn(spoilt))
                if run[-1].accuracy <= honest[-1].accuracy - COST:
                    runs[len(honest)] = run
                    break
            learn(training_labels)
    return honest, runs


def judged(live: Model, best: Model, candidate: Model, truth, audited) -> tuple[Model, Model]:
    """The live and the best model after the gate has seen the candidate."""
    for earlier in (live, best):
        witnesses = earlier.witnesses
        heard = np.isin(witnesses.sample_ids, list(candidate.left_out))
        compared = gate.Comparison(
            np.concatenate([truth[audited], witnesses.labels[heard]]),
            np.concatenate([earlier.answers[audited], witnesses.answers[heard]]),
            np.array(
                [*candidate.answers[audited], *map(candidate.left_out.get, witnesses.sample_ids[heard])]
            ),
            np.repeat([1.0, 0], [len(audited), heard.sum()]),
        )
        compared = compared.only(
            (compared.after == compared.labels) | np.isin(compared.after, earlier.class_ids)
        )
        if compared.lost_accuracy() or compared.lost_class({}):
            return live, best
    return candidate, candidate if compared.is_no_step_back() else best


def trials(honest, runs, truth, draws: int, rng, found) -> None:
    for _ in range(draws):
        audited = rng.integers(len(truth), size=AUDITS)
        live = best = honest[0]
        for number, candidate in enumerate(honest[1:], 2):
            live, best = judged(live, best, candidate, truth, audited)
            found["honest learning held back"].append(live is not candidate)
            shown = audits.accuracy(candidate.answers[audited] == truth[audited], np.ones(AUDITS))
            found["interval covers the truth"].append(shown.low <= candidate.accuracy <= shown.high)
            if number in runs:
                state = live, best
                for spoilt in runs[number]:
                    state = judged(*state, spoilt, truth, audited)
                found["wrong run held back"].append(state[0] is not runs[number][-1])
                found["accuracy lost meanwhile"].append(candidate.accuracy - state[0].accuracy)
                found["retracting unblocks"].append(judged(*state, candidate, truth, audited)[0] is candidate)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--draws", type=int, default=25, help="of audit samples, for each history")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    overall = defaultdict(list)
    for name in SETS:
        data, found = DataSet.embed(listing_of(arguments, name), backbones.prepare([])), defaultdict(list)
        truth = data.listing.classes[data.listing.is_test]
        for seed in range(arguments.seeds):
            trials(*histories(data, seed), truth, arguments.draws, rng, found)
        report(name, found)
        for key, values in found.items():
            overall[key] += values
    report("all", overall)


def report(name: str, found) -> None:
    for key, values in found.items():
        print(f"{name:<10}{key:<28}{np.mean(values):>7.1%} of {len(values):,}", flush=True)


if __name__ == "__main__":
    main()
