import asyncio
import math
import os
import time
from types import SimpleNamespace

import pytest

from qex.api.pool import Pool
from qex.controller.github.runners import GitHubRunners
from qex.github import GitHubError
from qex.github.actions import Actions
from qex.github.service import GitHub
from qex.kube.client import ApiError
from qex.planner.inputs.workloads import Role, Tag
from qex.planner.launch import Launch
from qex.state.store import Store
from support.github import RUNNER_COMMAND, Quota

RUNNERS = "list-self-hosted-runners"
RARELY = "1h"


class Loop:
    """What the operator's loop gives the service."""

    def __init__(self):
        self.changes = 0
        self.leading = True

    def changed(self):
        self.changes += 1

    def fence(self):
        if not self.leading:
            raise ApiError(0, "this replica is not sure that it holds the Lease", "NotLeader")


@pytest.fixture
def loop():
    return Loop()


@pytest.fixture
async def start(web, secrets, loop, github):
    started = []

    def start():
        started.append(
            GitHub(web, secrets, runner_prefix="qex-a-", changed=loop.changed, failed=print, fence=loop.fence)
        )
        return started[-1]

    yield start
    for service in started:
        await service.close()


@pytest.fixture
def service(start):
    return start()


@pytest.fixture
def make_pool(github, app, space, store):
    store("github", token=github.token + "\n")

    def make_pool(name="small", of=app, **source):
        spec = {"profile": "small", "labels": ["Small"], "github": github.source(of, pollInterval="50ms") | source}
        return Pool.model_validate({"metadata": {"name": name, "namespace": space.name}, "spec": spec})

    return make_pool


@pytest.fixture
def pool(make_pool):
    return make_pool()


@pytest.fixture
def polled(service, until):
    """The view from a poll that began after the call."""

    async def polled(pool):
        asked = time.time()
        service.poll_soon(pool)
        await until(lambda: (service.view(pool).polled_at or 0) >= asked)
        return service.view(pool)

    return polled


async def test_a_poll_shows_runners_and_the_jobs_that_want_or_have_one(service, pool, app, polled):
    done = app.queue_job()
    app.finish(done)
    running = app.queue_job(["self-hosted", "small"], beside=done)
    runner = app.add_runner("theirs", ["self-hosted", "small"])
    app.give_job("theirs")
    queued = app.queue_job(["GPU"], name="test\n\x1b[31m", workflow="Nightly", beside=running)
    app.queue_job(beside=running).status = "waiting"
    alone = app.queue_job()
    service.track([pool], [], [])

    view = await polled(pool)
    assert view.problem is None
    assert view.jobs.keys() == {running.id, queued.id, alone.id}
    assert (view.runners["theirs"].id, view.runners["theirs"].online, view.runners["theirs"].busy) == (runner.id, 1, 1)
    assert (view.jobs[running.id].status, view.jobs[running.id].runner) == ("in_progress", "theirs")
    assert view.jobs[running.id].started_at == int(running.started_at)
    seen = view.jobs[queued.id]
    assert (seen.status, seen.labels, seen.started_at, seen.created_at) == (
        "queued",
        ("GPU",),
        None,
        int(queued.created_at),
    )
    assert (seen.ref.workflow, seen.ref.name, seen.ref.run_id) == ("Nightly", "test \\x1b[31m", running.run_id)


@pytest.mark.parametrize("status", ["waiting", "pending", "requested"])
async def test_a_queued_job_is_seen_whatever_else_its_run_waits_for(service, pool, app, polled, status):
    queued = app.queue_job()
    app.queue_job(beside=queued).status = status
    service.track([pool], [], [])
    assert (await polled(pool)).jobs.keys() == {queued.id}


async def test_a_followed_job_is_seen_to_end_when_its_run_is_no_longer_listed(service, pool, app, github, polled):
    failed, deleted, unfollowed = (app.queue_job() for _ in range(3))
    service.track([pool], [], [])
    jobs = (await polled(pool)).jobs
    elsewhere = jobs[unfollowed.id].ref.but(repository="acme/other")
    service.track([pool], [jobs[failed.id].ref.but(repository="ACME/App"), jobs[deleted.id].ref, elsewhere], [])
    app.finish(failed, "failure")
    app.delete_run(deleted)
    app.cancel(unfollowed)

    ended = {number: (job.status, job.conclusion) for number, job in (await polled(pool)).jobs.items()}
    assert ended == {failed.id: ("completed", "failure"), deleted.id: ("completed", "cancelled")}
    asked = github.count("get-job")
    assert (await polled(pool)).jobs.keys() == ended.keys()
    assert github.count("get-job") == asked


async def test_every_page_is_read_and_a_quiet_repository_costs_nothing(service, pool, app, github, polled):
    github.page_size = 2
    first = app.queue_job()
    for number in range(4):
        app.add_runner(f"theirs-{number}")
        app.queue_job()
        app.queue_job(beside=first)
    service.track([pool], [], [])
    view = await polled(pool)
    assert (len(view.runners), len(view.jobs)) == (4, 9)

    charged = github.count(status=200)
    later = await polled(pool)
    assert (later.runners, later.jobs, github.count(status=200)) == (view.runners, view.jobs, charged)


async def test_a_runner_is_not_missed_when_the_pages_shift(service, app, github, until, make_pool):
    github.page_size = 2
    for name in "abcd":
        app.add_runner(name)
    github.before(RUNNERS, lambda: None)
    github.before(RUNNERS, lambda: app.runners.pop("a"))
    pool = make_pool(pollInterval=RARELY)
    service.track([pool], [], [])
    assert (await until(lambda: service.view(pool).runners)).keys() >= set("bcd")


async def test_only_news_wakes_the_loop(service, pool, app, github, loop, until):
    service.track([pool], [], [])
    await until(lambda: service.view(pool).polled_at and loop.changes)
    changes, polls = loop.changes, github.count(RUNNERS)
    await until(lambda: github.count(RUNNERS) >= polls + 3)
    assert loop.changes == changes
    app.queue_job()
    await until(lambda: loop.changes > changes)


async def test_pools_share_one_poll_whose_calls_do_not_grow_with_runners(service, make_pool, app, github, store, until):
    store("copy", token=github.token)
    pools = [
        make_pool(pollInterval=RARELY),
        make_pool("b", repository="ACME/App", secretRef={"name": "copy"}, pollInterval=RARELY),
    ]
    for number in range(50):
        app.add_runner(f"qex-a-{number}", online=True)
    service.track(pools, [], list(app.runners))
    await until(lambda: all(len(service.view(pool).runners) == 50 for pool in pools))
    assert github.count() == 6

    service.track([pools[0], make_pool("b", secretRef={"name": "copy"})], [], list(app.runners))
    job = app.queue_job()
    await until(lambda: job.id in service.view(pools[0]).jobs)


async def test_requests_for_a_poll_coalesce_into_one_that_begins_later(service, make_pool, app, github, loop, until):
    pool = make_pool(pollInterval=RARELY)
    with github.holding(RUNNERS):
        service.track([pool], [], [])
        await until(lambda: github.count(RUNNERS))
        asked = time.time()
        for _ in range(20):
            service.poll_soon(pool)
    await until(lambda: (service.view(pool).polled_at or 0) >= asked and loop.changes == 2)
    assert github.count(RUNNERS) == 2

    job = app.queue_job()
    service.poll_repository_soon("Acme/App")
    await until(lambda: job.id in service.view(pool).jobs)


async def test_a_pool_that_is_no_longer_tracked_is_not_polled(service, pool, make_pool, github, polled):
    service.track([pool], [], [])
    await polled(pool)
    other = make_pool("other", github.repository("acme/other"))
    service.track([other], [], [])
    await polled(other)
    calls = len(github.calls)
    await polled(other)
    await polled(other)
    assert {call.repository for call in github.calls[calls:]} == {"acme/other"}
    assert service.view(pool).polled_at is None


async def test_each_misconfigured_pool_has_its_own_problem(
    service, pool, make_pool, github, store, until, polled, server
):
    server.hang("/repos/acme/app/actions/runners")
    wrong = {
        "does not exist": {"secretRef": {"name": "absent"}},
        "401 (Bad credentials)": {"secretRef": store("wrong", token="hunter2")},
        "lacks installationId, privateKey": {"secretRef": store("partial", appId="17")},
        "not one word": {"secretRef": store("lines", token="hunter2\nhunter2")},
        "not an RSA key": {"secretRef": store("key", **github.app_secret | {"privateKey": "hunter2"})},
        "check appId": {"secretRef": store("app", **github.app_secret | {"appId": "18"})},
        "404 (Not Found)": {"repository": "acme/unknown"},
        "--allow-host localhost": {"apiUrl": f"http://localhost:{github.port}/api/v3"},
        "https://HOST/api/v3": {"apiUrl": github.url},
    }
    pools = {cause: make_pool(f"p{number}", **source) for number, (cause, source) in enumerate(wrong.items())}
    service.track([*pools.values(), make_pool("hangs", apiUrl=server.url), pool], [], [])
    for cause, each in pools.items():
        problem = await until(lambda each=each: service.view(each).problem)
        assert cause in problem
        assert "hunter2" not in problem
        with pytest.raises(GitHubError):
            await service.register(each, "qex-a-1")
    assert (await polled(pool)).problem is None


async def test_a_changed_secret_is_picked_up_and_the_view_survives(service, pool, app, github, store, until):
    job = app.queue_job()
    service.track([pool], [], [])
    await until(lambda: service.view(pool).jobs)
    store("github", token="rotated")
    await until(lambda: service.view(pool).problem)
    assert job.id in service.view(pool).jobs
    store("github", token=github.token)
    await until(lambda: not service.view(pool).problem)


@pytest.mark.parametrize(("status", "operation"), [(500, RUNNERS), (502, "list-workflow-runs"), (403, "list-jobs")])
async def test_an_unanswered_poll_changes_only_the_problem(
    service, pool, app, github, until, polled, status, operation
):
    job = app.queue_job()
    service.track([pool], [], [])
    await polled(pool)
    github.fail(status, operation, message=f"about {github.token}")
    await until(lambda: service.view(pool).problem)
    before = service.view(pool)
    app.add_runner("qex-a-orphan")
    await until(lambda: github.count(status=status) >= 3)
    assert service.view(pool) == before
    assert job.id in before.jobs
    assert f"{status} (about ***)" in before.problem
    assert "qex-a-orphan" in app.runners
    github.heal()
    assert (await polled(pool)).problem is None


@pytest.mark.parametrize("status", [403, 429])
async def test_a_rate_limit_stops_every_call_of_that_identity(service, pool, make_pool, github, until, status):
    github.rate_limit(3000, status)
    service.track([pool], [], [])
    assert await until(lambda: service.view(pool).rate_limited_until) == pytest.approx(time.time() + 3000, abs=120)
    other = make_pool("other", github.repository("acme/other"))
    service.track([pool, other], [], [])
    service.poll_soon(pool)
    assert "rate limit" in await until(lambda: service.view(other).problem)
    with pytest.raises(GitHubError, match="rate limit"):
        await service.register(pool, "qex-a-1")
    assert github.count() == 1


async def test_polling_leaves_calls_for_registration_and_says_so(service, pool, app, github, until):
    for _ in range(40):
        app.queue_job()
    github.quota = Quota(remaining=520)
    service.track([pool], [], ["qex-a-1"])
    assert "for registering runners" in await until(lambda: service.view(pool).problem)
    assert github.quota.remaining > 490
    assert await service.register(pool, "qex-a-1")
    assert await service.deregister(pool, "qex-a-1")


async def test_a_burst_of_webhooks_waits_for_the_hours_allowance(service, pool, app, github, until):
    job = app.queue_job()
    github.quota = Quota(remaining=2500)
    service.track([pool], [], [])
    assert "delays the next poll" in await until(lambda: service.view(pool).problem)
    assert job.id in service.view(pool).jobs
    assert service.view(pool).rate_limited_until == pytest.approx(time.time() + 1800, abs=120)
    for number in range(20):
        service.poll_repository_soon(app.name)
        await service.register(pool, f"qex-a-{number}")
    assert github.count(RUNNERS) == 1


async def test_hosted_runs_are_spared_while_calls_are_scarce(service, pool, app, github, polled):
    hosted = app.queue_job(["ubuntu-latest"])
    github.quota = Quota(remaining=4400)
    service.track([pool], [], [])
    await polled(pool)
    later, elsewhere = app.queue_job(beside=hosted), app.queue_job()
    assert (await polled(pool)).jobs.keys() == {elsewhere.id}
    service.poll_repository_soon(app.name)
    assert later.id in (await polled(pool)).jobs

    github.quota = Quota(remaining=5000)
    hosted = app.queue_job(["ubuntu-latest"])
    await polled(pool)
    assert app.queue_job(beside=hosted).id in (await polled(pool)).jobs


async def test_a_fault_in_one_pools_poll_costs_that_pool_only(service, pool, make_pool, github, until, monkeypatch):
    other, listing = make_pool("other", github.repository("acme/other")), Actions.unfinished_runs
    with monkeypatch.context() as patch:
        patch.setattr(
            Actions,
            "unfinished_runs",
            lambda self, cache: 1 / 0 if "other" in self.repository else listing(self, cache),
        )
        service.track([pool, other], [], [])
        assert "operator's log" in await until(lambda: service.view(other).problem)
        await until(lambda: service.view(pool).polled_at)
    await until(lambda: service.view(other).polled_at)


async def test_polling_resumes_when_the_rate_limit_ends(service, pool, github, polled):
    github.rate_limit(1, 429)
    service.track([pool], [], [])
    view = await polled(pool)
    assert (view.problem, view.rate_limited_until) == (None, None)
    assert github.calls[1].at - github.calls[0].at > 0.99


async def test_an_app_reuses_its_token_until_that_is_revoked_or_old(service, make_pool, github, store, polled):
    pool = make_pool(secretRef=store("app", **github.app_secret), apiUrl=github.api_url + "/")
    service.track([pool], [], ["qex-a-1"])
    await polled(pool)
    await service.register(pool, "qex-a-1")
    assert github.count("access-token") == 1

    github.token_lifetime = 10
    github.tokens.clear()
    await polled(pool)
    assert github.count("access-token") > 2
    assert github.count(status=401) == 1


async def test_a_runner_can_be_deregistered_before_github_lists_it(service, pool, app):
    app.lag(math.inf)
    service.track([pool], [], ["qex-a-1"])
    assert await service.register(pool, "qex-a-1")
    assert app.runners["qex-a-1"].labels == ["self-hosted", "small"]
    service.track([pool], [], ["qex-a-1"])
    assert await service.deregister(pool, "qex-a-1")
    assert not app.runners
    assert await service.deregister(pool, "qex-a-1")


async def test_a_runner_can_be_deregistered_after_a_restart(start, pool, app):
    await start().register(pool, "qex-a-1")
    assert await start().deregister(pool, "qex-a-1")
    assert not app.runners


async def test_a_runner_that_takes_a_job_as_it_is_deregistered_stays(service, pool, app, github):
    await service.register(pool, "qex-a-1")
    job = app.queue_job()
    github.before("delete", lambda: app.give_job("qex-a-1"))
    assert not await service.deregister(pool, "qex-a-1")
    assert app.runners["qex-a-1"].job is job
    with pytest.raises(GitHubError, match="busy"):
        await service.register(pool, "qex-a-1")


@pytest.mark.parametrize("status", [404, 503])
async def test_a_runner_is_not_taken_for_gone_when_github_will_not_say(service, pool, github, status):
    await service.register(pool, "qex-a-1")
    github.fail(status)
    with pytest.raises(GitHubError, match=str(status)):
        await service.deregister(pool, "qex-a-1")


async def test_a_registration_whose_answer_was_lost_is_replaced(service, pool, app, github):
    github.fail(502, "jitconfig", times=1, after=True)
    with pytest.raises(GitHubError, match="502"):
        await service.register(pool, "qex-a-1")
    lost = app.runners["qex-a-1"]
    await service.register(pool, "qex-a-1")
    assert github.count(status=409) == 1
    assert app.runners["qex-a-1"].id != lost.id


async def test_runners_can_be_deregistered_but_not_registered_once_the_secret_is_gone(service, pool, app, space, until):
    service.track([pool], [], ["qex-a-1"])
    await service.register(pool, "qex-a-1")
    space.delete("Secret", "github")
    await until(lambda: service.view(pool).problem)
    with pytest.raises(GitHubError, match="does not exist"):
        await service.register(pool, "qex-a-2")
    assert await service.deregister(pool, "qex-a-1")
    assert not app.runners


async def test_only_idle_orphans_of_this_installation_are_deleted(service, pool, app, polled):
    for name in ("qex-a-orphan", "qex-a-known", "qex-a-busy", "qex-b-other", "laptop"):
        app.add_runner(name)
    app.queue_job()
    app.give_job("qex-a-busy")
    service.track([pool], [], ["qex-a-known"])
    await polled(pool)
    await polled(pool)
    with pytest.raises(GitHubError, match="not registered by this installation"):
        await service.deregister(pool, "laptop")
    assert app.runners.keys() == {"qex-a-known", "qex-a-busy", "qex-b-other", "laptop"}


async def test_a_registration_in_flight_is_no_orphan(service, pool, app, github, until, polled):
    service.track([pool], [], [])
    with github.holding("jitconfig"):
        registering = asyncio.create_task(service.register(pool, "qex-a-1"))
        await until(lambda: app.runners)
        service.track([pool], [], [])
        await polled(pool)
        await polled(pool)
    await registering
    await polled(pool)
    await polled(pool)
    assert "qex-a-1" in app.runners

    service.track([pool], [], [])
    await until(lambda: not app.runners)


async def test_a_deposed_operator_changes_nothing(service, pool, app, loop, polled):
    loop.leading = False
    app.add_runner("qex-a-orphan")
    service.track([pool], [], [])
    with pytest.raises(ApiError):
        await service.register(pool, "qex-a-1")
    with pytest.raises(ApiError):
        await service.deregister(pool, "qex-a-orphan")
    await polled(pool)
    await polled(pool)
    assert app.runners.keys() == {"qex-a-orphan"}


async def test_a_late_renewal_of_the_lease_delays_a_runner_and_does_not_fail_it(service, pool, app, loop):
    launched, loop.leading = [], False
    launch = Launch("qex-a-1", "process", Tag(role=Role.RUNNER, namespace=pool.namespace), ("run",), {}, 0)
    async with asyncio.TaskGroup() as tasks:
        backends = {"process": SimpleNamespace(launch=launched.append)}
        runners = GitHubRunners(service, Store(), backends, tasks, loop.changed, print)
        runners.register(pool, launch)
        await asyncio.sleep(0)
        loop.leading = True
    assert [each.name for each in launched] == list(app.runners) == ["qex-a-1"]


@pytest.mark.parametrize("ending", ["success", "failure", "cancelled", "deregistered"])
async def test_the_runner_program_serves_one_job_with_its_configuration(service, pool, app, until, polled, ending):
    service.track([pool], [], ["qex-a-1"])
    env = {"PATH": os.environ["PATH"], "ACTIONS_RUNNER_INPUT_JITCONFIG": await service.register(pool, "qex-a-1")}
    runner = await asyncio.create_subprocess_exec(*RUNNER_COMMAND, env=env)
    app.queue_job(["self-hosted", "large"])
    await until(lambda: service.view(pool).runners["qex-a-1"].online)
    if ending == "deregistered":
        assert await service.deregister(pool, "qex-a-1")
    else:
        job = app.queue_job(["SMALL"], {"success": "true", "failure": "exit 3", "cancelled": "exec sleep 250"}[ending])
        if ending == "cancelled":
            await until(lambda: job.runner_name)
            app.cancel(job)
        assert await until(lambda: job.conclusion) == ending
    assert await runner.wait() == 0
    assert not (await polled(pool)).runners
