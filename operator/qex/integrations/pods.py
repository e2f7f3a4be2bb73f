"""Reads and edits the Pods of external workloads. Every adapter shares this."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from qex.api.durations import parse_time
from qex.api.names import GROUP, GROUP_LABEL, GROUP_SIZE_ANNOTATION, QUEUE_GATE, QUEUE_LABEL
from qex.api.reasons import Phase, Reason
from qex.api.text import quoted
from qex.backends.kubernetes import endings, reading, requests
from qex.backends.kubernetes.manifests import ROLE_LABEL
from qex.backends.kubernetes.status import FINISHED, bound_at, moment, sidecars, words
from qex.integrations import terms, tools
from qex.integrations.adapter import Asking, Destination, Edit, ExternalPod, OwnerKind
from qex.kube.cache import key_of
from qex.kube.client import PODS, STRATEGIC_PATCH, Raw
from qex.planner.inputs.external import ExternalResult, LivePod, Obstacle

_ADMITTED_TO = f"{GROUP}/admitted-to"
"""An annotation that names the Pod's Queue, so that the Pod still counts there if it loses its label."""
_LARGEST_GROUP = 1000


def has_gate(spec: Raw) -> bool:
    return any(gate["name"] == QUEUE_GATE for gate in spec.get("schedulingGates") or ())


def ungate(pods: Iterable[ExternalPod], destination: Destination | None) -> Iterator[Edit]:
    for pod in pods:
        if pod.is_gated and pod.asking and not pod.deleted:
            metadata: Raw = {"uid": pod.uid}
            spec: Raw = {"schedulingGates": [{"$patch": "delete", "name": QUEUE_GATE}]}
            if destination:
                metadata["annotations"] = {_ADMITTED_TO: destination.queue}
                spec |= destination.additions(pod.asking.template)
            yield Edit(PODS, pod.key, {"metadata": metadata, "spec": spec}, STRATEGIC_PATCH)


def delete(pods: Iterable[ExternalPod]) -> Iterator[Edit]:
    for pod in pods:
        if not pod.deleted:
            options = {"kind": "DeleteOptions", "apiVersion": "v1", "preconditions": {"uid": pod.uid}}
            yield Edit(PODS, pod.key, options, "application/json", "DELETE", params={})


def read(raw: Raw, previous: ExternalPod | None, kinds: Collection[OwnerKind] = ()) -> ExternalPod | None:
    """Returns None for a Pod that cannot be part of an external workload."""
    metadata, gated = raw["metadata"], has_gate(raw["spec"])
    labels = metadata.get("labels") or {}
    if previous and previous.uid != metadata["uid"]:
        previous = None
    owner_uid, orphaned = _owner(metadata, previous, kinds)
    queue = labels.get(QUEUE_LABEL, None if gated else _former_queue(metadata, previous))
    asks = gated or (queue is not None and not tools.is_helper(metadata))
    if ROLE_LABEL in labels or not (asks or owner_uid):
        return None
    if gated and (raw.get("status") or {}).get("phase") in FINISHED:
        return None  # it was deleted as it waited, and a finalizer keeps it
    state = previous.state if previous and isinstance(previous.state, ExternalResult) else _state(raw, previous)
    asking = _asking(raw, queue, previous.asking if previous else None) if asks else None
    return ExternalPod(
        key_of(raw), metadata["uid"], owner_uid, state, asking, "deletionTimestamp" in metadata, orphaned
    )


def vanished(pod: ExternalPod, now: float) -> ExternalPod | None:
    """Returns the last state of a Pod that had started, and was deleted without waiting for its containers."""
    if not (isinstance(pod.state, LivePod) and pod.state.started_at):
        return None
    return replace(pod, state=_deleted(pod.key[1], now, pod.state.started_at), deleted=True)


def _owner(metadata: Raw, previous: ExternalPod | None, kinds: Collection[OwnerKind]) -> tuple[str | None, bool]:
    """Returns the UID of the Pod's creator, and whether the Pod has been orphaned since."""
    owners, labels = metadata.get("ownerReferences") or (), metadata.get("labels") or {}
    for kind in kinds:
        for owner in owners:
            if (owner["apiVersion"], owner["kind"]) == (kind.endpoint.api_version, kind.name):
                return owner["uid"], False
        if not owners and kind.uid_label in labels:
            return labels[kind.uid_label], True
    return previous.owner_uid if previous else None, True


def _former_queue(metadata: Raw, previous: ExternalPod | None) -> str | None:
    """Returns the Queue of a running Pod that has lost its label. The Pod keeps its capacity and locks there."""
    if previous and previous.asking and not previous.is_gated:
        return previous.asking.terms.queue
    queue: str | None = (metadata.get("annotations") or {}).get(_ADMITTED_TO)
    return queue


def _state(raw: Raw, previous: ExternalPod | None) -> LivePod | ExternalResult:
    spec, status = raw["spec"], raw.get("status") or {}
    containers = [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]
    states = (state for each in containers for state in (*each["state"].values(), *each.get("lastState", {}).values()))
    first = min(filter(None, (state.get("startedAt") for state in states)), default=None)
    before = previous.state if previous and isinstance(previous.state, LivePod) else None
    started_at = (before and before.started_at) or (moment(first) if first else None)
    if status.get("phase") in FINISHED:
        return _result(raw, containers, started_at)
    gated, node = has_gate(spec), spec.get("nodeName")
    problem = None if gated else _start_problem(raw, containers, before.problem if before else None)
    return LivePod(
        request=requests.of_pod(spec, status),
        machine=node and sys.intern(node),
        gated=gated,
        started_at=started_at,
        problem=problem,
        stopping="deletionTimestamp" in raw["metadata"],
        bound_at=(before and before.bound_at) or bound_at(raw),
        answer=before.answer if before else None,
        stuck=bool(started_at and problem and not _is_working(spec, containers)),
    )


def _start_problem(raw: Raw, containers: list[Raw], earlier: Obstacle | None) -> Obstacle | None:
    """Returns why a container cannot start for the first time. Restarts are the owner's retries, and no problem."""
    spec, status = raw["spec"], raw.get("status") or {}
    never_ran = [each for each in containers if "waiting" in each["state"] and not each.get("lastState")]
    found = reading.problem_of(status, never_ran, None)
    if found is None or (spec.get("nodeName") is None and _was_just_ungated(spec, status)):
        return None
    if earlier and found.reason is earlier.reason is Reason.IMAGE_PULL:
        return earlier  # the kubelet alternates between the error and its back-off
    return Obstacle(found.reason, f"Pod {raw['metadata']['name']}: {found.message}")


def _is_working(spec: Raw, containers: list[Raw]) -> bool:
    """True if a container other than a sidecar runs."""
    beside = sidecars(spec)
    return any("running" in each["state"] and each["name"] not in beside for each in containers)


def _was_just_ungated(spec: Raw, status: Raw) -> bool:
    """True if the Pod's last gate has gone, but its SchedulingGated condition has not been updated yet."""
    says_so = any(each.get("reason") == "SchedulingGated" for each in status.get("conditions") or ())
    return says_so and not spec.get("schedulingGates")


def _result(raw: Raw, containers: list[Raw], started_at: float | None) -> ExternalResult:
    metadata, status, name = raw["metadata"], raw["status"], f"Pod {raw['metadata']['name']}"
    beside = sidecars(raw["spec"])
    ends = [
        each["state"]["terminated"]
        for each in containers
        if "terminated" in each["state"] and each["name"] not in beside
    ]
    last: Raw = max(ends, key=lambda each: each.get("finishedAt") or "", default={})
    at = parse_time(last.get("finishedAt") or metadata["creationTimestamp"])
    failure: Raw = next((each for each in ends if each["exitCode"]), {})
    # The exit code of a command that was told to stop says nothing about its work.
    ran_its_course = endings.ended_before_deletion(metadata, last)
    if not ran_its_course and (cause := endings.eviction(raw)):
        ending = Phase.FAILED, Reason.DISRUPTED, f"{name} was disrupted: {cause.rstrip('.')}."
    elif not ran_its_course and "deletionTimestamp" in metadata:
        return _deleted(metadata["name"], at, started_at)
    elif status["phase"] == "Succeeded":
        ending = Phase.SUCCEEDED, Reason.COMPLETED, f"{name} has succeeded."
    elif status.get("reason") == "DeadlineExceeded":
        ending = Phase.TIMED_OUT, Reason.TIMEOUT, f"{name} reached its activeDeadlineSeconds."
    elif failure.get("reason") == "OOMKilled":
        ending = Phase.OUT_OF_MEMORY, Reason.MEMORY_LIMIT, f"{name} was killed at its memory limit."
    elif failure:
        ending = Phase.FAILED, Reason.EXIT_CODE, f"A container of {name} exited with code {failure['exitCode']}."
    else:
        ending = Phase.FAILED, Reason.DISRUPTED, f"{name} has failed: {words(status) or 'no cause given'}."
    return ExternalResult(*ending, at, started_at, (failure or last).get("exitCode"))


def _deleted(name: str, at: float, started_at: float | None) -> ExternalResult:
    message = f"Pod {name} was deleted before it ended by itself, so qex does not know whether its work succeeded."
    return ExternalResult(Phase.CANCELLED, Reason.DELETED, message, at, started_at)


def _asking(raw: Raw, queue: str | None, previous: Asking | None) -> Asking:
    metadata, spec = raw["metadata"], raw["spec"]
    labels, exempt = metadata.get("labels") or {}, tools.is_helper(metadata)
    asked, fault = terms.read(queue, metadata, spec, spec.get("activeDeadlineSeconds"))
    template, unplaceable = terms.template(terms.placing(spec))
    group = None if exempt else labels.get(GROUP_LABEL) or None
    size, unsized = _group_size(metadata) if group else (1, None)
    others = [gate["name"] for gate in spec.get("schedulingGates") or () if gate["name"] != QUEUE_GATE]
    gated = Obstacle(Reason.GATED, _also_gated(metadata["name"], others[0])) if others else None
    return Asking(
        terms=asked,
        labels=labels,
        created_at=parse_time(metadata["creationTimestamp"]),
        order=previous.order if previous else int(metadata["resourceVersion"]),
        template=template,
        obstacle=None if exempt else fault or unplaceable or unsized or gated,
        group=group,
        group_size=size,
        request=requests.of_pod(spec),
        # Every controller of services requires this policy. A deadline or a stated time says that it ends anyway.
        endless=spec.get("restartPolicy") == "Always" and not (asked.timeout or asked.expected_run_time),
        exempt=exempt,
        rollout=tools.rollout(metadata),
    )


def _also_gated(pod: str, gate: str) -> str:
    return f"Pod {pod} also has the scheduling gate {gate}. The Pod is queued once that gate has been removed."


def _group_size(metadata: Raw) -> tuple[int, Obstacle | None]:
    text = (metadata.get("annotations") or {}).get(GROUP_SIZE_ANNOTATION, "").strip()
    if re.fullmatch(r"[0-9]{1,4}", text) and 0 < int(text) <= _LARGEST_GROUP:
        return int(text), None
    found = f", not {quoted(text)}" if text else ""
    advice = f"a whole number from 1 to {_LARGEST_GROUP}{found}"
    return 1, Obstacle(
        Reason.INVALID, f"Pod {metadata['name']} needs the annotation {GROUP_SIZE_ANNOTATION}: {advice}."
    )
