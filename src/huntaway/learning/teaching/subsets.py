"""Choosing the few labelled rows that teach a model most of what all of them would.

An omniscient teacher does it, with the product's ridge head as the learner. One more row changes that
head by a known rank-one step, so a few matrix products tell how much each row would lower the loss on all
the others.
"""

import math

import numpy as np

from huntaway.learning import ridge
from huntaway.learning.arrays import Floats, Ints, softmax

# Tuned on splits of the pools of `birds` and `vehicles`, for features of length 1.
_SHARPNESS, _MOST_DOUBT = 15, 0.25
_TYPICAL_SHARE = 1 / 3
_GROWING_ROUNDS, _SWAPPING_ROUNDS, _FIRST_SWAP_SHARE = 16, 16, 0.1
# These bound the work. One row more or less matters little in a large subset, so that gets no swaps.
_MOST_CANDIDATES, _CANDIDATES_PER_PICK, _MOST_TO_SWAP = 6_000, 10, 2_000
_MOST_HERDED, _HERDED_FROM, _MOST_WITNESSES = 20, 1_000, 20_000


def most_instructive(features: Floats, labels: Ints, count: int, seed: int = 0) -> Ints:
    """The places, in order, of `count` of the (n, width) rows, which have length 1.

    Every class is kept, so there are more than `count` if there are more classes. The teacher starts with
    easy rows, typical of their classes, then adds the most useful, and then swaps out the least useful.
    """
    if count >= len(labels):
        return np.arange(len(labels))
    rng, classes = np.random.default_rng(seed), np.unique(labels, return_inverse=True)[1]
    least = int(classes.max()) + 1
    count = max(count, least)
    kept = _credible(features, classes, count, rng)
    if len(kept) == count:
        return kept
    typical = kept[_in_turn(classes[kept], _typicality(features[kept], classes[kept], rng))]
    chosen = typical[: max(int(count * _TYPICAL_SHARE), least)]

    def candidates(chosen: Ints, picks: int) -> Ints:
        others = np.setdiff1d(kept, chosen)
        return others[at_random(classes[others], max(_MOST_CANDIDATES, picks * _CANDIDATES_PER_PICK), rng)]

    def grown(chosen: Ints, by: int) -> Ints:
        others = candidates(chosen, by)
        worth = _worth(features, classes, chosen, others)[len(chosen) :]
        return np.concatenate([chosen, others[_in_turn(classes[others], worth)[:by]]])

    def shrunk(chosen: Ints, by: int) -> Ints:
        worth = _worth(features, classes, chosen, candidates(chosen, by))[: len(chosen)]
        spare = _in_turn(classes[chosen], worth)[least:]
        return np.delete(chosen, spare[_in_turn(classes[chosen[spare]], -worth[spare])[:by]])

    step = math.ceil((count - len(chosen)) / _GROWING_ROUNDS)
    while len(chosen) < count:
        chosen = grown(chosen, min(step, count - len(chosen)))
    if least < count <= _MOST_TO_SWAP:
        for share in np.linspace(_FIRST_SWAP_SHARE, 0, _SWAPPING_ROUNDS, endpoint=False):
            chosen = shrunk(chosen, math.ceil(count * share))
            chosen = grown(chosen, count - len(chosen))
    return np.sort(chosen)


def at_random(labels: Ints, count: int, rng: np.random.Generator) -> Ints:
    """The places of `count` random rows, shared among the classes as evenly as their sizes allow."""
    return _in_turn(labels, rng.random(len(labels), np.float32))[:count]


def _in_turn(labels: Ints, merit: Floats) -> Ints:
    """All places: each class's best, then each class's second best, and so on. In a turn, the best first."""
    return np.lexsort((-merit, _turns(labels, merit)))


def _turns(labels: Ints, merit: Floats) -> Ints:
    """Each row's rank in its class, from 0 for the best."""
    by_class, turns = np.lexsort((-merit, labels)), np.empty(len(labels), np.int64)
    turns[by_class] = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return turns


def _credible(features: Floats, classes: Ints, count: int, rng: np.random.Generator) -> Ints:
    """At least `count` rows, without those whose labels the others speak against.

    A teacher would show those to pass the mistakes on. A class is never cut by more than half for it.
    """
    some = at_random(classes, _MOST_WITNESSES, rng)
    fit = ridge.fit(ridge.with_intercept(features[some]), classes[some], most_held_out=len(some))

    def shortfall(scores: Floats, rows: Ints) -> Floats:
        return np.asarray(scores.max(axis=1) - scores[np.arange(len(rows)), classes[rows]])

    doubt = np.empty(len(classes), np.float32)
    for rows in np.array_split(np.arange(len(classes)), len(classes) // _MOST_WITNESSES + 1):
        doubt[rows] = shortfall(ridge.with_intercept(features[rows]) @ fit.weights, rows)
    doubt[some] = shortfall(fit.held_out_scores, some)
    turns = _turns(classes, -doubt)
    doubt = np.select([turns == 0, turns < np.bincount(classes)[classes] / 2], [-1, 0], doubt)
    return np.sort(np.argsort(doubt)[: max(count, int((doubt < _MOST_DOUBT).sum()))])


def _typicality(features: Floats, classes: Ints, rng: np.random.Generator) -> Floats:
    """Highest for the rows that herding picks first to match their class's mean. Random for the rest."""
    merit = rng.random(len(classes), np.float32)
    for number in range(classes.max() + 1):
        members = rng.permutation(np.flatnonzero(classes == number))[:_HERDED_FROM]
        rows = features[members]
        wanting = mean = rows.mean(axis=0)
        for turn in range(min(_MOST_HERDED, len(members))):
            best = np.where(merit[members] > 1, -np.inf, rows @ wanting).argmax()
            merit[members[best]] += _MOST_HERDED - turn + 1
            wanting = wanting + mean - rows[best]
    return merit


def _worth(features: Floats, classes: Ints, chosen: Ints, others: Ints) -> Floats:
    """For the chosen rows and then the others: how much lower the rest's loss is with it than without."""
    rows, taken = np.concatenate([chosen, others]), slice(len(chosen))
    inputs, classes = ridge.with_intercept(features[rows]), classes[rows]
    targets = ridge.one_hot(classes, classes.max() + 1)
    # As in the ridge head, each class counts alike.
    says = (1 / np.bincount(classes[taken])).astype(np.float32)[classes]
    says /= says[taken].mean()
    solved = _over_gram(inputs, inputs[taken] * np.sqrt(says[taken, np.newaxis]))
    weights = solved[taken].T @ (targets[taken] * says[taken, np.newaxis])
    scores, scale, leverages = inputs @ weights, ridge.evening(weights), np.einsum("nd,nd->n", solved, inputs)

    # No row has a say in its own score or its own worth, or the oddest would be chosen to put itself right.
    unseen = scores.copy()
    unseen[taken] = ridge.without_own(scores[taken], targets[taken], (leverages * says)[taken])
    wishes = (targets - softmax(unseen * scale * _SHARPNESS)) / np.bincount(classes)[classes, np.newaxis]
    wishes = wishes.astype(np.float32)
    descent = inputs.T @ wishes
    # Evening undoes any change in the length of a class's weights.
    descent -= weights * (descent * weights).sum(axis=0) / np.maximum((weights**2).sum(axis=0), 1e-12)
    usefulness = solved @ descent - leverages[:, np.newaxis] * wishes
    leverages[taken] *= -1
    return np.asarray((usefulness * scale * (targets - scores)).sum(axis=1) / (1 / says + leverages))


def _over_gram(inputs: Floats, rows: Floats) -> Floats:
    """`inputs` times the inverse of the rows' penalised Gram matrix. For few rows, by Woodbury's identity."""
    if 2 * len(rows) > rows.shape[1]:
        return inputs @ ridge.inverted(rows.T @ rows, ridge.PENALTY)
    along = inputs @ rows.T @ (ridge.inverted(rows @ rows.T, ridge.PENALTY) @ rows)
    return np.asarray((inputs - along) / ridge.PENALTY, np.float32)
