"""Embedding each sample once with each backbone."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import cached_property

import sqlalchemy as sa

from huntaway import images
from huntaway.backbone import Backbone
from huntaway.errors import InvalidInput, NotFound
from huntaway.store.embeddings import embeddings, encode
from huntaway.store.samples import samples
from huntaway.store.store import Store
from huntaway_trainer.backbones import Prepared
from huntaway_trainer.backlog import Backlog

log = logging.getLogger(__name__)

# Backbones gain less from a second thread than from a second image, so each core gets an embedder.
EMBEDDERS = min(os.cpu_count() or 1, 8)


class Embedder:
    """For one thread."""

    def __init__(
        self, store: Store, backlog: Backlog, prepared: Sequence[Prepared], embedded: Callable[[], None]
    ) -> None:
        self._store, self._backlog, self._prepared, self._embedded = store, backlog, prepared, embedded

    def step(self) -> bool:
        """Returns whether there was anything to embed."""
        taken = self._backlog.take()
        if not taken:
            return False
        try:
            self._store_all([(sample, self._embed(sample.id, sample.preview)) for sample in taken])
        except BaseException:
            self._backlog.forget()
            raise
        self._embedded()
        return True

    @cached_property
    def _backbones(self) -> dict[str, Backbone]:
        return {each.space: Backbone(each.path) for each in self._prepared}

    def _embed(self, sample_id: int, preview: str) -> dict[str, bytes]:
        backbones = self._backbones
        try:
            pixels = images.decode(self._store.blobs.get(preview))
        except (InvalidInput, NotFound) as error:
            log.warning("Sample %d is passed over. %s", sample_id, error)
            return dict.fromkeys(backbones, b"")
        return {space: encode(backbone.embed([pixels])[0]) for space, backbone in backbones.items()}

    def _store_all(self, done: Sequence[tuple[sa.Row[int, str, str], dict[str, bytes]]]) -> None:
        with self._store.database.writing() as connection:
            for sample, vectors in done:
                # It may have been erased meanwhile, or embedded by another.
                spaces = sa.select(embeddings.c.space).select_from(samples.outerjoin(embeddings))
                stored = connection.scalars(spaces.where(samples.c.id == sample.id)).all()
                for space in vectors.keys() - stored if stored else ():
                    row = {
                        "sample_id": sample.id,
                        "task": sample.task,
                        "space": space,
                        "vector": vectors[space],
                    }
                    connection.execute(embeddings.insert(), row)
