"""The minimum viable data and the tree, as the API's messages. Folders and tasks both come here."""

from collections.abc import Callable, Mapping
from dataclasses import asdict

import numpy as np

from huntaway import images
from huntaway.errors import InvalidInput
from huntaway.learning.arrays import Flags, Floats, Ints
from huntaway.learning.teaching.minimum import TOLERANCE, minimum_viable
from huntaway.learning.teaching.trees import MOST_LEAVES, teach_tree
from huntaway.v1 import teaching_pb2 as pb
from huntaway_trainer.teaching.drawing import draw


def minimum(
    request: pb.FindMinimumDataRequest, ids: Ints, features: Floats, labels: Ints
) -> pb.FindMinimumDataResponse:
    tolerance = request.tolerance if request.HasField("tolerance") else TOLERANCE
    if not 0 <= tolerance <= 1:
        raise InvalidInput(f"The tolerance must be from 0 to 1, not {tolerance:g}.")
    if request.count < 0:
        raise InvalidInput(f"The count cannot be negative, as {request.count:,} is.")
    found = minimum_viable(features, labels, tolerance, request.count)
    return pb.FindMinimumDataResponse(
        sample_ids=ids[found.rows].tolist(),
        labels=found.labels,
        scored_on=found.scored_on,
        chosen=pb.SubsetScore(**asdict(found.chosen)),
        random=pb.SubsetScore(**asdict(found.random)),
        every=pb.SubsetScore(**asdict(found.every)),
    )


def tree(
    leaves: int,
    features: Floats,
    answers: Ints,
    held_out: Flags,
    names: Mapping[int, str],
    picture: Callable[[int], images.Pixels],
) -> pb.TeachTreeResponse:
    """`answers` are the big model's, and `picture` gives a row's image."""
    if leaves and not 2 <= leaves <= MOST_LEAVES:
        raise InvalidInput(f"A tree may have from 2 to {MOST_LEAVES} leaves, not {leaves:,}.")
    rows = np.flatnonzero(~held_out)
    root = teach_tree(features[rows], answers[rows], leaves)
    if not (root.branches and held_out.any()):
        raise InvalidInput("A tree needs a few images of each of at least two classes. Label some more.")
    agreed = root.predict(features[held_out]) == answers[held_out]
    return pb.TeachTreeResponse(
        drawing=draw(root, names, lambda row: picture(rows[row]), root.sort(features[held_out]), agreed),
        leaves=len(root.leaves()),
        held_out=len(agreed),
        agreement=agreed.mean(),
    )
