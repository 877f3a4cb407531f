"""TaskService."""

from huntaway.errors import Conflict, InvalidInput
from huntaway.learning.strategies import STRATEGIES
from huntaway.names import DEFAULT_TASK, check_name, check_text, task_name
from huntaway.rpc.callers import CALLER
from huntaway.store import tokens
from huntaway.store.labelling import tasks
from huntaway.store.models import release_states
from huntaway.store.pool import samples
from huntaway.v1 import tasks_pb2 as pb
from huntaway_annotator.backend import Backend
from huntaway_annotator.fields import timestamp


def list_tasks(backend: Backend, _request: pb.ListTasksRequest) -> pb.ListTasksResponse:
    caller = CALLER.get()
    with backend.store.database.reading() as connection:
        every = [task for task in tasks.every(connection) if caller.sees(task.name)]
        in_use = [task.title for task in every if samples.has_any(connection, task.name)]
        default = tasks.get(connection, DEFAULT_TASK).title
    names = [*in_use, default, *sorted(caller.tasks)]
    return pb.ListTasksResponse(
        tasks=map(_message, every), suggested=next(filter(caller.sees, names)), strategies=list(STRATEGIES)
    )


def create_task(backend: Backend, request: pb.CreateTaskRequest) -> pb.CreateTaskResponse:
    name = check_name("task's name", task_name(request.task))
    with backend.store.database.writing() as connection:
        if name not in tasks.names(connection):
            tasks.create(connection, name)
        return pb.CreateTaskResponse(task=_message(tasks.get(connection, name)))


def rename_task(backend: Backend, request: pb.RenameTaskRequest) -> pb.RenameTaskResponse:
    title = check_name("task's name", request.name)
    with backend.store.database.writing() as connection:
        task = tasks.get(connection, request.task)
        tasks.rename(connection, task.name, title)
        tokens.retitle(connection, task.title, title)
        # So that the trainer announces its releases under the new name.
        release_states.change(connection, task.name)
        return pb.RenameTaskResponse(task=_message(tasks.get(connection, title)))


def delete_task(backend: Backend, request: pb.DeleteTaskRequest) -> pb.DeleteTaskResponse:
    with backend.store.database.writing() as connection:
        if tasks.was_deleted(connection, check_text("task's name", request.task)):
            return pb.DeleteTaskResponse()
        task = tasks.get(connection, request.task)
        if task.title != request.task:
            raise Conflict(f"The task {request.task!r} is now called {task.title!r}. Delete it by that name.")
        tasks.delete(connection, task.name)
        tokens.retitle(connection, task.title, None)
        if DEFAULT_TASK not in tasks.names(connection):
            tasks.create(connection, DEFAULT_TASK)
    return pb.DeleteTaskResponse()


def set_strategy(backend: Backend, request: pb.SetStrategyRequest) -> pb.SetStrategyResponse:
    if request.strategy and request.strategy not in STRATEGIES:
        raise InvalidInput(
            f"There is no strategy {request.strategy!r}. Choose from: {', '.join(STRATEGIES)}."
        )
    with backend.store.database.writing() as connection:
        tasks.set_strategy(connection, tasks.get(connection, request.task).name, request.strategy)
    return pb.SetStrategyResponse()


def _message(task: tasks.Task) -> pb.Task:
    return pb.Task(name=task.title, created=timestamp(task.created), strategy=task.strategy)
