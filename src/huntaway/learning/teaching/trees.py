"""A small decision tree that is taught a big model's answers.

Every question is "is it more like these examples, or more like those?", so a drawing of the examples shows
the whole tree, with no threshold hidden behind it. Likeness is the mean cosine between features.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from huntaway.learning import ridge
from huntaway.learning.arrays import Flags, Floats, Ints, at_most, entropy, principal_axes
from huntaway.learning.teaching.subsets import at_random

EXAMPLES_PER_BRANCH = 3
MOST_LEAVES = 128
_SPARE_LEAVES = 2
_MOST_ROWS, _MOST_CANDIDATES, _PASSES, _SMALLEST_LEAF = 2_000, 200, 2, 3


@dataclass(eq=False)
class Node:
    answer: int  # the big model's commonest among the rows that came here
    examples: Ints  # rows: what the parent's question shows for this branch
    likeness: Floats  # (width,) their mean
    branches: tuple["Node", ...] = ()  # none, or two

    def leaves(self) -> list["Node"]:
        return [leaf for branch in self.branches for leaf in branch.leaves()] or [self]

    def sort(self, features: Floats) -> Ints:
        """For each row, the place among `leaves` at which it ends."""
        places = np.zeros(len(features), np.int64)
        if self.branches:
            first, second = self.branches
            way = features @ first.likeness >= features @ second.likeness
            places[way] = first.sort(features[way])
            places[~way] = len(first.leaves()) + second.sort(features[~way])
        return places

    def predict(self, features: Floats) -> Ints:
        return np.array([leaf.answer for leaf in self.leaves()], np.int64)[self.sort(features)]


@dataclass(frozen=True)
class _Question:
    gain: float  # in bits, over all the rows
    examples: tuple[Ints, Ints]
    way: Flags  # for each row, whether it takes the first branch


def teach_tree(features: Floats, answers: Ints, leaves: int = 0) -> Node:
    """From (n, width) features and the big model's answers. By default it has a few more leaves than classes.

    The leaf whose question gains most is split first. It ends with fewer leaves if more would change nothing.
    """
    leaves = leaves or min(len(np.unique(answers)) + _SPARE_LEAVES, MOST_LEAVES)
    rng = np.random.default_rng(0)
    waiting: dict[Node, tuple[Ints, _Question]] = {}

    def leaf(rows: Ints, examples: Ints) -> Node:
        values, counts = np.unique(answers[rows], return_counts=True)
        node = Node(int(values[counts.argmax()]), examples, features[examples].mean(axis=0))
        if len(values) > 1 and (question := _best_question(features[rows], answers[rows], rng)):
            waiting[node] = rows, question
        return node

    root = leaf(np.arange(len(answers)), np.zeros(1, np.int64))
    while waiting and len(root.leaves()) < leaves:
        node = max(waiting, key=lambda each: waiting[each][1].gain)
        rows, question = waiting.pop(node)
        ways = question.way, ~question.way
        node.branches = tuple(
            leaf(rows[way], rows[examples]) for way, examples in zip(ways, question.examples, strict=True)
        )
    _prune(root)
    return root


def _best_question(features: Floats, answers: Ints, rng: np.random.Generator) -> _Question | None:
    classes = np.unique(answers, return_inverse=True)[1]
    some = at_most(len(classes), _MOST_ROWS, rng)
    questions = []
    for side in _groupings(features, classes):
        groups = [np.flatnonzero(each) for each in (side, ~side)]
        if min(map(len, groups)) < _SMALLEST_LEAF:
            continue
        groups = [group[at_random(classes[group], _MOST_CANDIDATES, rng)] for group in groups]
        first, second = _telling_examples(features, groups, features[some], side[some])
        way = features @ features[first].mean(axis=0) >= features @ features[second].mean(axis=0)
        if min(way.sum(), (~way).sum()) >= _SMALLEST_LEAF:
            gain = _bits(classes) - _bits(classes[way]) - _bits(classes[~way])
            questions.append(_Question(gain, (first, second), way))
    return max(questions, key=lambda each: each.gain, default=None)


def _groupings(features: Floats, classes: Ints) -> Iterator[Flags]:
    """Ways to part the classes in two: the two commonest from the rest, and along their means' main axes."""
    counts = np.bincount(classes)
    for number in np.argsort(-counts)[: min(2, len(counts) - 1)]:
        yield classes == number
    if len(counts) > 2:
        means = ridge.class_sums(features, classes, len(counts)).T / counts[:, np.newaxis]
        means -= features.mean(axis=0)
        weighed = np.asarray(means * np.sqrt(counts)[:, np.newaxis], np.float32)
        for axis in principal_axes(weighed, 3)[0].T:
            yield (means @ axis > 0)[classes]


def _telling_examples(features: Floats, groups: list[Ints], judged: Floats, side: Flags) -> tuple[Ints, Ints]:
    """A few of each group, whose difference in likeness best matches the sides of the `judged` rows.

    Every example starts as its group's mean, and each in turn gives way to the best candidate.
    """
    wanted = np.where(side, 1, -1).astype(np.float32)
    pulls = [sign * features[group] @ judged.T for sign, group in zip((1, -1), groups, strict=True)]
    slots = np.repeat([[pull.mean(axis=0)] for pull in pulls], EXAMPLES_PER_BRANCH, axis=1)
    picked = np.full((2, EXAMPLES_PER_BRANCH), -1)
    for _, slot, branch in np.ndindex(_PASSES, EXAMPLES_PER_BRANCH, 2):
        tried = slots.sum(axis=(0, 1)) - slots[branch, slot] + pulls[branch]
        match = tried @ wanted / np.maximum(np.linalg.norm(tried, axis=1), 1e-12)
        others = np.delete(picked[branch], slot)
        match[others[others >= 0]] = -np.inf
        picked[branch, slot] = match.argmax()
        slots[branch, slot] = pulls[branch][picked[branch, slot]]
    return groups[0][picked[0]], groups[1][picked[1]]


def _bits(classes: Ints) -> float:
    return len(classes) * float(entropy(np.asarray(np.bincount(classes) / len(classes), np.float32)))


def _prune(node: Node) -> None:
    """Drop the questions whose every answer is the same."""
    if len({leaf.answer for leaf in node.leaves()}) == 1:
        node.answer, node.branches = node.leaves()[0].answer, ()
    for branch in node.branches:
        _prune(branch)
