"""`huntaway embedder`. It takes the trainer's very files: its own conversion could give another space."""

import contextlib
import logging

from huntaway.metrics import Monitor
from huntaway.rpc.serving import until_stopped
from huntaway.store.models import shared_backbones
from huntaway.store.models.shared_backbones import Shared
from huntaway.store.store import Store
from huntaway.workers import Worker
from huntaway_trainer.embeddings.backlog import Backlog
from huntaway_trainer.embeddings.embedding import embedding
from huntaway_trainer.networks import cache
from huntaway_trainer.networks.backbones import Prepared

log = logging.getLogger(__name__)

_LOOK_SECONDS = 2


async def serve(store: Store, threads: int) -> None:
    following: list[Shared] = []

    def follow() -> bool:
        with store.database.reading() as connection:
            shared = shared_backbones.every(connection)
        if shared != following:
            prepared = [
                Prepared(name, cache.file_of(store, space), space, widths) for name, space, widths in shared
            ]
            working.close()
            working.enter_context(embedding(store, Backlog(store, prepared), threads))
            following[:] = shared
            log.info("Embedding with %s.", ", ".join(each.name for each in shared))
        return False

    with (
        contextlib.ExitStack() as working,
        Worker("Following the trainer", follow, _LOOK_SECONDS),
        Worker("Pruning the cache", lambda: cache.prune(store), cache.SECONDS_BETWEEN_PRUNINGS),
        Monitor.current().ready(),
    ):
        await until_stopped()
