"""The stand-in is only worth something if it notices a departure from GitHub's description."""

import pytest

from qex.net import Web
from support.github import StandIn, description

REGISTER, VALUES = description.find("POST", "/repos/acme/app/actions/runners/generate-jitconfig")


def test_a_request_that_breaks_the_description_is_noticed():
    good = {"name": "a", "runner_group_id": 1, "labels": ["x"]}
    assert not REGISTER.check_request(VALUES, {}, good)
    assert REGISTER.check_request(VALUES, {}, good | {"labels": []})
    assert REGISTER.check_request(VALUES, {}, None)
    assert REGISTER.check_request(VALUES, {"unknown": "1"}, good)


def test_a_reply_that_breaks_the_description_is_noticed():
    assert not REGISTER.check_reply(201, REGISTER.complete(201, {}))
    assert REGISTER.check_reply(201, REGISTER.complete(201, {"runner": {"busy": "no"}}))
    assert REGISTER.check_reply(200, {})


async def test_closing_the_stand_in_reports_what_it_noticed():
    github = StandIn()
    async with Web(["127.0.0.1"]) as web:
        await web.request("GET", f"{github.api_url}/repos/acme/app/actions/runs?status=stuck")
    with pytest.raises(AssertionError, match="'stuck' is not one of"):
        github.close()
