"""The rows of each exported table, header first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from huntaway.store.fleet import edges
from huntaway.store.pool.samples import sample_paths, samples
from huntaway_annotator.backend import Backend
from huntaway_annotator.fields import MAX_ITEMS
from huntaway_annotator.labels import catalogue
from huntaway_annotator.labels.class_book import ClassBook
from huntaway_annotator.labels.predictions import predict
from huntaway_annotator.reports.fleet import class_seen
from huntaway_annotator.transfer.spreadsheet import Row

LABEL_COLUMNS = ("label", "person", "labelled", "inherited", "sample_id", "source", "taken")
_SIGHTING_COLUMNS = (
    "id",
    "time",
    "source",
    "edge",
    "start",
    "end",
    "box_x",
    "box_y",
    "box_width",
    "box_height",
)


def labels(backend: Backend, given_task: str) -> Iterator[Row]:
    yield ("path", *LABEL_COLUMNS)
    for book, page in sample_pages(backend, given_task):
        labelled = [row for row in page if row.class_id]
        paths = _paths(backend, labelled)
        for row in labelled:
            for path in paths.get(row.id, [""]):
                yield (path, *label_cells(book, row))


def predictions(backend: Backend, given_task: str) -> Iterator[Row]:
    yield ("path", "answer", "answered_by", "person", "prediction", "confidence", "sample_id")
    for _, page in sample_pages(backend, given_task):
        imported = [row for row in page if row.path is not None]
        paths = _paths(backend, imported)
        likeliest = predict(backend, given_task, list(paths))
        # Read after the predictions, which may name a class that is newer than the page.
        with backend.reading(given_task) as (connection, task):
            book = ClassBook(connection, task)
        for row in imported:
            best = likeliest[row.id][0] if row.id in likeliest else None
            guess = (book.present(best.class_id).name, round(best.probability, 4)) if best else (None, None)
            if row.class_id:
                answer: Row = (book.present(row.class_id).name, "person", row.person)
            else:
                answer = (guess[0], "model" if best else "pending", None)
            for path in paths[row.id]:
                yield (path, *answer, *guess, row.id)


def sightings(backend: Backend, given_task: str) -> Iterator[Row]:
    yield (*_SIGHTING_COLUMNS, "label", "confidence", "release")
    with backend.reading(given_task) as (_, task):
        query = edges.sightings.select().filter_by(task=task)
    for book, page in _pages(backend, task, query, edges.sightings.c.number):
        for row in page:
            cells = (getattr(row, column) for column in _SIGHTING_COLUMNS)
            yield (*cells, class_seen(book, row.class_id).name, round(row.confidence, 4), row.release)


def label_cells(book: ClassBook, row: sa.Row[Any]) -> Row:
    """`LABEL_COLUMNS` for a row of `catalogue.with_labels`."""
    sample = (row.id, row.source, row.time)
    if row.class_id is None:
        return (None, None, None, None, *sample)
    return (
        book.present(row.class_id).name,
        row.person,
        row.labelled,
        "yes" if row.inherited else "no",
        *sample,
    )


def sample_pages(backend: Backend, given_task: str) -> Iterator[tuple[ClassBook, Sequence[sa.Row[Any]]]]:
    """Every sample, as rows of `catalogue.with_labels`."""
    with backend.reading(given_task) as (_, task):
        query = catalogue.with_labels(task)
    return _pages(backend, task, query, samples.c.id)


def _pages(
    backend: Backend, task: str, query: sa.Select[Any], key: sa.Column[int]
) -> Iterator[tuple[ClassBook, Sequence[sa.Row[Any]]]]:
    """Each page has a transaction of its own, so that a slow download holds nothing open."""
    after = 0
    while True:
        with backend.reading(task) as (connection, _):
            page = connection.execute(query.where(key > after).order_by(key).limit(MAX_ITEMS)).all()
            book = ClassBook(connection, task)
        if not page:
            return
        yield book, page
        after = getattr(page[-1], key.name)


def _paths(backend: Backend, page: Sequence[sa.Row[Any]]) -> defaultdict[int, list[str]]:
    query = sample_paths.select().where(sample_paths.c.sample_id.in_([row.id for row in page]))
    found = defaultdict(list)
    with backend.store.database.reading() as connection:
        for sample_id, path in connection.execute(query.order_by(*sample_paths.c)):
            found[sample_id].append(path)
    return found
