"""Grouping the samples of a shortlist that show the same picture, such as a parked car."""

import numpy as np
import sqlalchemy as sa

from huntaway import images
from huntaway.errors import InvalidInput, NotFound
from huntaway.learning import near_duplicates
from huntaway.learning.arrays import Flags, Floats, Ints
from huntaway.store.samples import samples
from huntaway.store.store import Store
from huntaway.store.training import unlabelled
from huntaway_selector import groups


class Grouper:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._compared = np.empty(0, np.int64)

    def group(self, sample_ids: Ints, features: Floats) -> Flags:
        """Join each new near-duplicate to its leader. Returns which samples still lead."""
        query = sa.select(samples.c.id, samples.c.preview, unlabelled).where(
            samples.c.id.in_(sample_ids.tolist())
        )
        with self._store.database.reading() as connection:
            rows = connection.execute(query).all()
        previews = {sample_id: preview for sample_id, preview, _ in rows}
        waiting = [sample_id for sample_id, _, is_waiting in rows if is_waiting]
        new = np.isin(sample_ids, np.setdiff1d(waiting, self._compared))

        def picture(place: int) -> images.Pixels | None:
            try:
                return images.decode(self._store.blobs.get(previews[int(sample_ids[place])]))
            except (KeyError, NotFound, InvalidInput):
                return None  # erased meanwhile, or damaged

        leading = np.ones(len(sample_ids), bool)
        pairs = list(near_duplicates.find(features, np.flatnonzero(new), np.flatnonzero(~new), picture))
        if pairs:
            with self._store.database.writing() as connection:
                for place, leader in pairs:
                    leading[place] = not groups.join(
                        connection, int(sample_ids[place]), int(sample_ids[leader])
                    )
        self._compared = sample_ids
        return leading
