"""How often the 95% interval covers the true accuracy, when each imported photo has three near-duplicates.

Each run imports and labels them all, with another draw of audit samples, through the real store, selector
and trainer. The true accuracy is the student's on photos that are not in the task.

python -m benchmarks.audit_coverage DATA
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.data import listing_of, parser_for
from huntaway import images
from huntaway.home import Home
from huntaway.names import DEFAULT_TASK as TASK
from huntaway.store.labelling import labels, tasks
from huntaway.store.models import releases
from huntaway.store.pool import embeddings
from huntaway.store.store import Store
from huntaway.v1.common_pb2 import REASON_IMPORTED, Origin
from huntaway.v1.ingest_pb2 import NewSample
from huntaway_experiments.simulation import embedding_cache
from huntaway_selector import ingest
from huntaway_selector.ranking import Rankers
from huntaway_trainer.networks import backbones
from huntaway_trainer.refits.fitting import Fitters
from huntaway_trainer.releases.scoring import Audit
from tests.learning.test_near_duplicates import jittered

PHOTOS, COPIES, SIDE = 600, 3, 112


def scored(store, fitters, unseen, truth) -> tuple[bool, float, int]:
    """Whether the newest release's interval covers the truth, its estimate's error, and its audit labels."""
    for fitter, moment in fitters.every():
        fitter.snapshot(moment)
        fitter.refit(moment)
    with store.database.reading() as connection:
        release = releases.newest(connection, TASK, 1)[0].release
        student = releases.student_of(store.blobs, release)
        shown = Audit.of(connection, TASK, student, release.feature_space).accuracy()
    accuracy = np.mean(student.answers(unseen) == truth)
    return shown.low <= accuracy <= shown.high, shown.estimate - accuracy, shown.audit_labels


def run(store, seed, files, vectors, classes, prepared, unseen, truth):
    order = np.random.default_rng(seed).permutation(len(files))
    origin = Origin(source="import", reason=REASON_IMPORTED)
    with store.database.writing() as connection:
        tasks.create(connection, TASK)
        class_ids = np.array([tasks.add_class(connection, TASK, str(n)) for n in range(truth.max() + 1)])
    for rows in np.array_split(order, len(order) // ingest.MAX_SAMPLES + 1):
        sent = [NewSample(key=f"{seed} {row}", image=files[row].read_bytes(), origin=origin) for row in rows]
        ids = {
            each.sample_id: row for each, row in zip(ingest.store_samples(store, "", sent), rows, strict=True)
        }
        shared = {"task": TASK, "space": prepared[0].space}
        with store.database.writing() as connection:
            stored = [
                shared | {"sample_id": each, "vector": embeddings.encode(vectors[ids[each]])} for each in ids
            ]
            connection.execute(embeddings.embeddings.insert(), stored)
            entries = [labels.Entry(each, int(class_ids[classes[ids[each]]]), "import") for each in ids]
            labels.append(connection, TASK, "import", entries)
    fitters, rankers = Fitters(store, prepared, lambda: None), Rankers(store)
    before = scored(store, fitters, unseen, class_ids[truth])
    while rankers.refresh():
        pass
    return before, scored(store, fitters, unseen, class_ids[truth])


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--runs", type=int, default=20)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    listing, prepared = listing_of(arguments, "birds"), backbones.prepare(backbones.DEFAULTS[:1])
    photos = rng.choice(np.flatnonzero(~listing.is_test), PHOTOS, replace=False)
    with tempfile.TemporaryDirectory() as scratch:

        def embedded(rows, copies):
            files = [Path(scratch, f"{row} {copy}.jpg") for row in rows for copy in range(copies)]
            for file, row in zip(files, np.repeat(rows, copies), strict=True):
                small = images.square(embedding_cache.picture(listing.paths[row]), SIDE)
                file.write_bytes(images.encode_jpeg(jittered(small, rng)))
            return files, embedding_cache.embed(files, prepared)[1], np.repeat(listing.classes[rows], copies)

        task, (_, *others) = embedded(photos, COPIES), embedded(np.flatnonzero(listing.is_test), 1)
        found = [
            run(Store.open(Home(Path(scratch, str(seed)))), seed, *task, prepared, *others)
            for seed in range(arguments.runs)
        ]
    for name, (covered, error, audits) in zip(("ungrouped", "grouped"), np.mean(found, axis=0), strict=True):
        print(f"{name:<10} covers in {covered:.0%} of runs; off by {error:+.1%}; {audits:.0f} audit labels")


if __name__ == "__main__":
    main()
