"""Running each deep training as a Kubernetes Job, so that a GPU is held only while it trains."""

import contextlib
import string
from pathlib import Path
from typing import Any

import yaml
from kubernetes import client
from kubernetes.client.exceptions import ConflictException, NotFoundException

from huntaway import cluster
from huntaway.errors import InvalidInput


class KubernetesJobs:
    """In the template, `${training}` is the training's id, and any other `${name}` is the file of that name
    beside it. A mounted ConfigMap has a file for each key, so Kustomize can set those one by one.
    """

    def __init__(self, template: Path) -> None:
        self._template = template
        self._namespace = cluster.namespace()
        self._job(0)  # a broken template stops the trainer at its start, and not at its first training

    def obstacle(self) -> str:
        """Kubernetes itself keeps a Job waiting until a node has the memory that it asks for."""
        return ""

    def start(self, training: int) -> None:
        """Does nothing if it is running. A Job that has ended is replaced."""
        job = self._job(training)
        with cluster.api(f"start the Job {_name(training)}") as api:
            jobs = client.BatchV1Api(api)
            if existing := self._read(jobs, training):
                if _running(existing):
                    return
                self._delete(jobs, training)
            # BatchV1Api would refuse some valid Jobs, such as one that gives its GPUs as a number.
            create = client.CustomObjectsApi(api).create_namespaced_custom_object
            with contextlib.suppress(ConflictException):  # another trainer has just made it
                create(
                    *("batch", "v1", self._namespace, "jobs", job),
                    field_validation="Strict",
                    _request_timeout=cluster.TIMEOUT_SECONDS,
                )

    def running(self, training: int) -> bool:
        """True while the Job is pending or active."""
        with cluster.api(f"follow the Job {_name(training)}") as api:
            job = self._read(client.BatchV1Api(api), training)
        return job is not None and _running(job)

    def stop(self, training: int) -> None:
        """Delete the Job, if there is one, and its pods."""
        with cluster.api(f"stop the Job {_name(training)}") as api:
            self._delete(client.BatchV1Api(api), training)

    def _read(self, jobs: Any, training: int) -> Any:
        with contextlib.suppress(NotFoundException):
            return jobs.read_namespaced_job(
                _name(training), self._namespace, _request_timeout=cluster.TIMEOUT_SECONDS
            )
        return None

    def _delete(self, jobs: Any, training: int) -> None:
        # By default a Job's pods outlive it. "Foreground" would keep its name taken until they had gone.
        with contextlib.suppress(NotFoundException):
            jobs.delete_namespaced_job(
                _name(training),
                self._namespace,
                propagation_policy="Background",
                _request_timeout=cluster.TIMEOUT_SECONDS,
            )

    def _job(self, training: int) -> dict[str, Any]:
        """Read afresh, so that a changed ConfigMap holds from the next training."""
        try:
            template = string.Template(self._template.read_text())
            values = {
                name: str(training) if name == "training" else self._template.with_name(name).read_text()
                for name in template.get_identifiers()
            }
            job = yaml.safe_load(template.safe_substitute(values))
        except (OSError, UnicodeDecodeError, yaml.YAMLError) as error:
            reason = " ".join(str(error).split())
            raise InvalidInput(f"The Job template {self._template} cannot be read: {reason}") from None
        if not isinstance(job, dict) or job.get("kind") != "Job":
            raise InvalidInput(f"The template {self._template} does not describe a Job.")
        return job | {"metadata": (job.get("metadata") or {}) | {"name": _name(training)}}


def _name(training: int) -> str:
    return f"training-{training}"


def _running(job: Any) -> bool:
    ended = any(
        condition.type in ("Complete", "Failed") and condition.status == "True"
        for condition in job.status.conditions or ()
    )
    return not ended and job.metadata.deletion_timestamp is None
