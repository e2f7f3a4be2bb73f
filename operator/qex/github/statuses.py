"""The calls that post a commit status. GitHub, Gitea and Forgejo accept the same request."""

import re
from http import HTTPStatus
from typing import Any

from qex.api.text import one_line
from qex.github import GitHubError, suppress_status
from qex.github.client import Client

RIGHTS = "Commit statuses: read and write, or repo:status for a classic token"
_NO_COMMIT = "0" * 40


async def post(client: Client, repository: str, commit: str, **status: str) -> None:
    try:
        await client.post(f"/repos/{repository}/statuses/{commit}", status, lambda made: made["id"])
    except GitHubError as error:
        rights = RIGHTS if client.is_github else "write:repository"
        advice = {
            HTTPStatus.FORBIDDEN: f"give the credential {rights}",
            HTTPStatus.NOT_FOUND: f"check apiUrl and the commit, and that the credential has {rights} on {repository}",
            HTTPStatus.UNPROCESSABLE_ENTITY: f"check that {repository} has that commit",
        }
        raise error.advising(advice[HTTPStatus(error.status)]) if error.status in advice else error from None


async def try_posting(client: Client, repository: str) -> None:
    """Tests the permission by posting for a commit that cannot exist. A 422 is taken to mean that it is granted."""
    with suppress_status(HTTPStatus.UNPROCESSABLE_ENTITY):
        await post(client, repository, _NO_COMMIT, state="success", context="qex")


async def place_of_run(client: Client, repository: str, run_id: int) -> tuple[str, str]:
    """Returns the workflow run's commit, and a context that no other workflow run has."""
    try:
        return await client.get(f"/repos/{repository}/actions/runs/{run_id}", _place)
    except GitHubError as error:
        if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            raise
        raise error.advising(f"to find the run's commit, the credential needs Actions: read on {repository}") from None


def _place(run: Any) -> tuple[str, str]:
    if not re.fullmatch("[0-9a-f]{40,64}", run["head_sha"]):
        raise ValueError
    return run["head_sha"], f"qex / {one_line(run.get('name') or 'workflow', 100)} #{int(run['run_number'])}"
