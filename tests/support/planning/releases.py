"""An engine that is built and released, and an app that needs it."""

import json

from qex.api.release_target import ReleaseTarget

ENGINE, APP = "git.example/acme/engine", "git.example/acme/app"
COMMIT = "c0ffee1"
STYLES = {
    "http": {"probe": {"http": {"url": "https://releases.example/engine"}}},
    "git": {"probe": {"git": {"url": "https://git.example/acme/engine"}}},
    "github": {"probe": {"github": {"repository": "acme/engine"}}},
    "human": {"humanStep": {"action": "upload it to the store"}},
}


def target(world, style="http", name="engine", **spec):
    world.apply(ReleaseTarget, name, **{"repository": ENGINE} | STYLES[style] | spec)


def built(world, style="http", outputs=None, *, instructions=None, **app):
    """The job `engine` has succeeded, and `app` needs it."""
    target(world, style, instructions=instructions)
    world.submit("engine", repository=ENGINE)
    world.submit("app", **{"needs": ["engine"], "repository": APP, "adoption": "published"} | app)
    world.finish("engine", outputs=outputs)


def row(world, job="app"):
    (only,) = world[job].releases
    return only


def handout(world, job="app"):
    return json.loads(world.backend.releases[world[job].runner])


def acknowledge(world, version, job="engine"):
    world.edit_metadata(job, annotations={"released.qex.dev/engine": version})
