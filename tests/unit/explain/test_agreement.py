"""On generated days, the operator, the commands, the metrics and the page say the same of every job."""

import os
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from qex.api.order import in_listing_order
from qex.api.reasons import FINAL, FOR_CAPACITY, Phase
from qex.cli.output import cells, wording
from qex.client import cleaning
from qex.controller.metrics.gauges import _of_jobs
from qex.controller.metrics.job_tallies import JobTallies
from qex.explain.report import report
from qex.planner import decisions as do
from qex.planner.index.tracker import Changes
from qex.planner.plan import Planner
from qex.ui.views import teams as teams_view
from support import reader
from support.metering import MeteredWorld
from support.planning.day import Day
from support.reader import fill, stored

SEEDS = range(int(os.environ.get("QEX_SEEDS", 3)))
EVENTS = 100
CHECK_EVERY = 5
TTL = 30
QUEUES = ("default", "other")


class Page(reader.Page):
    """It may also read the nodes."""

    def __init__(self, day):
        super().__init__(day)
        self.visible.nodes = lambda: replace(site := day.backend.site(), workloads=dict(site.workloads))

    def reports(self):
        unfinished = [job for job in self.visible.jobs.values() if job.status.phase not in FINAL]
        outlooks = self.outlooks(None, sorted(job.key for job in unfinished))
        return {job.key: report(self.visible, outlooks, job, self.world.now) for job in unfinished}


class WatchedDay(Day, MeteredWorld):
    """It also feeds a page that stays open all day, and whose watch breaks now and then."""

    def __init__(self, seed):
        self.page, self.is_watching, self.deleted, self.kept = Page(self), True, [], []
        self.tallies = JobTallies(self.page.store)
        super().__init__(seed)
        self.edit_queue(defaults={"ttlAfterFinished": TTL})

    def put(self, resource):
        old = self.stores[type(resource)].get(resource.key)
        if old and old.spec != resource.spec:  # the cache reads a spec again only if its generation has changed
            resource = resource.but(metadata=resource.metadata.but(generation=old.metadata.generation + 1))
        super().put(resource)
        if self.is_watching:
            self.page.store.cache_of(resource).stored.observe(stored(self.stores[type(resource)][resource.key]))

    def catch_up(self):
        """As a new listing would."""
        for cache in fill(self.page.store, self).caches:
            for key in cache.stored.objects.keys() - self.stores[cache.kind].keys():
                cache.stored.drop(key, cache.stored.version(key))

    def carry_out(self, decided):
        if going := [each.job.key for each in decided.actions if isinstance(each, do.Delete)]:
            finished = [key for key in going if self.snapshot.jobs[key].status.phase in FINAL]
            page = fresh_page(self)
            _, staying = cleaning.choose(page.store, list(page.visible.jobs.values()), self.now, finished, ())
            assert staying == {}, "the operator deletes what `qex clean` would keep"
            self.deleted += finished
        return super().carry_out(decided)


def fresh_page(day):
    page = Page(day)
    fill(page.store, day)
    return page


def check_counts(day, page, gauges):
    for name in QUEUES:
        status = day.status(name=name)
        counts = Counter({Phase.QUEUED: status.queued, Phase.STARTING: status.starting, Phase.RUNNING: status.running})
        counts.update({Phase.AWAITING_RELEASE: status.awaiting_release, **(status.finished or {})})
        listed = [job for job in page.visible.jobs.values() if job.queue_name == name]
        assert cells.tally(listed) == wording.by_phase(counts)
        exported = Counter()
        for (queue, phase, _), count in gauges["qex_jobs"].items():
            exported[phase] += count if queue == name else 0
        assert +exported == +counts
        without_a_node = sum(job.status.awaits_a_node for job in listed)
        assert page.screen("queue", queue=name)["counts"] == {
            "running": status.starting + status.running - without_a_node,
            "waiting": status.queued + without_a_node,
            "awaitingRelease": status.awaiting_release,
            "ended": sum((status.finished or {}).values()),
        }


def check_order(day, page, reports):
    for name in QUEUES:
        listed = [job.key for job in in_listing_order(page.visible.jobs.values()) if job.queue_name == name]
        rows = page.screen("queue", queue=name)["rows"]
        assert [(row["namespace"], row["name"]) for row in rows] == listed[: len(rows)]
        in_line = [key for key in listed if key in reports and reports[key].asked.reason in FOR_CAPACITY]
        for team in {day.snapshot.jobs[key].status.team for key in in_line}:
            own = [key for key in in_line if day.snapshot.jobs[key].status.team == team]
            numbers = [reports[key].position.number for key in own]
            assert numbers == sorted(set(numbers)), "`qex why` and `qex list` differ in order"
            walked = [key for key in day.planner.index.front if key in own]
            if not day.snapshot.queues["", name].spec.backfill:  # a job that may be backfilled is visited twice
                assert walked == [key for key in own if key in walked], "the operator and `qex list` differ in order"


def check_waits(day, reports, gauges):
    longest, restarted = {}, Planner()
    restarted.begin(day.look(), day.now, Changes()).run()
    for key, found in reports.items():
        job, asked = day.snapshot.jobs[key], found.asked
        for other in filter(None, map(day.snapshot.jobs.get, asked.named_jobs)):
            assert other.status.phase not in FINAL, f"{key} is said to wait for {other.key}, which has ended"
        if job.status.blocked_by:
            assert (asked.reason, asked.blocked_by) == (job.status.reason, job.status.blocked_by)
        elif asked.blocked_by:
            exact = restarted.index.exact_wait(key).lasting
            assert (asked.reason, asked.blocked_by) == (exact.reason, exact.blocked_by(job.namespace)), key
        if found.waited is not None and len(found.chain) == 1 and job.queue_name in QUEUES and not job.status.matrix:
            labels = job.queue_name, job.status.reason
            longest[labels] = max(longest.get(labels, 0), found.waited)
    for labels, waited in longest.items():
        if labels[1] in FOR_CAPACITY:
            assert waited == pytest.approx(gauges["qex_oldest_wait_seconds"][labels])


def check_retention(day, page):
    """The operator has kept these jobs past their time to live, so `qex clean` must keep them too."""
    jobs = list(page.visible.jobs.values())
    finished = [job for job in jobs if job.status.phase in FINAL and job.queue_name == "default"]
    recent = {job.spec.pipeline or job.key for job in finished if day.now <= job.ended_at + TTL}
    overdue = [job.key for job in finished if (job.spec.pipeline or job.key) not in recent and not job.spec.github]
    going, staying = cleaning.choose(page.store, jobs, day.now, overdue, ())
    assert [job.key for job in going] == []
    day.kept += staying


def exported_by(day):
    gauges = {"qex_jobs": {}, "qex_oldest_wait_seconds": {}}
    for name, labels, value in _of_jobs(day.page.store, day.tallies, day.now):
        gauges[name][labels] = value
    return gauges


@pytest.mark.parametrize("seed", SEEDS)
def test_all_readers_agree_with_the_operator_and_an_old_page_with_a_new_one(seed):
    day, random, checked = WatchedDay(seed), Random(seed), 0
    for number, _ in enumerate(day.events(EVENTS), 1):
        day.is_watching = random.random() < 0.7
        if number == EVENTS - 4 * CHECK_EVERY - 1:
            day.a_flood()
        if number % CHECK_EVERY:
            continue
        day.catch_up()
        page = fresh_page(day)
        reports, gauges = page.reports(), exported_by(day)
        check_counts(day, page, gauges)
        check_order(day, page, reports)
        check_waits(day, reports, gauges)
        check_retention(day, page)
        old_reports = day.page.reports()
        assert old_reports.keys() == reports.keys()
        for key, found in reports.items():
            assert old_reports[key].data() == found.data()
        checked += len(reports)
    assert checked > EVENTS and day.deleted


@pytest.mark.parametrize("seed", SEEDS)
def test_the_page_and_the_usage_records_agree_on_each_teams_longest_wait(seed):
    day = WatchedDay(seed)
    day.edit_queue(defaults={"ttlAfterFinished": "never"})
    day.a_job_is_changed = lambda: None  # the page cannot count a job that was deleted
    for _ in day.events(EVENTS):
        pass
    MeteredWorld.save(day)
    (booked,) = (page["rows"] for page in day.pages.values() if page["of"] == "default")
    visible, longest = fresh_page(day).visible, {}
    for job in visible.jobs.values():
        for _, wait in teams_view.waits(visible, [job] if job.queue_name == "default" else []):
            longest[visible.team_of(job)] = max(longest.get(visible.team_of(job), 0), wait)
    assert longest == pytest.approx({row["name"]: row["longestWaitSeconds"] for row in booked if row["jobs"]}, abs=0.01)
