"""What a user can do about each reason to wait, with the command. A reason may have no entry in `BY_REASON`."""

import json
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from qex.api.job import Job
from qex.api.job_status import ReleaseRow
from qex.api.managed import chart_value
from qex.api.names import WORKSPACE_LABEL
from qex.api.order import priority_of
from qex.api.quantities import CPU, NOTHING
from qex.api.queue import BackendName, Queue
from qex.api.reasons import WAITING, WITHOUT_A_NODE, Answer, Phase, Reason
from qex.api.release_target import ReleaseTarget
from qex.explain import standing
from qex.explain.diagnosis import Explanation
from qex.explain.visible import Visible
from qex.planner.waits.base import listed

_HIGHEST_PRIORITY = 2**31 - 1
FOR_A_NODE = {
    *WITHOUT_A_NODE,
    *(Reason.CAPACITY, Reason.PEER, Reason.MACHINE, Reason.BEHIND_HEAD, Reason.FAIR_SHARE, Reason.PREEMPTED),
    *(Reason.PARKED, Reason.WAITS_FOR_IDLE),
}
"""The reasons to wait that another node might end."""


class Remedy(NamedTuple):
    change: str
    command: str = ""
    priority: int | None = None
    """The priority that the command sets, if it sets one."""


@dataclass(frozen=True)
class Case:
    visible: Visible
    explanation: Explanation
    rivals: Sequence[Job] = ()
    """The jobs in the same line, in queue order."""
    holders: Sequence[Job] = ()
    """The jobs that the user can see and that have what this job needs."""

    @property
    def job(self) -> Job:
        return self.explanation.job

    @property
    def queue(self) -> Queue | None:
        return self.visible.queue(self.job.queue_name)

    @property
    def endless_blockers(self) -> list[Job]:
        """The workloads that never end, if the job cannot start until they are stopped."""
        named = [each for key in self.explanation.named_jobs if (each := self.visible.jobs.get(key))]
        blockers = named or self.holders
        return list(blockers) if all(job.status.is_endless for job in blockers) else []

    def command(self, verb: str, *words: str) -> str:
        return " ".join((verb, "-n", self.job.namespace, *map(shlex.quote, words)))

    def patch(self, **spec: object) -> str:
        patch = json.dumps({"spec": spec}, separators=(",", ":"))
        return self.command("kubectl patch", f"qexjob/{self.job.name}", "--type", "merge", "-p", patch)


Advice = Callable[[Case], Iterator[Remedy]]


def remedies(case: Case) -> list[Remedy]:
    job = case.job
    if job.status.phase not in (*WAITING, Phase.AWAITING_RELEASE):
        return []
    reason = Reason.RELEASE if job.status.phase is Phase.AWAITING_RELEASE else case.explanation.reason
    found = list(_wait_or_stop(case))
    found += [remedy for advice in BY_REASON.get(reason, ()) for remedy in advice(case)]
    if reason in FOR_A_NODE:
        found += _let_the_cluster_grow(case)
    if not job.spec.github:
        found.append(Remedy("Cancel the job.", case.command("qex cancel", job.name)))
    return found


def _wait_or_stop(case: Case) -> Iterator[Remedy]:
    if endless := case.endless_blockers:
        workloads = listed((f"{each.spec.external} in namespace {each.namespace}" for each in endless), 3)
        yield Remedy(f"Stop {workloads}. Waiting will not help, because such a workload never ends by itself.")
    elif case.holders:
        yield Remedy("Wait until one of the jobs above ends, or cancel one of them.")


def _go_first(case: Case) -> Iterator[Remedy]:
    """Advises a priority only if that would move the job forward."""
    job, rivals = case.job, case.rivals
    position = next((number for number, each in enumerate(rivals) if each is job), 0)
    ahead, team = list(rivals[:position]), case.visible.team_of(job)
    if case.explanation.reason is Reason.FAIR_SHARE:
        equals = (each for each in rivals[position:] if priority_of(each) == priority_of(job))
        ahead += [each for each in equals if case.visible.team_of(each) != team]
    if not ahead or case.queue is None or case.endless_blockers:
        return
    cap = standing.max_priority(job, case.queue)
    lowest, highest = min(map(priority_of, ahead)), max(map(priority_of, ahead))
    priority = min(highest + 1, _HIGHEST_PRIORITY if cap is None else cap)
    own_at_the_cap = [
        each.spec.priority for each in ahead if (case.visible.team_of(each), priority_of(each)) == (team, cap)
    ]
    if priority > highest:
        place = "to the front of the line" if case.visible.whole else "ahead of the jobs that you can see"
        change = f"Raise the job's priority, to move it {place}."
    elif own_at_the_cap and max(own_at_the_cap) < _HIGHEST_PRIORITY:
        priority = max(own_at_the_cap) + 1
        change = f"Raise the job's priority, to pass its own team's jobs. Against other teams it counts as {cap}."
    elif priority > lowest:
        change = "Raise the job's priority to the highest that is allowed, to pass some of the jobs ahead."
    else:
        return
    if job.spec.github:
        change = "Raise the job's priority, so that its Pool gets a runner sooner. GitHub chooses the runner's job."
    yield Remedy(change, case.patch(priority=priority), priority)


def _request_less(case: Case) -> Iterator[Remedy]:
    if workload := case.job.spec.external:
        yield Remedy(f"Lower the requests or the parallelism of {workload}.")
    elif not case.job.spec.github:
        command = case.command("kubectl edit", f"qexjob/{case.job.name}")
        yield Remedy("Request less in the job's spec.resources.", command)


def _edit_queue(case: Case, change: str, *field: str) -> Remedy:
    """The operator undoes an edit of a field that the chart manages, so such a field is changed through Helm."""
    if value := case.queue and chart_value(case.queue, *field):
        command = f"helm upgrade RELEASE CHART --reuse-values --set {value}=VALUE"
        return Remedy(f"Ask an administrator to {change}, with the Helm chart's value {value}.", command)
    return Remedy(
        f"Ask an administrator to {change}, in the Queue's spec.{'.'.join(field)}.",
        f"kubectl edit qexqueue/{case.job.queue_name}",
    )


def _administrator(change: str, *field: str) -> Advice:
    return lambda case: iter([_edit_queue(case, change, *field)])


def _plainly(change: str, command: str = "") -> Advice:
    return lambda _: iter([Remedy(change, command)])


def _raise_budget(case: Case) -> Iterator[Remedy]:
    status, request = case.queue and case.queue.status, case.job.status.claim or NOTHING
    used, budget = (status and status.used) or NOTHING, (status and status.budget) or NOTHING
    short = (name for name in sorted(budget) if used.get(name, 0) + request.get(name, 0) > budget[name])
    yield _edit_queue(case, "raise the budget", "budget", next(short, CPU))


def _find_a_node(case: Case) -> Iterator[Remedy]:
    """The blocker is the Queue if no node is eligible. Otherwise the eligible nodes are too small or too few."""
    if case.explanation.named(Queue.kind):
        yield Remedy("Add or uncordon a node on which the job may run.", "kubectl get nodes")
        yield _edit_queue(case, "change which nodes the Queue uses", "nodeSelector")
    else:
        yield from _request_less(case)
        if case.queue and case.queue.status.backend is BackendName.KUBERNETES:
            yield Remedy("Add a larger node.")


def _let_the_cluster_grow(case: Case) -> Iterator[Remedy]:
    queue = case.queue
    if queue and not queue.spec.elastic and queue.status.autoscaling and queue.status.autoscaling.autoscalers:
        yield _edit_queue(case, "let this Queue ask the autoscaler for nodes", "elastic")


def _raise_quota(case: Case) -> Iterator[Remedy]:
    quota = case.explanation.named("ResourceQuota")
    verb, what = ("edit", f"resourcequota/{quota}") if quota else ("describe", "resourcequota")
    yield Remedy("Ask an administrator to raise the namespace's ResourceQuota.", case.command(f"kubectl {verb}", what))


def _add_slots(case: Case) -> Iterator[Remedy]:
    if profile := case.explanation.named("Profile"):
        yield Remedy(
            f"Raise spec.slots of Profile {profile}.", case.command("kubectl edit", f"profiles.qex.dev/{profile}")
        )


def _resume(case: Case) -> Iterator[Remedy]:
    lock, queue, pool = map(case.explanation.named, ("Lock", Queue.kind, "Pool"))
    if pool:
        yield Remedy(f"Resume Pool {pool}.", case.command("qex resume pool", pool))
    elif queue and case.queue and chart_value(case.queue, field := "holds" if lock else "pause"):
        yield _edit_queue(case, "lift the hold" if lock else "end the pause", field)
    elif queue and lock:
        yield Remedy(f"Lift the hold on lock {lock}.", f"qex resume lock {shlex.quote(lock)} --queue {queue}")
    elif queue:
        yield Remedy(f"Resume Queue {queue}.", f"qex resume queue {queue}")


def _approve(case: Case) -> Iterator[Remedy]:
    yield Remedy("Approve the job, or ask someone who has permission to.", case.command("qex approve", case.job.name))


def _create_volume(case: Case) -> Iterator[Remedy]:
    command = case.command("kubectl describe", "pvc", "-l", WORKSPACE_LABEL)
    yield Remedy("Fix the storage class or the quota, so that the run's volume can be created.", command)


def _correct(case: Case) -> Iterator[Remedy]:
    yield Remedy("Correct the field that the message names.", case.command("kubectl edit", f"qexjob/{case.job.name}"))


def for_release(case: Case, row: ReleaseRow) -> Remedy | None:
    """What a person can do about one release that the job waits for."""
    visible, job = case.visible, case.job
    if row.answer is Answer.NOT_LANDED:
        change = f"When the work of job {row.dependency} is merged, tell qex its commit."
        return Remedy(change, case.command("qex land", row.dependency, "COMMIT"))
    if not row.target:
        return None
    change = f"When {row.target} is released, acknowledge its version."
    if row.dependency:
        # If the dependency has been deleted, the operator looks for the acknowledgement on the waiting job.
        carrier = row.dependency if (job.namespace, row.dependency) in visible.jobs else job.name
        return Remedy(change, case.command("qex acknowledge", row.target, "VERSION", "--job", carrier))
    if ReleaseTarget in visible.hidden or (job.namespace, row.target) in visible.store.targets.objects:
        return Remedy(change, case.command("qex acknowledge", row.target, "VERSION"))
    change = f"Apply ReleaseTarget {row.target}. If that name is misspelt, submit the job again with the right name."
    return Remedy(change, case.command("kubectl get", "releasetargets"))


def _release(case: Case) -> Iterator[Remedy]:
    rows = case.job.status.unreleased
    yield from filter(None, (for_release(case, row) for row in rows[:8]))
    if case.job.status.phase is Phase.QUEUED and all(row.dependency for row in rows):
        yield Remedy("Start the job now, with a git pin in place of the release.", case.patch(adoption="fast"))


BY_REASON: dict[Reason | None, tuple[Advice, ...]] = {
    Reason.OVERLOADED: (
        _plainly("Wait until other jobs end, or delete finished jobs.", "qex clean --all-namespaces --dry-run"),
        _plainly("Ask an administrator to raise the operator's --max-jobs and its memory."),
    ),
    Reason.INVALID: (_correct,),
    Reason.NO_QUEUE: (
        _plainly("If the Queue's name is misspelt, submit the job again with the right name.", "kubectl get qexqueues"),
        _plainly("Otherwise, ask an administrator to create or correct the Queue."),
    ),
    Reason.NOT_ALLOWED: (_administrator("allow this namespace", "namespaces"),),
    Reason.NO_PROFILE: (_plainly("Apply the Profile."),),
    Reason.NO_POOL: (_plainly("Apply a Pool that has the labels in the job's runsOn."),),
    Reason.SUSPENDED: (_plainly("Resume the batch Job, or create it again."),),
    Reason.GATED: (_plainly("Have the Pod's other scheduling gate removed by whatever set it."),),
    Reason.GROUP_INCOMPLETE: (_plainly("Create the rest of the group's Pods, or correct qex.dev/group-size."),),
    Reason.DEPENDENCY_MISSING: (
        _plainly("Apply the missing job. If its name is misspelt, submit this job again with the right name."),
    ),
    Reason.RELEASE: (_release,),
    Reason.APPROVAL: (_approve,),
    Reason.IN_ORDER: (_plainly("Approve, correct or cancel the earlier job that has the same inOrder."),),
    Reason.MATRIX: (_plainly("Run `qex why` on the matrix, to see why its other jobs have not been created yet."),),
    Reason.MAX_PARALLEL: (
        _plainly("Wait until other jobs of the matrix end. For the next run, you can raise maxParallel."),
    ),
    Reason.WORKSPACE: (_create_volume,),
    Reason.LOCK: (_resume, _go_first),
    Reason.PAUSED: (_resume,),
    Reason.QUOTA: (_request_less, _raise_quota),
    Reason.TEAM_LIMIT: (_request_less, _administrator("raise the team's limit", "fairShare", "teams")),
    Reason.NO_SLOT: (_go_first, _add_slots),
    Reason.NO_NODE_FITS: (_find_a_node,),
    Reason.NODE_LIMIT: (_go_first, _plainly("Ask an administrator to raise the node group's limit in the autoscaler.")),
    Reason.SCALE_UP_FAILED: (
        _plainly("Wait until the cloud has nodes again. qex keeps asking for one."),
        _plainly("Ask an administrator to allow other instance types or zones, or to raise the cloud's quota."),
    ),
    Reason.PARKED: (_request_less, _raise_budget),
    Reason.WAITS_FOR_IDLE: (_request_less, _raise_budget),
    Reason.PREEMPTED: (_go_first, _raise_budget, _plainly("Next time, submit the job without preemptible.")),
    Reason.FAIR_SHARE: (
        _plainly("Wait until this team's recent use has faded, or the other teams have used more."),
        _go_first,
        _administrator("raise the team's weight", "fairShare", "teams"),
    ),
    Reason.CAPACITY: (_go_first, _request_less, _raise_budget),
    Reason.PEER: (_request_less,),
    Reason.MACHINE: (_plainly("Move other workloads off the node, or add a node."), _request_less),
    Reason.PRESSURE: (
        _plainly("Wait until the node's memory pressure falls."),
        _administrator("allow more pressure", "machine", "maxPressure"),
    ),
    Reason.BEHIND_HEAD: (_go_first,),
    Reason.BEHIND_START: (_go_first,),
}
