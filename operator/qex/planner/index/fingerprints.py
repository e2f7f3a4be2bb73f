"""Finds which objects other than jobs have changed, by comparing each one's fingerprint with its last one."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping

from qex.api.base import Key
from qex.planner import topics
from qex.planner.inputs.pod_rules import PodRules
from qex.planner.inputs.snapshot import Snapshot
from qex.planner.inputs.workloads import Machine
from qex.planner.topics import Topic
from qex.planner.tracked import Compared

Fingerprint = Mapping[Topic, object]
"""For each topic, the values whose change counts as a change of that topic."""


class Fingerprints:
    def __init__(self) -> None:
        self._seen = Compared()
        self._last: dict[Hashable, Fingerprint] = {}

    def changed_topics(self, snapshot: Snapshot) -> set[Topic]:
        changed: set[Topic] = set()
        for subject, new in self._retaken(snapshot):
            old = self._last.pop(subject, {})
            if new:
                self._last[subject] = new
            if old != new:
                changed.update(topic for topic in old.keys() | new.keys() if old.get(topic) != new.get(topic))
        return changed

    def _retaken(self, snapshot: Snapshot) -> Iterator[tuple[Hashable, Fingerprint]]:
        """Yields new fingerprints. For kinds with many objects, it yields only those of objects that were replaced."""
        changes = self._seen.changes
        profiles = {*changes("profiles", snapshot.profiles)}
        pools = {*changes("pools", snapshot.pools), *changes("repositories", snapshot.repositories)}
        if changes("unreadable", snapshot.unreadable):
            profiles.update(snapshot.profiles)
            pools.update(snapshot.pools)
        yield "the few", _of_the_few(snapshot)
        yield from ((("profile", key), _of_profile(snapshot, key)) for key in profiles)
        yield from ((("pool", key), _of_pool(snapshot, key)) for key in pools)
        for backend, site in snapshot.sites.items():
            for name in changes((backend, "nodes"), site.machines):
                yield (backend, "node", name), _of_node(site.machines.get(name))
            for name in changes((backend, "rules"), site.rules):
                yield (backend, "rules", name), _of_rules(site.rules.get(name))


def _of_the_few(snapshot: Snapshot) -> Fingerprint:
    """Returns one fingerprint for all Queues, ReleaseTargets and backends."""
    found: dict[Topic, list[object]] = defaultdict(list)
    capacity, unreadable = found[topics.CAPACITY], snapshot.unreadable
    for queue in snapshot.queues.values():
        found[topics.queue(queue.name)].append(version := (queue.uid, queue.spec, unreadable.get(queue.uid)))
        capacity.append((version, queue.status.backend, queue.status.pods_that_fit_no_node))
    found[topics.TEAM_LABELS] += snapshot.team_labels()
    for target in snapshot.targets.values():
        acknowledged = target.metadata.annotations
        found[topics.targets(target.namespace)].append(
            (target.uid, target.spec, unreadable.get(target.uid), acknowledged)
        )
        found[topics.observations(target.namespace)].append(snapshot.observations.get(target.uid))
    for backend, site in snapshot.sites.items():
        growth = site.autoscaling.autoscalers, site.autoscaling.coming
        capacity.append((backend, site.problem, site.sample.problem, growth, _of_rules(site.default_rules)))
    return found


def _of_profile(snapshot: Snapshot, key: Key) -> Fingerprint:
    if (profile := snapshot.profiles.get(key)) is None:
        return {}
    return {
        topics.CAPACITY: (profile.uid, profile.spec, snapshot.unreadable.get(profile.uid)),
        topics.round_of(key): [profile.status.cache and profile.status.cache.round],
    }


def _of_pool(snapshot: Snapshot, key: Key) -> Fingerprint:
    if (pool := snapshot.pools.get(key)) is None:
        return {}
    state = pool.uid, pool.spec, snapshot.unreadable.get(pool.uid), pool.metadata.deletion_timestamp
    found: dict[Topic, object] = {topics.CAPACITY: (state, pool.metadata.labels)}
    if pool.spec.github:
        found[topics.github(pool.namespace)] = state, snapshot.repositories.get(key)
    return found


def _of_node(node: Machine | None) -> Fingerprint:
    if node is None:
        return {}
    return {topics.CAPACITY: (node.allocatable, node.daemons, node.labels, node.taints, node.ready, node.cordoned)}


def _of_rules(rules: PodRules | None) -> Fingerprint:
    if rules is None:
        return {}
    limits = [quota.hard for quota in rules.quotas]
    return {topics.CAPACITY: (rules.additions, rules.size_range, limits, rules.added_tolerations)}
