"""Reads the state of a workload from one of qex's Pods."""

import re
from dataclasses import dataclass, replace

import orjson

from qex.api.durations import parse_time
from qex.api.names import API_VERSION, GROUP, JOB_CONTAINER
from qex.api.quantities import MEMORY, Resources
from qex.api.queue import BackendName
from qex.api.reasons import Reason
from qex.api.text import one_line
from qex.backends import runner
from qex.backends.kubernetes import draining, endings, manifests, requests
from qex.backends.kubernetes.status import FINISHED, bound_at, condition, job_container, sidecars, words
from qex.kube.client import Raw
from qex.planner.inputs.workloads import Cause, Ending, Problem, Role, State, Tag, Workload
from qex.planner.launch import KILLED

TAKE_BACK_FINALIZER = f"{GROUP}/take-back"
"""Keeps a Pod that was deleted without a node, as the proof that it never ran, until its job's status says so."""
_INSTANT = 3
"""Seconds. For a job that ends this quickly, the first status often shows that its sandbox has gone too."""
_CREATING = ("ContainerCreating", "PodInitializing")
_PULL_TROUBLE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable")


@dataclass(frozen=True, slots=True)
class OwnPod:
    uid: str
    workload: Workload
    tag_text: str
    releases: str | None
    verdict: Ending | None
    """How the job ended, which is known before its sidecars have."""
    doubtful: bool
    """True if only the Pod's Events can confirm the verdict."""
    stoppable_for: str | None
    """For a doubtful verdict: what in the spec lets the kubelet stop the Pod without saying so in its status."""
    quiet: bool
    """True if no container runs."""
    stranded: bool
    """True if the Pod has a verdict, but would never finish by itself."""
    finished: bool
    creating: bool
    """True if the Pod is on a node, and only its Events show what it waits for."""
    stopped: bool
    """True if qex has stopped the Pod."""
    deleted: bool
    memory_limit: int | None
    injected: Resources | None
    """What webhooks added to its request."""
    protection: Raw
    """The annotations that a runner lacks for when it is busy."""
    pooled: bool
    """True if a Pool owns the Pod."""
    being_taken_back: bool
    """True if the Pod has TAKE_BACK_FINALIZER."""


def read(pod: Raw, previous: OwnPod | None) -> OwnPod | None:
    """Returns None for a Pod that is not qex's."""
    metadata, spec, status = pod["metadata"], pod["spec"], pod.get("status", {})
    if previous and previous.uid != metadata["uid"]:
        previous = None
    annotations = metadata.get("annotations") or {}
    tag_text = annotations.get(manifests.TAG_ANNOTATION, "")
    is_new_tag = tag_text and not (previous and previous.tag_text == tag_text)
    tag = _tag(tag_text, metadata["namespace"]) if is_new_tag and (previous or _is_marked(metadata)) else None
    same_tag = tag is None
    if tag is None:
        if previous is None:
            return None
        # A Pod that has lost its label or its tag still runs, and still holds its locks.
        tag, tag_text = previous.workload.tag, previous.tag_text

    main = status.get("containerStatuses") or []
    containers = [*(status.get("initContainerStatuses") or ()), *main]
    job: Raw = next((each["state"] for each in main if each["name"] == JOB_CONTAINER), {})
    finished = status.get("phase") in FINISHED
    marked = manifests.STOPPED_ANNOTATION in annotations
    stopped = marked and spec.get("activeDeadlineSeconds") == manifests.STOP_DEADLINE
    deleted = "deletionTimestamp" in metadata
    if previous and previous.verdict:
        started_at, stopping = previous.workload.started_at, previous.workload.stopping
        verdict: Ending | None = previous.verdict
        doubtful = previous.doubtful
    else:
        handed_at = _number(annotations.get(manifests.HANDED_AT_ANNOTATION))
        started_at = (
            (previous.workload.started_at if previous and same_tag else None) or handed_at or endings.started_at(job)
        )
        stopping = stopped or deleted
        verdict = endings.verdict(pod, job, containers, stopping=stopping, started=bool(started_at))
        if verdict and handed_at and (excuse := runner.never_ran(verdict.outputs)):
            cause = Cause.DISRUPTED if excuse == runner.IDLE else Cause.REFUSED
            started_at, verdict = None, replace(verdict, cause=cause, message=one_line(excuse), outputs="")
        doubtful = bool(verdict and not stopping and _is_doubtful(pod, verdict, started_at))

    earlier_problem = previous.workload.problem if previous else None
    problem = None if started_at or verdict else problem_of(status, containers, earlier_problem)
    waiting = job.get("waiting", {}).get("reason") in _CREATING
    waiting_for = None if started_at or verdict else _waiting_for(spec, status)
    others_run = any("running" in each["state"] for each in main)
    requested = requests.of_pod(spec, status)
    injected = previous.injected if previous else _injected(requested, annotations.get(manifests.FORESEEN_ANNOTATION))
    return OwnPod(
        uid=metadata["uid"],
        workload=Workload(
            name=metadata["name"],
            backend=BackendName.KUBERNETES,
            tag=tag,
            state=State.RUNNING if started_at else State.STARTING,
            created_at=parse_time(metadata["creationTimestamp"]),
            started_at=started_at,
            machine=spec.get("nodeName"),
            bound_at=(previous.workload.bound_at if previous else None) or bound_at(pod),
            problem=problem,
            stopping=stopping,
            requested=requested,
            waiting_for=waiting_for,
        ),
        tag_text=tag_text,
        releases=annotations.get(manifests.RELEASES_ANNOTATION),
        verdict=verdict,
        doubtful=doubtful,
        stoppable_for=_stoppable_for(spec) if doubtful else None,
        quiet=finished or not any("running" in each["state"] for each in containers),
        stranded=bool(verdict and not finished and (others_run or "waiting" in job)),
        finished=finished,
        creating=waiting and not (problem or verdict or waiting_for),
        stopped=stopped,
        deleted=deleted,
        memory_limit=requests.amounts(job_container(spec).get("resources", {}).get("limits")).get(MEMORY),
        injected=injected,
        protection=draining.when_busy(annotations, spec) if tag.role is Role.RUNNER else {},
        pooled=any(owner["kind"] == "Pool" for owner in metadata.get("ownerReferences") or ()),
        being_taken_back=TAKE_BACK_FINALIZER in (metadata.get("finalizers") or ()),
    )


def _is_marked(metadata: Raw) -> bool:
    """True if the Pod has qex's label or owner. A copy made by `kubectl debug` has neither, but may have the tag."""
    owners = metadata.get("ownerReferences") or ()
    is_owned = any(owner["apiVersion"] == API_VERSION and owner.get("controller") for owner in owners)
    return is_owned or manifests.ROLE_LABEL in (metadata.get("labels") or {})


def _tag(text: str, namespace: str) -> Tag | None:
    """Parses a tag. Anyone who can create a Pod can write one, so it is trusted only for that Pod's namespace."""
    try:
        tag = Tag.model_validate_json(text)
    except ValueError:
        return None
    return tag.but(namespace=namespace, locks=tag.locks if tag.role is Role.JOB else ())


def _number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"[0-9]{1,12}\.[0-9]+", text) else None


def _injected(requested: Resources, foreseen_text: str | None) -> Resources | None:
    try:
        foreseen = Resources.parse(orjson.loads(foreseen_text or ""))
    except (ValueError, AttributeError):
        return None
    return Resources({name: more for name, amount in requested.items() if (more := amount - foreseen.get(name, 0)) > 0})


def _is_doubtful(pod: Raw, verdict: Ending, started_at: float | None) -> bool:
    """True if the kubelet or the kernel may have ended the job without saying so in the status."""
    if verdict.cause is not Cause.EXITED or verdict.exit_code is None:
        return False
    if _is_probed(pod["spec"]) or verdict.exit_code == KILLED:
        return True
    torn_down = condition(pod["status"], "PodReadyToStartContainers").get("status") == "False"
    instant = verdict.at - (started_at or 0) < _INSTANT
    return verdict.exit_code == 0 and torn_down and (not instant or _limits_storage(pod["spec"]))


def _stoppable_for(spec: Raw) -> str | None:
    return "a failed probe or hook" if _is_probed(spec) else "its storage limit" if _limits_storage(spec) else None


def _is_probed(spec: Raw) -> bool:
    job = job_container(spec)
    return "livenessProbe" in job or "startupProbe" in job or "postStart" in job.get("lifecycle", ())


def _limits_storage(spec: Raw) -> bool:
    containers = (*spec["containers"], *spec.get("initContainers", ()))
    return any("sizeLimit" in each.get("emptyDir", ()) for each in spec.get("volumes", ())) or any(
        "ephemeral-storage" in each.get("resources", {}).get("limits", ()) for each in containers
    )


def problem_of(status: Raw, containers: list[Raw], previous: Problem | None) -> Problem | None:
    scheduled = condition(status, "PodScheduled")
    if scheduled.get("status") == "False":
        return Problem(Reason.UNSCHEDULABLE, words(scheduled))
    for each in containers:
        waiting, whose = each["state"].get("waiting", {}), f"container {each['name']}"
        reason, said = waiting.get("reason"), ("" if each["name"] == JOB_CONTAINER else f"{whose}: ") + words(waiting)
        if reason == "ImagePullBackOff" and previous and previous.reason is Reason.IMAGE_PULL:
            return previous  # the two take turns, and the error says more than the back-off
        if reason in _PULL_TROUBLE:
            return Problem(Reason.IMAGE_PULL, said)
        crash = each["state"].get("terminated") or each.get("lastState", {}).get("terminated")
        if crash and each.get("restartCount") and not each.get("started"):
            return Problem(Reason.START_ERROR, f"{whose} keeps exiting, with code {crash['exitCode']} ({words(crash)})")
        if reason and reason not in _CREATING:
            return Problem(Reason.START_ERROR, said)
    return None


def _waiting_for(spec: Raw, status: Raw) -> str | None:
    beside = sidecars(spec)
    for each in status.get("initContainerStatuses") or ():
        name, runs = each["name"], "running" in each["state"]
        if runs and name not in beside:
            return f"init container {name} is still running"
        if runs and not each.get("started"):
            return f"sidecar {name} has not passed its startup probe"
    return None
