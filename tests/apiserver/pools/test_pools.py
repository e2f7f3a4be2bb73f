"""Pools for manifest jobs, and the Profiles under them."""

from support.pools import names
from support.waiting import eventually

CACHE = {"mountPath": "/cache"}


def test_the_tables_and_the_metrics_count_idle_busy_and_queued(pools, space, operator):
    pools.profile(slots=2)
    pools.pool()
    pools.idle()  # or two runners start, and the job takes whichever is up first
    space.hold("one", runsOn=["small"])
    status = pools.wait(idle=1, busy=1)
    assert {(runner["slot"], runner["busy"]) for runner in status["runners"]} == {(1, True), (2, False)}
    ours = {"namespace": space.name, "pool": "small"}
    assert [operator.metric("qex_pool_runners", state=state, **ours) for state in ("idle", "busy")] == [1, 1]

    space.hold("two", runsOn=["small"])
    space.job("three", runsOn=["small"])
    assert "small" in space.wait("three", reason="NoSlot")["message"]
    pools.wait(idle=0, busy=2, queued=1)
    space.wait("small", "Profile", idle=0, busy=2, queued=1)
    assert operator.metric("qex_pool_queued", **ours) == 1
    heading, row = pools.table("pools")
    assert heading == ["NAME", "READY", "PROFILE", "IDLE", "BUSY", "QUEUED", "SLOTS", "BACKOFF", "AGE", "MESSAGE"]
    assert row[:7] == ["small", "True", "small", "0", "2", "1", "2"]
    heading, row = pools.table("profiles")
    assert heading == ["NAME", "READY", "IMAGE", "SLOTS", "IDLE", "BUSY", "QUEUED", "AGE", "MESSAGE"]
    assert row[3:7] == ["2", "0", "2", "1"]


def test_a_job_names_the_pool_or_profile_that_it_lacks_until_that_is_applied(pools, space):
    space.job("early", runsOn=["linux", "small"])
    assert "linux" in space.wait("early", reason="NoPool")["message"]
    pools.pool("wide", labels=["linux", "small", "ssd"], warm=0)
    pools.pool("narrow", labels=["Linux", "Small"], warm=0)
    assert "Profile small" in pools.condition("narrow", "NoProfile")
    space.wait("early", reason="NoProfile")
    pools.profile()
    assert space.wait("early", phase="Succeeded")["admission"]["pool"] == "narrow"


def test_a_job_that_the_runner_cannot_serve_starts_cold_beside_it(pools, space):
    pools.profile()
    pools.pool()
    warm = pools.idle()
    token = {"name": "TOKEN", "valueFrom": {"secretKeyRef": space.secret("login", token="x") | {"key": "token"}}}
    for name, spec in {
        "image": {"image": "registry.example/other:1"},
        "larger": {"resources": {"memory": "128Mi"}},
        "secret": {"env": [token]},
    }.items():
        space.job(name, runsOn=["small"], **spec)
        assert space.wait(name, phase="Succeeded")["runner"] not in warm
    assert pools.idle() == warm


def test_idle_runners_follow_edits_and_a_busy_one_outlives_its_pool(pools, space, gate):
    pools.profile(slots=3)
    pools.pool(warm=2, idleTimeout="1s")
    pools.idle(count=2)
    space.job("busy", runsOn=["small"], script=gate.script)
    busy = space.wait("busy", phase="Running")["runner"]
    pools.wait(idle=2, busy=1)

    space.patch("Profile", "small", {"spec": {"slots": 2}})
    old = pools.idle()
    space.patch("Profile", "small", {"spec": {"slots": 3, "resources": {"memory": "80Mi"}}})
    pools.idle(count=2, but=old)
    space.patch("Pool", "small", {"spec": {"warm": 1}})
    pools.idle()

    space.patch("Pool", "small", {"spec": {"pause": {"reason": "new image"}}})
    assert pools.condition("small", "Paused", type="Paused") == "new image"
    space.job("later", runsOn=["small"])
    assert "new image" in space.wait("later", reason="Paused")["message"]
    eventually(lambda: pools.alive() == {busy})
    space.patch("Pool", "small", {"spec": {"pause": None}})
    space.wait("later", phase="Succeeded")
    pools.idle()

    space.kubectl("delete", "pool", "small")
    eventually(lambda: pools.alive() == {busy})
    gate.open()
    space.wait("busy", phase="Succeeded", attempts=1)


def test_runners_stay_warm_only_for_a_while_after_the_last_job(pools, space):
    pools.profile()
    pools.pool(warmFor=0, idleTimeout=0)
    pools.wait(idle=0, starting=0)
    space.hold("first", runsOn=["small"])
    assert len(names(pools.wait(idle=1, busy=1)["runners"])) == 2
    space.cancel("first")
    pools.wait(idle=0, busy=0)
    eventually(lambda: not pools.alive())


def test_a_failed_upkeep_keeps_the_cache_says_so_and_lets_jobs_on(pools, space, gate):
    upkeep = {"command": ["sh", "-c", f"{gate.script}; exit 4"], "every": "1s"}
    pools.profile(slots=1, cache=CACHE, upkeep=upkeep)
    pools.pool()
    space.job("first", runsOn=["small"], script='touch "$QEX_CACHE/built"')
    space.wait("first", phase="Succeeded")
    pools.condition("small", "Upkeep", kind="Profile")
    space.patch("Profile", "small", {"spec": {"upkeep": {"every": "1h"}}})
    space.wait("small", "Profile", observedGeneration=2)
    space.job("second", runsOn=["small"], script='test -e "$QEX_CACHE/built"')
    assert "small" in space.wait("second", phase="Queued", reason="Upkeep")["message"]

    gate.open()
    message = pools.condition("small", "UpkeepFailed", kind="Profile")
    assert "4" in message
    space.wait("second", phase="Succeeded")
    eventually(lambda: space.events("small") == [("UpkeepFailed", message)])


def test_a_deleted_profile_keeps_its_cache_only_for_the_jobs_that_were_running(pools, space, operator, gate):
    def cache_of(profile):
        return list(operator.state_dir.glob(f"*/caches/{profile['metadata']['uid']}"))

    used, unused = (pools.profile(name, slots=1, cache=CACHE) for name in ("used", "unused"))
    space.job("over", profile="unused")
    space.job("busy", profile="used", script=f'{gate.script}; touch "$QEX_CACHE/built"')
    space.wait("over", phase="Succeeded")
    space.wait("busy", phase="Running")
    assert cache_of(unused)
    space.delete("Profile", "used")
    space.delete("Profile", "unused")
    eventually(lambda: not cache_of(unused))
    pools.profile("used", slots=2, cache=CACHE)
    space.hold("of-the-namesake", profile="used")
    gate.open()
    space.wait("busy", phase="Succeeded")
    eventually(lambda: not cache_of(used))
