import base64
import json

import pytest

from qex.net import Web
from qex.releases.probes import Probes
from support.release_servers import Registry, Response


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with Registry(tmp_path_factory.mktemp("registry")) as registry:
        yield registry


async def test_a_public_image_is_read_with_an_anonymous_token(fetch, registry):
    repository = registry.push("public/engine", "latest", "1.10.0", "1.9.0", "2.0.0-rc.1", "7654321")
    seen = await fetch(oci={"repository": repository})
    assert (seen.problem, seen.versions, seen.complete) == (None, ("1.9.0", "1.10.0"), True)


async def test_an_image_that_was_never_pushed_has_no_release(fetch, registry):
    seen = await fetch(oci={"repository": f"{registry.url}/public/new"})
    assert (seen.problem, seen.versions) == (None, ())


async def test_a_private_image_takes_a_login_or_a_pull_secret(fetch, registry, store):
    repository = registry.push("private/engine", "1.0.0")
    username, password = registry.tokens.login

    def pull_secret(name, host, **entry):
        return store(name, **{".dockerconfigjson": json.dumps({"auths": {host: entry}})})

    for ref in [
        store("plain", username=username, password=password),
        pull_secret("fields", registry.host, username=username, password=password),
        pull_secret("packed", f"{registry.url}/v1/", auth=base64.b64encode(f"{username}:{password}".encode()).decode()),
    ]:
        assert (await fetch(oci={"repository": repository, "secretRef": ref})).versions == ("1.0.0",)
    for ref, cause in [
        (None, "401"),
        (store("wrong", username=username, password="hunter2"), "401"),
        (pull_secret("other", "other.example", username=username, password="hunter2"), f"no login for {registry.host}"),
        (pull_secret("broken", registry.host, auth="hunter2"), "not a valid image pull Secret"),
    ]:
        assert cause in (await fetch(oci={"repository": repository, "secretRef": ref})).problem


async def test_the_token_service_must_be_an_allowed_host_too(fetch, registry, secrets, tmp_path):
    async with Web([registry.host]) as web:
        seen = await fetch(oci={"repository": f"{registry.url}/public/engine"}, through=Probes(web, secrets, tmp_path))
    assert f"--allow-host {registry.tokens.host}" in seen.problem


async def test_every_page_is_read_with_basic_authentication(fetch, server, store):
    """Distribution 2 never pages its tags, so a scripted server does."""
    tags, path = [f"1.{minor}.0" for minor in range(5)], "/v2/engine/tags/list"

    def page(request):
        if request.login != ("me", "hunter2"):
            return Response(status=401, headers={"WWW-Authenticate": 'Basic realm="registry"'})
        shown = [tag for tag in tags if tag > request.query.get("last", "")][:2]
        link = {"Link": f'<{path}?n=2&last={shown[-1]}>; rel="next"'} if shown[-1] != tags[-1] else {}
        return Response({"name": "engine", "tags": shown}, headers=link)

    server.route(path, page)
    ref = store("login", username="me", password="hunter2")
    assert (await fetch(oci={"repository": f"{server.url}/engine", "secretRef": ref})).versions == tuple(tags)


async def test_what_is_no_registry_or_no_repository_gives_the_cause(fetch, server, registry):
    server.serve("/v2/html/tags/list", "<html>")
    server.serve("/v2/json/tags/list", {"status": "ok"})
    server.serve("/v2/endless/tags/list", {"tags": ["x"] * 9000}, headers={"Link": '<?last=x>; rel="next"'})
    for repository, cause in [
        (f"{server.url}/html", "not as an OCI registry"),
        (f"{server.url}/json", "not as an OCI registry"),
        (f"{server.url}/absent", "404"),
        (f"{server.url}/endless", "more than 50,000"),
        (f"{server.url}/engine:1.0", "no tag or digest"),
        ("acme/engine", "write REGISTRY/NAME"),
        (f"{registry.host}/public/engine", "write http://"),
    ]:
        assert cause in (await fetch(oci={"repository": repository})).problem
