"""Calling the Kubernetes API, in the namespace of the pod that this runs in."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import urllib3
from kubernetes import client, config

from huntaway.environment import Environment
from huntaway.errors import Unavailable

TIMEOUT_SECONDS = 10


def namespace() -> str:
    if not (name := Environment.read().namespace):
        raise Unavailable("Set HUNTAWAY_NAMESPACE to the Kubernetes namespace that Huntaway runs in.")
    return name


@contextlib.contextmanager
def api(doing: str) -> Iterator[Any]:
    """An ApiClient with the pod's service account, or with KUBECONFIG if that is set.

    It never reads ~/.kube/config unasked, which may name any cluster. `doing` completes "Cannot …".
    """
    settings = client.Configuration()
    try:
        if path := Environment.read().kubeconfig:
            config.load_kube_config(path, client_configuration=settings)
        else:
            config.load_incluster_config(settings)
    except config.ConfigException as error:
        raise Unavailable(f"Cannot {doing}: run this in a pod, or set KUBECONFIG. {error}") from None
    settings.retries = 0
    try:
        with client.ApiClient(settings) as opened:
            yield opened
    except client.ApiException as error:
        raise Unavailable(f"Cannot {doing}. Kubernetes says: {_reason(error)}") from None
    except urllib3.exceptions.HTTPError:
        raise Unavailable(f"Cannot {doing}: Kubernetes does not answer at {settings.host}.") from None


def _reason(error: Any) -> str:
    try:
        return str(json.loads(error.body)["message"])
    except (TypeError, ValueError, KeyError):
        return " ".join(str(error.reason).split())
