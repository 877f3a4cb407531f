"""ClassService."""

import uuid

import sqlalchemy as sa

from huntaway.errors import Conflict, InvalidInput
from huntaway.store.labelling import tasks
from huntaway.store.labelling.labels import Entry, append, label_log, labels
from huntaway.store.labelling.tasks import classes
from huntaway.store.pool.samples import samples
from huntaway.v1 import classes_pb2 as pb
from huntaway_annotator import fields
from huntaway_annotator.backend import Backend
from huntaway_annotator.labels import catalogue, retraction
from huntaway_annotator.labels.class_book import ClassBook, tidy

EXAMPLES = 3


def list_classes(backend: Backend, request: pb.ListClassesRequest) -> pb.ListClassesResponse:
    # The oldest, so that they stay the same from batch to batch, and in the browser's cache.
    oldest = (
        sa.select(labels.c.sample_id)
        .join(samples)
        .where(labels.c.task == classes.c.task, labels.c.class_id == classes.c.id)
        .where(samples.c.leader_id.is_(None))
        .order_by(labels.c.sample_id)
        .limit(1)
    )
    examples = [oldest.offset(rank).scalar_subquery() for rank in range(EXAMPLES)]
    with backend.reading(request.task) as (connection, task):
        counts = catalogue.label_counts(connection, task)
        query = sa.select(classes.c.id, classes.c.name, classes.c.kind, *examples)
        rows = connection.execute(
            query.where(classes.c.task == task, ~classes.c.retired).order_by(classes.c.id)
        )
        return pb.ListClassesResponse(
            classes=[
                pb.ClassSummary(
                    id=class_id,
                    name=name,
                    kind=kind,
                    labels=counts[class_id],
                    example_sample_ids=filter(None, ids),
                )
                for class_id, name, kind, *ids in rows
            ]
        )


def create_class(backend: Backend, request: pb.CreateClassRequest) -> pb.CreateClassResponse:
    with backend.changing(request.task) as (connection, task):
        return pb.CreateClassResponse(class_id=ClassBook(connection, task).find_or_add(request.name))


def rename_class(backend: Backend, request: pb.RenameClassRequest) -> pb.RenameClassResponse:
    name = tidy(request.name)
    with backend.changing(request.task) as (connection, task):
        book = ClassBook(connection, task)
        renamed = book.editable(request.class_id)
        if book.find(name) not in (None, renamed.id):
            raise Conflict(f"There is a class {name!r} already. To make the two into one, merge them.")
        _update(connection, task, renamed.id, name=name)
    return pb.RenameClassResponse()


def merge_classes(backend: Backend, request: pb.MergeClassesRequest) -> pb.MergeClassesResponse:
    by = fields.person(request.by, "by")
    with backend.changing(request.task) as (connection, task):
        book = ClassBook(connection, task)
        going, staying = book.editable(request.class_id), book.live(request.into_class_id)
        if going == staying:
            raise InvalidInput(f"The class {going.name!r} cannot be merged into itself.")
        moved = connection.execute(labels.select().filter_by(task=task, class_id=going.id))
        entries = [Entry(row.sample_id, staying.id, by, restates=row.choice) for row in moved]
        append(connection, task, uuid.uuid4().hex, entries)
        _update(connection, task, going.id, retired=True, merged_into=staying.id)
    return pb.MergeClassesResponse()


def delete_class(backend: Backend, request: pb.DeleteClassRequest) -> pb.DeleteClassResponse:
    by = fields.person(request.by, "by")
    with backend.changing(request.task) as (connection, task):
        going = ClassBook(connection, task).editable(request.class_id)
        # Their earlier labels go too: a person had overruled those.
        members = sa.select(labels.c.sample_id).filter_by(task=task, class_id=going.id)
        doomed = retraction.choices(connection, task, [label_log.c.sample_id.in_(members)])
        retraction.retract(connection, task, by, doomed)
        _update(connection, task, going.id, retired=True)
    return pb.DeleteClassResponse()


def _update(connection: sa.Connection, task: str, class_id: int, **values: object) -> None:
    tasks.revise(connection, task)
    connection.execute(classes.update().filter_by(id=class_id).values(values))
