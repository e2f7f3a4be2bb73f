"""Judges whether each queued job's reason, and each blocker that it names, is true.

It reads a settled cluster's objects as the API server gives them, and imports nothing of qex, so that a fault of the
planner cannot hide in it too.
"""

import json
import re
from collections import Counter
from datetime import datetime
from decimal import Decimal

from kubernetes.utils.quantity import parse_quantity

ENDED = {"Succeeded", "Failed", "OutOfMemory", "TimedOut", "Cancelled", "Expired", "Skipped"}
FAR_BACK = "behind earlier jobs"


def _amounts(quantities):
    return Counter({name: parse_quantity(text) for name, text in (quantities or {}).items()})


def _time(text):
    return datetime.fromisoformat(text).timestamp()


def _key(thing):
    return thing["metadata"].get("namespace", ""), thing["metadata"]["name"]


def _submitted(job):
    return job["metadata"]["creationTimestamp"], job["status"]["order"]


class Oracle:
    def __init__(self, now, *, jobs, queues, profiles, pools, nodes, pods):
        self.now, self.nodes = now, nodes
        self.jobs, self.profiles, self.pools = ({_key(each): each for each in kind} for kind in (jobs, profiles, pools))
        self.queues = {each["metadata"]["name"]: each for each in queues}
        live = (pod for pod in pods if pod["status"]["phase"] in ("Pending", "Running"))
        self.pods = [json.loads(pod["metadata"]["annotations"]["qex.dev/tag"]) | pod["spec"] for pod in live]

    def verdicts(self):
        """For each queued job: True, False, or None for a reason that it cannot judge."""
        for key, job in self.jobs.items():
            status = job["status"]
            if status["phase"] == "Queued":
                deep = FAR_BACK in status["message"] and status["reason"] != "Lock"
                judge = self._far_back if deep else getattr(self, f"_{status['reason']}", None)
                yield key, bool(judge(job)) if judge else None

    # What the objects say

    def _queue(self, job):
        return self.queues.get(job["status"].get("queue") or job["spec"].get("queue", "default"))

    def _named(self, job, pattern):
        """The jobs that its message names after these words."""
        names = (
            re.search(pattern + r" ([-\w./]+(?:, (?!which)[-\w./]+)*)", job["status"]["message"])[1]
            .rstrip(".")
            .split(", ")
        )
        return [self.jobs.get((name.rpartition("/")[0] or _key(job)[0], name.rpartition("/")[2])) for name in names]

    def _is_live(self, job):
        return job is not None and job["status"]["phase"] not in ENDED

    def _rivals(self, job):
        queued = (each for each in self.jobs.values() if each["status"]["phase"] == "Queued" and each is not job)
        return [each for each in queued if self._queue(each) is self._queue(job)]

    def _priority(self, job):
        return job["status"].get("priority", job["spec"].get("priority", 0))

    def _may_be_ahead(self, other, job):
        if self._priority(other) != self._priority(job):
            return self._priority(other) > self._priority(job)
        return "fairShare" in self._queue(job)["spec"] or _submitted(other) < _submitted(job)

    def _claims(self, **tag):
        return sum((_amounts(pod["claim"]) for pod in self.pods if tag.items() <= pod.items()), Counter())

    def _budget(self, job):
        return _amounts(self._queue(job)["status"]["budget"])

    def _exceeds(self, job, limit, used=None):
        claim = _amounts(job["status"]["claim"])
        return any(amount + (used or Counter())[name] > limit[name] for name, amount in claim.items() if name in limit)

    def _fits_a_node(self, job, *, without=()):
        for node in self.nodes:
            there = (pod for pod in self.pods if pod["nodeName"] == _key(node)[1] and pod["queue"] not in without)
            used = sum((_amounts(pod["claim"]) for pod in there), Counter())
            if not self._exceeds(job, _amounts(node["status"]["allocatable"]), used):
                return True
        return False

    def _holds(self, terms):
        return terms is not None and ("until" not in terms or self.now < _time(terms["until"]))

    def _profile(self, job):
        namespace, spec = _key(job)[0], job["spec"]
        pools = (pool["spec"] for key, pool in self.pools.items() if key[0] == namespace)
        serving = next((pool for pool in pools if set(spec.get("runsOn", ())) <= set(pool["labels"])), {})
        return namespace, serving.get("profile") if "runsOn" in spec else spec.get("profile")

    # One judge a reason

    def _far_back(self, job):
        return any(self._may_be_ahead(other, job) for other in self._rivals(job))

    def _NoQueue(self, job):
        return self._queue(job) is None

    def _NoProfile(self, job):
        return self._profile(job) not in self.profiles

    def _NoPool(self, job):
        return self._profile(job)[1] is None

    def _DependencyMissing(self, job):
        return self._named(job, "^Job") == [None]

    def _Dependency(self, job):
        (other,) = self._named(job, "Waits for job")
        return self._is_live(other) and _key(other)[1] in (*job["spec"].get("needs", ()), *job["spec"].get("after", ()))

    def _Duplicate(self, job):
        (other,) = self._named(job, "^Job")
        return self._is_live(other) and other["spec"].get("dedupeKey") == job["spec"]["dedupeKey"]

    def _Approval(self, job):
        return "approvedBy" not in job["spec"]["approval"]

    def _InOrder(self, job):
        (other,) = self._named(job, "^Job")
        return self._is_live(other) and other["spec"].get("inOrder") == job["spec"]["inOrder"]

    def _Lock(self, job):
        message, spec = job["status"]["message"], self._queue(job)["spec"]
        lock = re.search(r"[Ll]ock (\S+)", message)[1]
        if lock not in job["spec"]["locks"]:
            return False
        if "A person holds" in message:
            return any(hold["lock"] == lock and self._holds(hold) for hold in spec.get("holds", ()))
        if FAR_BACK in message:
            return any(lock in other["spec"].get("locks", ()) for other in self._rivals(job))
        if "is kept for" in message:
            (other,) = self._named(job, "earlier job")
            return other["status"]["phase"] == "Queued" and lock in other["spec"]["locks"]
        count = next((each.get("count", 1) for each in spec.get("locks", ()) if each["name"] == lock), 1)
        holders = self._named(job, "held by(?: job)?")
        running = {(pod["namespace"], pod["job"]) for pod in self.pods if lock in pod.get("locks", ())}
        hold = [
            _key(each) in running or (each["status"].get("keepsLocks") and lock in each["spec"]["locks"])
            for each in holders
        ]
        return len(hold) >= min(count, 3) and all(hold)

    def _Paused(self, job):
        kind, name = job["status"]["message"].split()[:2]
        return self._holds(
            (self.queues[name] if kind == "Queue" else self.pools[_key(job)[0], name])["spec"].get("pause")
        )

    def _Backoff(self, job):
        return self._holds(job["status"].get("delay"))

    def _NoSlot(self, job):
        namespace, name = profile = self._profile(job)
        taken = [pod for pod in self.pods if (pod["namespace"], pod.get("profile")) == (namespace, name)]
        return len(taken) >= self.profiles[profile]["spec"]["slots"]

    def _NoNodeFits(self, job):
        return not self._fits_a_node(job, without=self.queues)

    def _WaitsForIdle(self, job):
        return self._exceeds(job, self._budget(job))

    _Parked = _WaitsForIdle

    def _Capacity(self, job):
        name, budget = _key(self._queue(job))[1], self._budget(job)
        used = self._claims(queue=name)
        is_over = any(used[resource] > amount for resource, amount in budget.items())
        short = is_over or self._exceeds(job, budget, used) or not self._fits_a_node(job)
        return short and self._fits_a_node(job, without=[name])

    def _Peer(self, job):
        own = _key(self._queue(job))[1]
        return not self._fits_a_node(job, without=[own]) and self._fits_a_node(job, without=self.queues)

    def _BehindHead(self, job):
        (head,), spec = self._named(job, "earlier job"), self._queue(job)["spec"]
        if head not in self._rivals(job) or not self._may_be_ahead(head, job):
            return False
        status = head["status"]
        if "been blocked" in job["status"]["message"]:
            return self.now >= _time(status["blockedSince"]) + 120
        return status.get("passedBy", 0) >= spec.get("maxBypass", 2)

    def _FairShare(self, job):
        others = (each for each in self._rivals(job) if each["status"].get("team") != job["status"]["team"])
        return any(
            _submitted(each) > _submitted(job) and self._priority(each) == self._priority(job) for each in others
        )

    def _TeamLimit(self, job):
        team, queue = job["status"]["team"], self._queue(job)
        stated = next(each["limit"] for each in queue["spec"]["fairShare"]["teams"] if each["name"] == team)
        limit = {name: Decimal(amount) for name, amount in stated.items()}
        used = self._claims(queue=_key(queue)[1], namespace=team)
        earlier = (
            each for each in self._rivals(job) if each["status"].get("team") == team and self._may_be_ahead(each, job)
        )
        return any(self._exceeds(each, limit, used) for each in (job, *earlier))

    def _Preempted(self, job):
        return (
            job["spec"].get("preemptible")
            and job["status"]["retries"]["preemption"]
            and job["status"]["admission"]["preemptedBy"]
        )
