"""The types that describe a write, and builders for the common API requests."""

from collections.abc import Callable, Generator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple

from qex.api.base import Key, Resource
from qex.api.job import Job, JobSpec
from qex.api.names import API_VERSION, OPERATOR_FIELD_MANAGER
from qex.kube.cache import ObjectCache
from qex.kube.client import APPLY_PATCH, JSON, JSON_PATCH, ApiError, Endpoint, Raw

OUTDATED = (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)
"""The HTTP statuses of a write that was based on an old version of the object."""
WATCH_CATCHES_UP = 0.25
"""Seconds to wait before such a write is sent again, so that the watch can deliver the new version."""


class ApiCall(NamedTuple):
    method: str
    path: str
    body: Raw | list[Raw] | None = None
    params: Mapping[str, str] | None = None
    content_type: str = JSON


Steps = Generator[ApiCall, Raw, None]
"""A generator that yields requests. It is sent each response, or an ApiError is thrown into it."""
Write = Callable[[], Steps]
"""Called only when the write's turn comes, so that it sends the latest state. If it raises, it is retried later."""


def reference_to(resource: Resource) -> Raw:
    return {"apiVersion": API_VERSION, "kind": resource.kind, "name": resource.name, "uid": resource.uid}


def creation(namespace: str, metadata: Raw, spec: JobSpec) -> ApiCall:
    """The request that creates a job on the operator's own behalf."""
    body = {"apiVersion": API_VERSION, "kind": Job.kind, "metadata": metadata, "spec": spec.wire()}
    return ApiCall("POST", Endpoint.of(Job).path(namespace), body, {"fieldManager": OPERATOR_FIELD_MANAGER})


def create_or_find(cache: ObjectCache[Job], namespace: str, metadata: Raw, spec: JobSpec) -> Steps:
    """Create the job, or read it if it already exists. Unless this raises, a job with that name exists afterwards."""
    try:
        cache.observe((yield creation(namespace, metadata, spec)))
    except ApiError as error:
        if not error.exists:
            raise
        yield from reread(cache, key := (namespace, metadata["name"]))
        if key not in cache.objects:  # a job with the same name is being deleted
            raise


def status_patch(path: str, version: int, status: Raw) -> ApiCall:
    steps: list[Raw] = [
        {"op": "replace", "path": "/metadata/resourceVersion", "value": str(version)},
        {"op": "add", "path": "/status", "value": status},
    ]
    return ApiCall("PATCH", path, steps, content_type=JSON_PATCH)


def status_write(path: str, resource: Resource, version: int, status: Raw) -> ApiCall:
    """The request that writes a status. A PUT is cheaper for the server, so it is used where it is safe.

    An object made by server-side apply gets a PATCH. A PUT omits the labels, so they would lose their field manager,
    and a later apply could not remove them.
    """
    if resource.metadata.is_applied:
        return status_patch(path, version, status)
    meta = {"name": resource.name, "uid": resource.uid, "resourceVersion": str(version)}
    return ApiCall("PUT", path, {"apiVersion": API_VERSION, "kind": resource.kind, "metadata": meta, "status": status})


def unless_rejected(request: ApiCall) -> Generator[ApiCall, Raw, Raw | ApiError]:
    """Send the request, and return the answer or the rejection. A transient error is raised, and so retried."""
    try:
        return (yield request)
    except ApiError as error:
        if error.transient:
            raise
        return error


def server_side_apply(path: str, body: Raw) -> ApiCall:
    return ApiCall("PATCH", path, body, {"fieldManager": "qex", "force": "true"}, APPLY_PATCH)


def deletion(path: str, **preconditions: str) -> ApiCall:
    return ApiCall("DELETE", path, {"kind": "DeleteOptions", "apiVersion": "v1", "preconditions": preconditions})


def reread(cache: ObjectCache[Any], key: Key, take: Callable[[Raw], None] | None = None) -> Steps:
    """Read one object again, because the cached copy is out of date. By default, the cache takes the answer."""
    version = cache.version(key)
    try:
        (take or cache.observe)((yield ApiCall("GET", cache.endpoint.path(*key))))
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        cache.drop(key, version)
