"""TaskService."""

from huntaway.errors import InvalidInput
from huntaway.learning.strategies import STRATEGIES
from huntaway.names import DEFAULT_TASK, check_text, task_name
from huntaway.rpc.callers import CALLER
from huntaway.store.labelling import tasks
from huntaway.store.pool import samples
from huntaway.v1 import tasks_pb2 as pb
from huntaway_annotator.backend import Backend
from huntaway_annotator.fields import timestamp


def list_tasks(backend: Backend, _request: pb.ListTasksRequest) -> pb.ListTasksResponse:
    caller = CALLER.get()
    with backend.store.database.reading() as connection:
        every = [task for task in tasks.every(connection) if caller.sees(task.name)]
        in_use = [task.name for task in every if samples.has_any(connection, task.name)]
    names = [*in_use, DEFAULT_TASK, *sorted(caller.tasks)]
    return pb.ListTasksResponse(
        tasks=map(_message, every), suggested=next(filter(caller.sees, names)), strategies=list(STRATEGIES)
    )


def create_task(backend: Backend, request: pb.CreateTaskRequest) -> pb.CreateTaskResponse:
    name = check_text("task's name", task_name(request.task))
    if name != name.strip() or not name.isprintable():
        raise InvalidInput(f"The task name {name!r} has a space at one end, or an invisible character.")
    with backend.store.database.writing() as connection:
        if all(task.name != name for task in tasks.every(connection)):
            tasks.create(connection, name)
        return pb.CreateTaskResponse(task=_message(tasks.get(connection, name)))


def set_strategy(backend: Backend, request: pb.SetStrategyRequest) -> pb.SetStrategyResponse:
    if request.strategy and request.strategy not in STRATEGIES:
        raise InvalidInput(
            f"There is no strategy {request.strategy!r}. Choose from: {', '.join(STRATEGIES)}."
        )
    with backend.store.database.writing() as connection:
        tasks.set_strategy(connection, tasks.get(connection, request.task).name, request.strategy)
    return pb.SetStrategyResponse()


def _message(task: tasks.Task) -> pb.Task:
    return pb.Task(name=task.name, created=timestamp(task.created), strategy=task.strategy)
