"""Finds out which tolerations admission control adds to a kind of Pod, by creating such a Pod as a dry run."""

import asyncio
import logging
import time
from collections.abc import Mapping
from typing import NoReturn

from qex.api.names import JOB_CONTAINER
from qex.api.pod import Toleration
from qex.backends.kubernetes import manifests
from qex.backends.kubernetes.namespaces import Namespaces
from qex.kube.client import PODS, ApiError, Kube, Raw
from qex.planner.inputs.pod_rules import ExamplePod, PodKind
from qex.waking import sleep_until_set

log = logging.getLogger(__name__)

_RECHECK_AFTER = 300
_RETRY_AFTER = 30
_FORGOTTEN_AFTER = 3600
_CONCURRENCY = 4
_GAP = 0.2
_TIMEOUT = 5
_ANY_IMAGE = "busybox"
"""A dry run never pulls its image."""


class AddedTolerations:
    def __init__(self, kube: Kube, namespaces: Namespaces) -> None:
        self._kube = kube
        self._namespaces = namespaces
        self._wanted: Mapping[PodKind, ExamplePod] = {}
        self._due_at: dict[PodKind, float] = {}
        self._changed = asyncio.Event()

    def find_out(self, wanted: Mapping[PodKind, ExamplePod]) -> None:
        """Set the kinds of Pod to check. Each result appears in the rules of its namespace."""
        self._wanted = wanted
        if not wanted.keys() <= self._due_at.keys():
            self._changed.set()

    async def run(self) -> NoReturn:
        while True:
            self._changed.clear()
            now = time.monotonic()
            for kind in [kind for kind, due_at in self._due_at.items() if now - due_at > _FORGOTTEN_AFTER]:
                del self._due_at[kind]
                self._namespaces.note_tolerations(kind, ())
            if due := [each for each in self._wanted.items() if self._due_at.get(each[0], now) <= now]:
                await asyncio.gather(*(self._dry_run(*each) for each in due[:_CONCURRENCY]), asyncio.sleep(_GAP))
            else:
                await sleep_until_set(self._changed, _RETRY_AFTER)

    async def _dry_run(self, kind: PodKind, example: ExamplePod) -> None:
        self._due_at[kind] = time.monotonic() + _RETRY_AFTER
        path, manifest = PODS.path(kind.namespace), _manifest(kind, example)
        try:
            pod = await self._kube.request("POST", path, manifest, {"dryRun": "All"}, timeout=_TIMEOUT)
            every = tuple(map(_toleration, pod["spec"].get("tolerations") or ()))
        except Exception as error:  # includes a lapsed Lease, which may be renewed
            is_expected = isinstance(error, ApiError)
            log.debug("A dry run of a Pod in %s failed: %s", kind.namespace, error, exc_info=not is_expected)
            return
        self._due_at[kind] = time.monotonic() + _RECHECK_AFTER
        # Ignore the not-ready and unreachable tolerations, which every Pod gets.
        added = tuple(each for each in every if not each.key.startswith("node.kubernetes.io/"))
        self._namespaces.note_tolerations(kind, added)


def _toleration(raw: Raw) -> Toleration:
    return Toleration.model_validate(
        {name: raw[name] for name in ("key", "operator", "value", "effect") if name in raw}
    )


def _manifest(kind: PodKind, example: ExamplePod) -> Raw:
    """A Pod with no tolerations of its own, and with the settings that a ResourceQuota and Pod Security require."""
    shape, amounts = example.shape, example.request.quantities()
    amounts.pop("pods", None)
    resources = {"requests": amounts, "limits": amounts}
    spec = {
        "containers": [{"name": JOB_CONTAINER, "image": example.image or _ANY_IMAGE, "resources": resources}],
        "nodeSelector": shape.node_selector | dict(kind.queue_selector),
        "affinity": shape.affinity.wire(),
        "runtimeClassName": shape.runtime_class_name,
        "priorityClassName": shape.priority_class_name,
    }
    return manifests.restricted({"metadata": {"generateName": "qex-dry-run-"}, "spec": spec})
