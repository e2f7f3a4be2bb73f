"""Pool: runners of one Profile that serve jobs by label."""

from functools import cached_property
from typing import Annotated

from pydantic import ConfigDict, Field

from qex.api.base import (
    AGE_COLUMN,
    READY_COLUMN,
    READY_MESSAGE_COLUMN,
    SHORT_NAME,
    Argv,
    Conditions,
    Count,
    Label,
    Message,
    Model,
    Name,
    Pause,
    PauseRecord,
    Record,
    Resource,
    SecretRef,
    Short,
    Url,
    checked,
    keyed_by,
    rule,
)
from qex.api.names import DEFAULT_QUEUE
from qex.api.time_fields import Duration, Period, Time

GITHUB_API = "https://api.github.com"
MAX_LISTED_RUNNERS = 256

GitHubRepository = Annotated[
    str,
    Field(
        max_length=140,
        json_schema_extra=checked(
            rule(
                "self.matches('^[A-Za-z0-9_-]+/[.]*[A-Za-z0-9_-][A-Za-z0-9._-]*$')",
                "write owner/name, such as acme/app, and not a URL",
            )
        ),
    ),
]


class GitHubSource(Model):
    repository: GitHubRepository
    """As owner/name."""
    secret_ref: SecretRef
    """Has `token`, or `appId`, `installationId` and `privateKey`."""
    api_url: Url = GITHUB_API
    """For Enterprise Server: https://HOST/api/v3."""
    poll_interval: Period = 15
    command: Argv = ("/home/runner/run.sh",)
    """Starts the runner in the Profile's image."""


class PoolSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=checked(
            rule(
                "has(self.github) ? has(oldSelf.github) && self.github.repository == oldSelf.github.repository"
                " && self.github.apiUrl == oldSelf.github.apiUrl : !has(oldSelf.github)",
                "a Pool's repository cannot be changed, as its runners are registered there: make another Pool",
            )
        )
    )

    profile: Name
    labels: tuple[Label, ...] = Field((), max_length=32)
    """It serves jobs that ask for some of these, in any letter case. A GitHub Pool also has self-hosted."""
    queue: Name = DEFAULT_QUEUE
    warm: int = Field(1, ge=0, le=1000)
    """Idle runners kept ready."""
    warm_for: Duration | None = None
    """Keep them only for this long after the Pool's last job."""
    idle_timeout: Duration = 300
    """How long an idle runner beyond `warm` stays."""
    pause: Pause | None = None
    """As on the Queue."""
    github: GitHubSource | None = None
    """Serve this repository's GitHub Actions jobs, and no manifest jobs."""

    @cached_property
    def served_labels(self) -> frozenset[str]:
        return frozenset(label.lower() for label in (*self.labels, *["self-hosted"] * bool(self.github)))


class RunnerStatus(Record):
    name: Short
    slot: Count | None = None
    busy: bool


class PoolBackoff(Record):
    until: Time | None = None
    """Unset while a runner is being tried again."""
    failures: Count
    cause: Message
    revision: Short
    """Of the Pool and its Profile. Editing either ends the backoff."""
    unanswered: bool = False
    """A poll of GitHub failed meanwhile. The next one that succeeds ends the backoff."""


class ColdStart(Record):
    revision: Short
    """Of the Profile that was tried."""
    cause: Message


class PoolStatus(PauseRecord):
    runners: tuple[RunnerStatus, ...] = Field((), max_length=MAX_LISTED_RUNNERS, json_schema_extra=keyed_by("name"))
    idle: Count | None = None
    starting: Count | None = None
    busy: Count | None = None
    queued: Count | None = None
    slots: Count | None = None
    """The Profile's."""
    backoff: PoolBackoff | None = None
    """Set when runners fail, until one takes a job."""
    cold: ColdStart | None = None
    """Why no runner is kept warm."""
    last_job_at: Time | None = None
    rate_limited_until: Time | None = None
    """When GitHub may be asked again."""
    observed_generation: int | None = None
    conditions: Conditions = ()
    """Ready and Paused."""


class Pool(Resource):
    """Runners of one Profile that serve jobs by label, some kept warm. It may serve a GitHub repository."""

    model_config = ConfigDict(json_schema_extra=checked(SHORT_NAME))

    kind = "Pool"
    plural = "pools"
    short_name = "qexpool"
    columns = (
        READY_COLUMN,
        ("Profile", "string", ".spec.profile"),
        ("Idle", "integer", ".status.idle"),
        ("Busy", "integer", ".status.busy"),
        ("Queued", "integer", ".status.queued"),
        ("Slots", "integer", ".status.slots"),
        ("Backoff", "string", ".status.backoff.until"),
        AGE_COLUMN,
        READY_MESSAGE_COLUMN,
    )

    spec: PoolSpec
    status: PoolStatus = PoolStatus()
