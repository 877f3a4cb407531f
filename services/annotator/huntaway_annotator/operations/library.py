"""LibraryService."""

from collections.abc import Sequence

import sqlalchemy as sa

from huntaway.errors import Conflict, NotFound
from huntaway.names import task_name
from huntaway.store.labelling.labels import label_log, labels, standing
from huntaway.store.labelling.training import unlabelled
from huntaway.store.pool.samples import samples
from huntaway.v1 import library_pb2 as pb
from huntaway.v1.selector_pb2 import EraseSamplesRequest
from huntaway.v1.trainer_pb2 import FindDoubtsRequest
from huntaway_annotator import fields
from huntaway_annotator.backend import CALL_SECONDS, Backend
from huntaway_annotator.labels import catalogue
from huntaway_annotator.labels.predictions import predict

DEFAULT_PAGE_SIZE = 100
MAX_IMAGES = 200

_choices = labels.join(label_log, label_log.c.position == labels.c.choice)


def list_samples(backend: Backend, request: pb.ListSamplesRequest) -> pb.ListSamplesResponse:
    size = fields.number("page_size", request.page_size, DEFAULT_PAGE_SIZE)
    with backend.reading(request.task) as (connection, task):
        query = _matching(task, request)
        rest = query.where(samples.c.id < request.page) if request.page else query
        ids = connection.scalars(rest.order_by(samples.c.id.desc()).limit(size + 1)).all()
        count = sa.select(sa.func.count()).select_from(query.subquery())
        return pb.ListSamplesResponse(
            samples=catalogue.describe(connection, task, ids[:size]),
            next_page=ids[size - 1] if len(ids) > size else 0,
            total=0 if request.page else connection.execute(count).scalar_one(),
        )


def get_samples(backend: Backend, request: pb.GetSamplesRequest) -> pb.GetSamplesResponse:
    fields.check_count("samples", request.sample_ids)
    with backend.reading(request.task) as (connection, task):
        found = catalogue.describe(connection, task, request.sample_ids)
    if request.predict:
        probabilities = predict(backend, task, [sample.id for sample in found])
        for sample in found:
            sample.probabilities.extend(probabilities.get(sample.id, ()))
    return pb.GetSamplesResponse(samples=found)


def list_filters(backend: Backend, request: pb.ListFiltersRequest) -> pb.ListFiltersResponse:
    with backend.reading(request.task) as (connection, task):
        sources = sa.select(samples.c.source).where(samples.c.task == task)
        people = sa.select(label_log.c.person).where(label_log.c.task == task, standing)
        return pb.ListFiltersResponse(
            sources=sorted(connection.scalars(sources.distinct()), key=str.casefold),
            people=sorted(connection.scalars(people.distinct()), key=str.casefold),
        )


def list_doubts(backend: Backend, request: pb.ListDoubtsRequest) -> pb.ListDoubtsResponse:
    limit = fields.number("limit", request.limit, DEFAULT_PAGE_SIZE)
    try:
        with backend.trainer() as trainer:
            # As many as there can be, since people may have settled the first ones.
            asked = FindDoubtsRequest(task=request.task, limit=fields.MAX_ITEMS)
            doubts = trainer.FindDoubts(asked, timeout=CALL_SECONDS).doubts
    except Conflict:
        return pb.ListDoubtsResponse()
    likeliest = {doubt.sample_id: doubt.probabilities for doubt in doubts}
    with backend.reading(request.task) as (connection, task):
        once = _chosen_once(connection, list(likeliest))
        open_ids = [id_ for id_ in likeliest if id_ in once and once[id_] != likeliest[id_][0].class_id]
        found = catalogue.describe(connection, task, open_ids[:limit])
    for sample in found:
        sample.probabilities.extend(likeliest[sample.id])
    return pb.ListDoubtsResponse(samples=found)


def get_image(backend: Backend, request: pb.GetImageRequest) -> pb.GetImageResponse:
    (image,) = get_images(
        backend, pb.GetImagesRequest(task=request.task, sample_ids=[request.sample_id])
    ).images
    if not image:
        raise NotFound(
            f"The task {task_name(request.task)!r} has no picture of a sample {request.sample_id}."
        )
    return pb.GetImageResponse(image=image)


def get_images(backend: Backend, request: pb.GetImagesRequest) -> pb.GetImagesResponse:
    fields.check_count("samples", request.sample_ids, MAX_IMAGES)
    with backend.reading(request.task) as (connection, task):
        query = sa.select(samples.c.id, samples.c.preview).filter_by(task=task)
        digests = dict(connection.execute(query.where(samples.c.id.in_(list(request.sample_ids)))).all())
    # One lost file must not hide the rest of a batch.
    found = backend.store.blobs.get_all(set(digests.values()))
    return pb.GetImagesResponse(images=[found.get(digests.get(each, ""), b"") for each in request.sample_ids])


def delete_samples(backend: Backend, request: pb.DeleteSamplesRequest) -> pb.DeleteSamplesResponse:
    fields.check_count("samples", request.sample_ids)
    with backend.reading(request.task) as (connection, task):
        followers = catalogue.followers(connection, request.sample_ids)
    # Leaders go last, so that a retry still finds their near-duplicates.
    doomed = [*(id_ for group in followers.values() for id_ in group), *request.sample_ids]
    deleted = 0
    with backend.selector() as selector:
        for start in range(0, len(doomed), fields.MAX_ITEMS):
            erasure = EraseSamplesRequest(task=task, sample_ids=doomed[start : start + fields.MAX_ITEMS])
            deleted += selector.EraseSamples(erasure, timeout=CALL_SECONDS).erased
    backend.request_refit(task)
    return pb.DeleteSamplesResponse(deleted=deleted)


def _matching(task: str, request: pb.ListSamplesRequest) -> sa.Select[int]:
    query = sa.select(samples.c.id).where(
        samples.c.task == task,
        samples.c.leader_id.is_(None) | catalogue.labelled_itself,
        *fields.within(samples.c.time, request),
    )
    if request.source:
        query = query.where(samples.c.source == request.source)
    labelled = sa.select(labels.c.sample_id).where(labels.c.task == task)
    if request.HasField("labelled") and not request.labelled:
        query = query.where(unlabelled)
    if request.class_id:
        labelled = labelled.where(labels.c.class_id == request.class_id)
    if request.person:
        labelled = labelled.select_from(_choices).where(label_log.c.person == request.person)
    if request.labelled or request.class_id or request.person:
        query = query.where(samples.c.id.in_(labelled))
    return query


def _chosen_once(connection: sa.Connection, sample_ids: Sequence[int]) -> dict[int, int]:
    """The labels, by sample id, that nobody has confirmed by choosing them a second time."""
    confirmed = sa.exists().where(
        label_log.c.sample_id == labels.c.sample_id,
        label_log.c.class_id == labels.c.class_id,
        label_log.c.position != labels.c.choice,
        standing,
    )
    query = sa.select(labels.c.sample_id, labels.c.class_id).where(labels.c.sample_id.in_(sample_ids))
    return dict(connection.execute(query.where(~confirmed)).all())
