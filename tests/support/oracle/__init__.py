"""Judges whether each queued job's reason, and each blocker that it names, is true.

It reads a settled cluster's objects as the API server lists them, and holds them against what the docs promise. It
imports nothing of qex, so that a fault of the planner cannot hide in it too. It reads no message: what a job waits
for is its `reason` and its `blockedBy`.
"""

import time
from typing import NamedTuple

from support.oracle import autoscaling, gates, limits, room
from support.oracle.objects import KINDS
from support.oracle.standing import Standing

JUDGES = gates.JUDGES | limits.JUDGES | room.JUDGES | autoscaling.JUDGES
"""By reason. Each takes the `Standing` and a job. A reason with no judge is left unjudged."""
_OF_AN_ATTEMPT = ("Unschedulable", "ImagePull", "StartError", "Admitted", "Started", "Stopping", "MachineLost")
"""A queued job has one of these only while it waits out a delay."""


class Verdict(NamedTuple):
    job: tuple[str, str]
    reason: str | None
    """None for a job that has no status: to wait in silence is false too."""
    message: str
    """For whoever reads a failed test."""
    true: bool | None
    """None if no object tells, as of a node's free memory, or if the reason has no judge."""


def judge_cluster(cluster, *, max_jobs=None):
    """A verdict for each job that is queued, or waits for a new node.

    `max_jobs` is the operator's, without which `Overloaded` cannot be judged.
    """
    return judge(list_objects(cluster), time.time(), max_jobs=max_jobs)


def list_objects(cluster):
    return {kind: cluster.list(kind) for kind in KINDS} | autoscaling.list_objects(cluster)


def judge(listed, now, *, max_jobs=None):
    """`listed` has the objects by kind."""
    standing = Standing(listed, now, max_jobs)
    waiting = (job for job in standing.jobs.values() if job.phase in (None, "Queued") or job.reason == "NodeComing")
    return [_verdict(standing, job) for job in waiting]


def _verdict(standing, job):
    def verdict(true, remark=None):
        words = f"{job.status.get('message', '')} {job.blocked_by}"
        return Verdict(job.key, job.reason, f"{words} [{remark}]" if remark else words, true)

    if job.reason is None:
        return verdict(False, "It has no reason")
    try:
        if not job.is_active and (ending := gates.overdue_ending(standing, job)):
            return verdict(False, f"It should have ended: {ending}")
        if stranger := _strange_blocker(standing, job):
            return verdict(False, f"It has nothing to do with {stranger}")
        true = _is_true(standing, job)
    except Exception as error:
        return verdict(False, f"The judge failed: {error!r}")
    return verdict(None if true is None else bool(true))


def _strange_blocker(standing, job):
    """A Queue, Pool, Profile, team or namespace in its `blockedBy` that is not its own."""
    queue, pool = standing.queues.get(standing.queue_name(job)), standing.pool_of(job)
    own = {
        "QexQueue": ("", standing.queue_name(job)),
        "Profile": standing.profile_key(job),
        "Team": ("", queue and standing.team(queue, job)),
        "Namespace": ("", job.namespace),
    }
    if pool:
        own["Pool"] = pool.key
    if job.reason == "Peer":
        del own["QexQueue"]
    return next((f"{kind} {key[1]}" for kind in own for key in job.blockers(kind) if key != own[kind]), None)


def _is_true(standing, job):
    if standing.lasts(delay := job.status.get("delay")) and delay["reason"] == job.reason:
        return True
    if job.reason not in JUDGES:
        return False if job.reason in _OF_AN_ATTEMPT else None
    if job.reason in gates.JUDGES:
        return gates.JUDGES[job.reason](standing, job)
    is_far_back = not job.blocked_by and job.reason not in ("NoNodeFits", "Preempted", *autoscaling.JUDGES)
    true = room.far_back(standing, job) if is_far_back else JUDGES[job.reason](standing, job)
    return true or (None if standing.has_promised_capacity else true)
