"""The requests that bring a Pod to the state that was asked for. Each may be interrupted and repeated."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import aiohttp
import orjson

from qex.api.names import JOB_CONTAINER
from qex.backends import runner
from qex.backends.kubernetes import manifests
from qex.backends.kubernetes.caches import Caches
from qex.backends.kubernetes.creation import Creation, is_webhook_failure, lacks_permission, with_advice
from qex.backends.kubernetes.reading import TAKE_BACK_FINALIZER
from qex.backends.kubernetes.record import PodRecord
from qex.backends.kubernetes.workspaces import Unavailable, Workspaces
from qex.kube.cache import ObjectCache
from qex.kube.client import PODS, SECRETS, STRATEGIC_PATCH, ApiError, Kube, Raw, exec_exit_code
from qex.planner.inputs.workloads import Cause, Role
from qex.planner.launch import Launch, stop_grace

Step = Callable[[], Awaitable[None]]

# Admission rejects these with 403, but only briefly: both are set up just after their namespace.
_NOT_READY = ("status unknown for quota", "error looking up service account")
_LATEST = 5
"""Seconds for which a request that got no answer may still take effect."""
_EXEC_TIMEOUT = 30
_AT_ONCE = 8
_RUNNERS_AT_ONCE = 2
"""Lower than for jobs, so that filling a large Pool leaves the API server time for jobs."""
_STDIN, _STDERR, _RESULT = b"\x00", b"\x02", b"\x03"
_FRAME = 32 * 1024


class Steps:
    def __init__(
        self, kube: Kube, pods: ObjectCache[Any], caches: Caches, workspaces: Workspaces, creation: Creation
    ) -> None:
        self._kube = kube
        self._pods = pods
        self._caches = caches
        self._workspaces = workspaces
        self._creation = creation
        self._lanes: WeakValueDictionary[tuple[str, str], asyncio.Semaphore] = WeakValueDictionary()

    async def take(self, record: PodRecord) -> None:
        """Takes the most urgent step. It waits only for steps of the same kind in the same namespace."""
        if record.launch:
            kind = record.launch.tag.role.value
        else:
            kind = "hand-over" if record.job and not (record.delivered or record.stop or record.remove) else "change"
        width = _RUNNERS_AT_ONCE if kind == Role.RUNNER else _AT_ONCE
        async with self._lanes.setdefault((record.key[0], kind), asyncio.Semaphore(width)):
            if step := self.next_for(record):
                await step()

    def next_for(self, record: PodRecord) -> Step | None:
        """The most urgent thing left to do. A step that raises is tried again later."""
        pod = record.pod
        if record.absent:
            return None
        if record.launch:
            return partial(self._create, record, record.launch)
        if pod and pod.being_taken_back and (record.remove or pod.workload.machine):
            return partial(self._set_take_back_finalizer, record, pod.uid, present=False)
        if pod is None or pod.deleted:
            return None
        if record.remove:
            return partial(self._delete, record, pod.uid)
        if pod.finished or pod.stopped or (pod.verdict and not pod.stranded):
            return None
        if record.stop or record.given_up or pod.stranded:
            # kube-scheduler ignores a deadline, and so does a kubelet during a pull. There is no log to lose yet.
            if pod.workload.machine is None or (pod.creating and record.pulling):
                return partial(self._delete, record, pod.uid)
            mark = {"annotations": {manifests.STOPPED_ANNOTATION: "true"}}
            return partial(self._patch, record, mark, {"activeDeadlineSeconds": manifests.STOP_DEADLINE})
        if record.take_back and pod.workload.machine is None:
            if not pod.being_taken_back:
                return partial(self._set_take_back_finalizer, record, pod.uid, present=True)
            return partial(self._take_back, record, pod.uid)
        if record.job and not record.delivered:
            return partial(self._hand_over, record, record.job)
        if record.protect and (pod.protection or pod.pooled):
            # A Pool that is deleted in the foreground would take a busy runner with it.
            owners = {"ownerReferences": None} if pod.pooled else {}
            return partial(self._patch, record, {"annotations": pod.protection} | owners, {})
        if record.releases not in (None, pod.releases):
            return partial(self._patch, record, {"annotations": {manifests.RELEASES_ANNOTATION: record.releases}}, {})
        return None

    async def _create(self, record: PodRecord, launch: Launch) -> None:
        if record.maybe_created and record.pod is None:
            # Creating it again would not show whether it exists, because a full quota rejects the request first.
            await self._pods.refresh(self._kube, record.key)
        if record.pod is None and time.monotonic() < record.may_appear_until:
            # With two requests in flight, the later one could run the command again after the first Pod has gone.
            raise ApiError(0, "the request for its Pod got no answer, and may yet take effect")
        if record.pod is None and (record.stop or record.remove):
            record.give_up(Cause.DISRUPTED, "it was stopped before it started")
            return
        try:
            if record.pod is None:
                await self._caches.provide(launch)
                if launch.workspace:
                    await self._workspaces.provide(launch.tag.namespace, launch.workspace)
                await self._create_pod(record, launch)
            if record.pod and launch.secret_env and not record.absent:
                await self._kube.ensure(SECRETS.path(launch.tag.namespace), manifests.secret(launch, record.pod.uid))
        except Unavailable as error:
            record.give_up(error.cause, str(error))
        except ApiError as error:
            if record.pod is None and (is_webhook_failure(error) or lacks_permission(error)):
                record.give_up(Cause.TURNED_AWAY, str(error))
            elif error.transient or error.status == 409 or any(words in str(error) for words in _NOT_READY):
                raise
            else:
                record.give_up(Cause.QUOTA if "exceeded quota" in str(error) else Cause.REFUSED, with_advice(error))
        record.launch = None

    async def _create_pod(self, record: PodRecord, launch: Launch) -> None:
        if record.pod:  # it showed up while its caches were provided
            return
        record.maybe_created = True
        try:
            self._pods.observe(await self._creation.create(launch))
        except ApiError as error:
            if error.may_have_happened:
                record.may_appear_until = time.monotonic() + _LATEST
            if not error.exists:
                raise
            await self._pods.refresh(self._kube, record.key)
        if record.pod is None:
            record.give_up(Cause.DISRUPTED, f"Pod {launch.name} has vanished, or is someone else's")

    async def _delete(self, record: PodRecord, uid: str) -> None:
        options = {"gracePeriodSeconds": stop_grace(record.last.tag), "preconditions": {"uid": uid}}
        await self._write(record, self._kube.request("DELETE", PODS.path(*record.key), options))

    async def _take_back(self, record: PodRecord, uid: str) -> None:
        """Binding a Pod changes its version, so this request fails for a Pod that has a node."""
        unbound = {"uid": uid, "resourceVersion": str(self._pods.version(record.key))}
        await self._write(record, self._kube.request("DELETE", PODS.path(*record.key), {"preconditions": unbound}))

    async def _set_take_back_finalizer(self, record: PodRecord, uid: str, *, present: bool) -> None:
        change = "finalizers" if present else "$deleteFromPrimitiveList/finalizers"
        path, patch = PODS.path(*record.key), {"metadata": {"uid": uid, change: [TAKE_BACK_FINALIZER]}}
        await self._write(record, self._kube.request("PATCH", path, patch, content_type=STRATEGIC_PATCH))

    async def _patch(self, record: PodRecord, metadata: Raw, spec: Raw) -> None:
        assert record.pod is not None
        patch = {"metadata": metadata | {"uid": record.pod.uid}, "spec": spec}
        await self._write(record, self._kube.patch(PODS.path(*record.key), patch))

    async def _write(self, record: PodRecord, request: Awaitable[Raw]) -> None:
        before = record.pod
        try:
            self._pods.observe(await request)
        except ApiError as error:
            if error.status in (404, 409, 422):  # the Pod is gone, or is another of the same name
                await self._pods.refresh(self._kube, record.key)
            if not record.absent:
                raise
        if record.pod is before and not record.absent:
            raise ApiError(409, "a change to its Pod had no effect: an admission webhook may have undone it")

    async def _hand_over(self, record: PodRecord, job: Launch) -> None:
        """The Pod is marked first: a runner that has a job must never be found looking idle."""
        if record.last.tag != job.tag:
            assert record.pod is not None
            await self._patch(record, manifests.taken_by(job, time.time(), record.pod.protection), {})
            return
        in_doubt, record.maybe_delivered = record.maybe_delivered, True
        try:
            code, words = await self._execute(record, *runner.piped_delivery(job))
        except ApiError as error:
            if error.status != 403:
                raise
            record.maybe_delivered = in_doubt
            record.give_up(Cause.DISRUPTED, "qex may not exec in its Pod: allow pods/exec, or set the Pool's warm to 0")
            return
        if code == runner.TAKEN:
            record.give_up(Cause.DISRUPTED, "the runner already had another job")
        elif code == 0:
            record.delivered = True
        else:
            raise ApiError(0, f"the job cannot be given to its runner: {words}")

    async def _execute(self, record: PodRecord, argv: list[str], stdin: bytes) -> tuple[int | None, str]:
        """Runs a command in the job's container. Returns its exit code, if one came, and any error text."""
        params = [("container", JOB_CONTAINER), ("stdin", "true"), ("stderr", "true")]
        params += [("command", word) for word in argv]
        path, errors = PODS.path(*record.key, "exec"), b""
        try:
            async with (
                asyncio.timeout(_EXEC_TIMEOUT),
                self._kube.websocket(path, params, "v4.channel.k8s.io") as socket,
            ):
                for start in range(0, len(stdin), _FRAME):
                    await socket.send_bytes(_STDIN + stdin[start : start + _FRAME])
                async for message in socket:
                    frame = message.data if message.type is aiohttp.WSMsgType.BINARY else b""
                    if frame[:1] == _STDERR:
                        errors = (errors + frame[1:])[:_FRAME]
                    elif frame[:1] == _RESULT and frame[1:]:
                        result = orjson.loads(frame[1:])
                        return exec_exit_code(result), errors.decode(errors="replace") or result.get("message", "")
        except aiohttp.WSServerHandshakeError as error:
            raise ApiError(error.status, f"exec in its runner was answered with HTTP {error.status}") from error
        except (aiohttp.ClientError, OSError) as error:
            raise ApiError(0, f"exec in its runner failed: {str(error) or 'timed out'}") from error
        return None, "the connection was closed"
