"""What one of qex's Pods says about its workload."""

import re
import time
from dataclasses import dataclass, replace

from qex.api.durations import parse_time
from qex.api.names import JOB_CONTAINER
from qex.api.queue import BackendName
from qex.api.reasons import Reason
from qex.api.text import one_line
from qex.backends import runner
from qex.backends.kubernetes import manifests
from qex.kube.client import Raw
from qex.planner.workloads import Cause, Ending, Problem, Role, State, Tag, Workload

FINISHED = ("Succeeded", "Failed")
WORDS = 1000

_NOT_FOUND = 127
_CREATING = ("ContainerCreating", "PodInitializing")
_COULD_NOT_RUN = ("StartError", "ContainerCannotRun")
_PULL_TROUBLE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable")
# As runc and crun word it.
_NO_SUCH_COMMAND = re.compile(r'exec: ".*(?:not found|no such file or directory).*|executable file .*not found.*')


@dataclass(frozen=True, slots=True)
class Reading:
    uid: str
    workload: Workload
    tag_text: str
    releases: str | None
    verdict: Ending | None
    """How the job ended, which is known before its sidecars have."""
    quiet: bool
    """No container runs."""
    stranded: bool
    """It has a verdict, but would never finish by itself."""
    finished: bool
    creating: bool
    """It is on a node, and only its Events can tell what it waits for."""
    has_deadline: bool
    deleted: bool


def read(pod: Raw, previous: Reading | None) -> Reading | None:
    """None for a Pod that is not qex's."""
    metadata, spec, status = pod["metadata"], pod["spec"], pod.get("status", {})
    if previous and previous.uid != metadata["uid"]:
        previous = None
    annotations = metadata.get("annotations") or {}
    tag_text = annotations.get(manifests.TAG_ANNOTATION)
    if not tag_text or manifests.ROLE_LABEL not in (metadata.get("labels") or {}):
        return None
    same_tag = previous and previous.tag_text == tag_text
    tag = previous.workload.tag if previous and same_tag else _tag(tag_text, metadata["namespace"])
    if tag is None:
        return None

    main = status.get("containerStatuses") or []
    containers = [*(status.get("initContainerStatuses") or ()), *main]
    job: Raw = next((each["state"] for each in main if each["name"] == JOB_CONTAINER), {})
    finished = status.get("phase") in FINISHED
    has_deadline = spec.get("activeDeadlineSeconds") == manifests.STOP_DEADLINE
    deleted = "deletionTimestamp" in metadata
    if previous and previous.verdict:
        started_at, stopping = previous.workload.started_at, previous.workload.stopping
        verdict: Ending | None = previous.verdict
    else:
        handed_at = _number(annotations.get(manifests.HANDED_AT_ANNOTATION))
        started_at = (previous.workload.started_at if previous and same_tag else None) or handed_at or _started_at(job)
        stopping = has_deadline or deleted
        verdict = _verdict(pod, job, containers, stopping)
        if verdict and handed_at and (excuse := runner.never_ran(verdict.outputs)):
            cause = Cause.DISRUPTED if excuse == runner.IDLE else Cause.REFUSED
            started_at, verdict = None, replace(verdict, cause=cause, message=one_line(excuse), outputs="")

    earlier_problem = previous.workload.problem if previous else None
    problem = None if started_at or verdict else _problem(status, containers, earlier_problem)
    waiting = job.get("waiting", {}).get("reason") in _CREATING
    others_run = any("running" in each["state"] for each in main)
    return Reading(
        uid=metadata["uid"],
        workload=Workload(
            name=metadata["name"],
            backend=BackendName.KUBERNETES,
            tag=tag,
            state=State.RUNNING if started_at else State.STARTING,
            created_at=parse_time(metadata["creationTimestamp"]),
            started_at=started_at,
            machine=spec.get("nodeName"),
            problem=problem,
            stopping=stopping,
        ),
        tag_text=tag_text,
        releases=annotations.get(manifests.RELEASES_ANNOTATION),
        verdict=verdict,
        quiet=finished or not any("running" in each["state"] for each in containers),
        stranded=bool(verdict and not finished and (others_run or "waiting" in job)),
        finished=finished,
        creating=waiting and not (problem or verdict),
        has_deadline=has_deadline,
        deleted=deleted,
    )


def disruption(pod: Raw) -> str | None:
    """Why the cluster took the Pod away, if it did."""
    status = pod.get("status", {})
    if status.get("phase") == "Failed" and status.get("reason") not in (None, "DeadlineExceeded"):
        return _words(status)
    # Others set this condition before a deletion that may never come.
    target, deleted = _condition(status, "DisruptionTarget"), "deletionTimestamp" in pod["metadata"]
    if target.get("status") == "True" and (deleted or target.get("reason") == "TerminationByKubelet"):
        return _words(target)
    return f"Pod {pod['metadata']['name']} was deleted" if deleted else None


def _tag(text: str, namespace: str) -> Tag | None:
    """Whoever can create a Pod can write a tag, so it speaks for that Pod's namespace alone."""
    try:
        tag = Tag.model_validate_json(text)
    except (ValueError, AttributeError):  # the latter for a claim that is no mapping
        return None
    return tag.but(namespace=namespace, locks=tag.locks if tag.role is Role.JOB else ())


def _number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"[0-9]{1,12}\.[0-9]+", text) else None


def _moment(stamp: str | None) -> float:
    """The kubelet cuts times to the second. Rounding up keeps a timeout from coming early."""
    return min(parse_time(stamp) + 1, time.time()) if stamp else time.time()


def _started_at(job: Raw) -> float | None:
    state = job.get("running") or job.get("terminated") or {}
    if state.get("reason") in _COULD_NOT_RUN:
        return time.time() if _is_out_of_memory(state) else None
    return _moment(state["startedAt"]) if state.get("startedAt") else None


def _verdict(pod: Raw, job: Raw, containers: list[Raw], stopping: bool) -> Ending | None:
    status, ended = pod.get("status", {}), job.get("terminated")
    finished = status.get("phase") in FINISHED
    if ended and (ended.get("startedAt") or ended.get("reason") in _COULD_NOT_RUN):
        # A job that ends by itself does so before its sandbox. If the kubelet took both down, it may have been
        # evicting the Pod, which only the last status tells.
        torn_down = _condition(status, "PodReadyToStartContainers").get("status") != "True"
        return None if torn_down and not (finished or stopping) else _ending(pod, ended)
    if "running" in job and status.get("reason") == "DeadlineExceeded":
        return None  # a busy kubelet can report the phase before it reports how the container ended
    if finished:
        if words := disruption(pod):
            return Ending(Cause.DISRUPTED, time.time(), message=words)
        for each in containers:
            failed = each["state"].get("terminated", {})
            if failed.get("startedAt") and failed["exitCode"] and not stopping:
                words = f"init container {each['name']} exited with code {failed['exitCode']} ({_words(failed)})"
                return Ending(Cause.REFUSED, time.time(), message=words)
        return Ending(Cause.DISRUPTED, time.time(), message=_words(status) or _words(ended or {}))
    for each in containers:
        waiting = each["state"].get("waiting", {})
        if waiting.get("reason") == "InvalidImageName":
            return Ending(Cause.REFUSED, time.time(), message=_words(waiting))
    waiting = job.get("waiting", {})
    return _refusal(waiting) if _NO_SUCH_COMMAND.search(waiting.get("message", "")) else None


def _ending(pod: Raw, ended: Raw) -> Ending:
    if ended.get("reason") in _COULD_NOT_RUN and not _is_out_of_memory(ended):
        return _refusal(ended)
    exited = Ending(Cause.EXITED, _moment(ended.get("finishedAt")), ended["exitCode"], outputs=ended.get("message", ""))
    if (words := disruption(pod)) and not _ended_before_deletion(pod["metadata"], ended):
        return replace(exited, cause=Cause.DISRUPTED, message=words)
    if ended.get("reason") == "Unknown":  # its node, or the container runtime, went down under it
        return replace(exited, cause=Cause.DISRUPTED, message="its container was lost")
    return replace(exited, cause=Cause.OUT_OF_MEMORY) if _is_out_of_memory(ended) else exited


def _is_out_of_memory(ended: Raw) -> bool:
    if ended.get("reason") in _COULD_NOT_RUN:
        return "OOM-killed" in ended.get("message", "")
    # The runtime says OOMKilled for any child too, and the job may have got over that.
    return bool(ended.get("reason") == "OOMKilled" and ended["exitCode"])


def _ended_before_deletion(metadata: Raw, ended: Raw) -> bool:
    if "deletionTimestamp" not in metadata or not ended.get("finishedAt"):
        return False
    asked_at: float = parse_time(metadata["deletionTimestamp"]) - metadata.get("deletionGracePeriodSeconds", 0)
    return parse_time(ended["finishedAt"]) < asked_at


def _refusal(state: Raw) -> Ending:
    if missing := _NO_SUCH_COMMAND.search(state.get("message", "")):
        return Ending(Cause.REFUSED, time.time(), _NOT_FOUND, one_line(missing[0].removesuffix(": unknown"), WORDS))
    return Ending(Cause.REFUSED, time.time(), message=_words(state))


def _problem(status: Raw, containers: list[Raw], previous: Problem | None) -> Problem | None:
    scheduled = _condition(status, "PodScheduled")
    if scheduled.get("status") == "False":
        return Problem(Reason.UNSCHEDULABLE, _words(scheduled))
    for each in containers:
        waiting = each["state"].get("waiting", {})
        reason = waiting.get("reason")
        if reason == "ImagePullBackOff" and previous and previous.reason is Reason.IMAGE_PULL:
            return previous  # the two take turns, and the error says more than the back-off
        if reason in _PULL_TROUBLE:
            return Problem(Reason.IMAGE_PULL, _words(waiting))
        if reason and reason not in _CREATING:
            return Problem(Reason.START_ERROR, _words(waiting))
    return None


def _condition(status: Raw, type_: str) -> Raw:
    return next((each for each in status.get("conditions") or () if each["type"] == type_), {})


def _words(state: Raw) -> str:
    return one_line(state.get("message") or state.get("reason") or "", WORDS)
