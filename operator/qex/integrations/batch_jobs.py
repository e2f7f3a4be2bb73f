"""The adapter for batch Jobs."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from qex.api.base import Key
from qex.api.durations import format_time, parse_time
from qex.api.external import External
from qex.api.names import QUEUE_GATE, QUEUE_LABEL
from qex.api.reasons import Phase, Reason
from qex.backends.kubernetes.status import words
from qex.integrations import pod_templates, terms, tools
from qex.integrations.adapter import Destination, Edit, Members, OwnerKind
from qex.integrations.field_managers import KEEPS_SUSPENDED, FieldManagers
from qex.integrations.pods import ungate
from qex.kube.client import APPLY_PATCH, JSON_PATCH, STRATEGIC_PATCH, Endpoint, Raw
from qex.planner.inputs.external import ExternalResult, ExternalWorkload, Obstacle

_JOBS = Endpoint("batch/v1", "jobs")
_BY_QEX = "Qex"
"""The prefix of the reason with which qex fails a Job."""


@dataclass(frozen=True, slots=True)
class BatchJob:
    bare: ExternalWorkload
    """The workload without its Pods. It wants as many as its `parallelism`."""
    completions: int | None
    """The Job's `completions`, minus the indexes that have failed for good."""
    succeeded: int
    failed: int
    is_decided: bool
    """True if it creates no more Pods."""
    has_run: bool
    """True if its template can no longer be changed."""
    gates: tuple[str, ...]
    """The scheduling gates of its template."""
    managers: FieldManagers
    version: str = field(compare=False)

    def workload(self, pods: Members) -> ExternalWorkload:
        if self.bare.exempt:
            return self.bare
        # A Pod's success shows a second before the Job counts it, and frees capacity at once.
        bare, states, succeeded = self.bare, pods.states, max(pods.succeeded, self.succeeded)
        (most,) = bare.wanted
        if self.is_decided or (succeeded and self.completions is None):
            at_once = 0
        else:
            at_once = most.count if self.completions is None else min(most.count, self.completions - succeeded)
        obstacle = bare.obstacle
        if at_once <= 0 and obstacle is None:
            obstacle = Obstacle(
                Reason.SUSPENDED, f"{bare.ref} needs no Pods at the moment. If its parallelism is 0, raise it."
            )
        return replace(
            bare,
            wanted=() if at_once <= 0 else bare.wanted if at_once == most.count else (most.but(count=at_once),),
            pods=states,
            pods_ended=succeeded + self.failed,
            partly_resumed=self.managers.in_the_way is not None or any(pod.gated for pod in states),
            obstacle=obstacle,
        )

    def resume(self, pods: Members, destination: Destination | None) -> Iterator[Edit]:
        if not self.bare.is_over:
            if self.bare.suspended:
                yield self._set_suspend(False, self._template_steps(destination))
            yield from ungate(pods.live.values(), destination)
        if steps := self.managers.release():
            yield Edit(_JOBS, self._key, steps, JSON_PATCH)

    def suspend(self, *, for_good: bool) -> Iterator[Edit]:
        if self.bare.is_over:
            return
        if not for_good and not self.bare.suspended:
            yield self._set_suspend(True, [])
        elif for_good and self.bare.suspended and not self.bare.stays_suspended:
            metadata = {"name": self.bare.ref.name, "resourceVersion": self.version}
            body = {"apiVersion": _JOBS.api_version, "kind": KIND.name, "metadata": metadata, "spec": {"suspend": True}}
            yield Edit(_JOBS, self._key, body, APPLY_PATCH, params={"fieldManager": KEEPS_SUSPENDED})

    def abandon(self, pods: Members, reason: str, message: str) -> Iterator[Edit]:
        """Given the condition FailureTarget, the Job controller stops the Pods and fails the Job with the same words.

        The spec is left alone and the Job stays, so a GitOps tool has nothing to correct or to create again.
        """
        if self.is_decided:
            return
        now = format_time(int(time.time()))
        condition = {"type": "FailureTarget", "status": "True", "reason": f"{_BY_QEX}{reason}", "message": message}
        status: Raw = {"conditions": [condition | {"lastProbeTime": now, "lastTransitionTime": now}]}
        if not self.has_run:
            status["startTime"] = now  # the API server accepts no finished Job without one
        body = {"metadata": {"resourceVersion": self.version}, "status": status}
        yield Edit(_JOBS, self._key, body, STRATEGIC_PATCH, subresource="status")

    def references(self, pods: Members) -> list[Raw]:
        ref = self.bare.ref
        return [{"apiVersion": _JOBS.api_version, "kind": ref.kind, "name": ref.name, "uid": ref.uid}]

    @property
    def _key(self) -> Key:
        return self.bare.namespace, self.bare.ref.name

    def _set_suspend(self, suspend: bool, more: list[Raw]) -> Edit:
        """The edit fails if the spec has changed meanwhile, but not for the Job controller's writes of the status."""
        steps: list[Raw] = [
            {"op": "test", "path": "/metadata/uid", "value": self.bare.ref.uid},
            {"op": "test", "path": "/metadata/generation", "value": self.bare.generation},
            {"op": "add", "path": "/spec/suspend", "value": suspend},
        ]
        return Edit(_JOBS, self._key, steps + more, JSON_PATCH)

    def _template_steps(self, destination: Destination | None) -> list[Raw]:
        """The steps that give the Job's Pods the Queue's node selector and tolerations."""
        if destination is None or self.has_run or QUEUE_GATE in self.gates:
            return []
        additions = destination.additions(self.bare.wanted[0].template)
        changes = {f"spec/{name}": value for name, value in additions.items()}
        if additions.keys() & self.managers.stated:
            # Applying the manifest again would try to undo these, which is refused once the Job has started. A gate
            # merges with the manifest's own, so each Pod waits behind one and gets the additions as it is ungated.
            changes = {
                "spec/schedulingGates": [{"name": name} for name in (*self.gates, QUEUE_GATE)],
                f"metadata/labels/{QUEUE_LABEL.replace('/', '~1')}": destination.queue,
            }
        return [{"op": "add", "path": f"/spec/template/{path}", "value": value} for path, value in changes.items()]


def _read(raw: Raw, previous: BatchJob | None) -> BatchJob | None:
    metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status") or {}
    labels, suspended = metadata.get("labels") or {}, bool(spec.get("suspend"))
    # A Job that loses its label while it runs keeps its capacity and its locks.
    queue = labels.get(QUEUE_LABEL, previous.bare.terms.queue if previous and not suspended else None)
    if queue is None:
        return None
    pod_spec, uncounted = spec["template"]["spec"], status.get("uncountedTerminatedPods") or {}
    ref = previous.bare.ref if previous else External(kind=KIND.name, name=metadata["name"], uid=metadata["uid"])
    asked, fault = terms.read(queue, metadata, pod_spec, spec.get("activeDeadlineSeconds"))
    wanted, unplaceable = pod_templates.pod_set(spec.get("parallelism", 1), pod_spec)
    conditions = {each["type"]: each for each in status.get("conditions") or () if each["status"] == "True"}
    managers, other = FieldManagers.of(raw), tools.other_manager(raw)
    bare = ExternalWorkload(
        namespace=metadata["namespace"],
        ref=ref,
        terms=asked,
        labels=labels,
        created_at=parse_time(metadata["creationTimestamp"]),
        order=previous.bare.order if previous else int(metadata["resourceVersion"]),
        suspended=suspended and not other,
        wanted=(wanted,),
        generation=0 if other else metadata["generation"],
        can_be_suspended=True,
        exempt=other is not None,
        suspended_by_manifest=managers.suspended_by_manifest,
        stays_suspended=managers.keeps_suspended,
        obstacle=_left_to(other) if other else fault or unplaceable,
        result=_result(ref, status, conditions),
        gone="deletionTimestamp" in metadata,
    )
    return BatchJob(
        bare=bare,
        completions=spec["completions"] - _count(status.get("failedIndexes")) if "completions" in spec else None,
        succeeded=status.get("succeeded", 0) + len(uncounted.get("succeeded") or ()),
        failed=status.get("failed", 0),
        is_decided=not conditions.keys().isdisjoint(("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")),
        has_run="startTime" in status,
        gates=tuple(gate["name"] for gate in pod_spec.get("schedulingGates") or ()),
        managers=managers,
        version=metadata["resourceVersion"],
    )


def _left_to(manager: str) -> Obstacle:
    return Obstacle(
        Reason.INVALID,
        f"qex does not queue this Job, because {manager} suspends and resumes it. To queue its Pods, put the label"
        f" {QUEUE_LABEL} and the scheduling gate {QUEUE_GATE} in the Pod template instead.",
    )


def _count(indexes: str | None) -> int:
    """Counts the indexes in a list such as 1,3-5."""
    spans = [part.split("-") for part in (indexes or "").split(",") if part]
    return sum(int(span[-1]) - int(span[0]) + 1 for span in spans)


def _result(ref: External, status: Raw, conditions: dict[str, Raw]) -> ExternalResult | None:
    target = conditions.get("FailureTarget", {})
    abandoned = target if target.get("reason", "").startswith(_BY_QEX) else None
    if (last := abandoned or conditions.get("Failed") or conditions.get("Complete")) is None:
        return None
    if abandoned:
        ending = Phase.CANCELLED, Reason.CANCELLED, words(last)
    elif last["type"] == "Complete":
        ending = Phase.SUCCEEDED, Reason.COMPLETED, f"{ref} has completed."
    elif last.get("reason") == "DeadlineExceeded":
        ending = Phase.TIMED_OUT, Reason.TIMEOUT, f"{ref} reached its activeDeadlineSeconds."
    else:
        ending = Phase.FAILED, Reason.EXIT_CODE, f"{ref} has failed: {words(last).rstrip('.') or 'no cause given'}."
    at, began = last.get("lastTransitionTime"), None if abandoned else status.get("startTime")
    return ExternalResult(*ending, parse_time(at) + 1 if at else None, parse_time(began) if began else None)


KIND = OwnerKind("Job", _JOBS, _read, uid_label="batch.kubernetes.io/controller-uid", success_event="Completed")
