"""ReleaseTarget: one thing that a repository releases, and how to learn that it has."""

from pydantic import ConfigDict, Field

from qex.api.base import (
    AGE_COLUMN,
    READY_COLUMN,
    READY_MESSAGE_COLUMN,
    SHORT_NAME,
    Argv,
    Conditions,
    Count,
    Model,
    Record,
    Resource,
    SecretRef,
    Short,
    Url,
    Word,
    checked,
    rule,
)
from qex.api.pool import GITHUB_API, GitHubRepository
from qex.api.time_fields import Period, Time

PROBE_KINDS = ("http", "oci", "git", "github", "job")


class HttpProbe(Model):
    url: Url
    """Answers with one version as plain text, or with JSON."""
    json_path: Short | None = None
    """Finds a version, or a list of them, in the JSON."""
    secret_ref: SecretRef | None = None
    """Has `token`, or `username` and `password`."""


class OciProbe(Model):
    repository: Word
    """Such as registry.example/acme/engine. Write http:// before a registry that has no TLS."""
    secret_ref: SecretRef | None = None
    """Has `username` and `password`, or is an image pull Secret."""


class GitProbe(Model):
    url: str = Field(
        max_length=2048,
        json_schema_extra=checked(
            rule(
                "self.matches('^(https?|git)://[!-~]+$')",
                "write a URL that begins https://, http:// or git://",
            )
        ),
    )
    """The repository whose tags are the releases."""
    secret_ref: SecretRef | None = None
    """Has `token`, or `username` and `password`."""


class GitHubProbe(Model):
    repository: GitHubRepository
    """As owner/name."""
    api_url: Url = GITHUB_API
    secret_ref: SecretRef | None = None
    """As for a Pool."""


class JobProbe(Model):
    image: Short | None = None
    """The process backend needs none."""
    command: Argv
    """Exit 0 with one line is a version; exit 0 with nothing is "no release"."""


class Probe(Model):
    model_config = ConfigDict(
        json_schema_extra=checked(
            rule(
                f"[{', '.join(f'has(self.{kind})' for kind in PROBE_KINDS)}].exists_one(x, x)",
                f"write exactly one of {', '.join(PROBE_KINDS)}",
            )
        )
    )

    interval: Period = 60
    """At least a second."""
    timeout: Period = 60
    prereleases: bool = False
    """Whether a pre-release counts."""
    http: HttpProbe | None = None
    oci: OciProbe | None = None
    git: GitProbe | None = None
    github: GitHubProbe | None = None
    job: JobProbe | None = None

    @property
    def style(self) -> str:
        return next(kind for kind in PROBE_KINDS if getattr(self, kind))


class HumanStep(Model):
    action: str = Field(min_length=1, max_length=512)
    """What a person must do, such as "upload it to the store"."""


class ReleaseTargetSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=checked(
            rule("has(self.probe) != has(self.humanStep)", "write either probe or humanStep, and not both")
        )
    )

    repository: Word | None = None
    """The repository whose work it carries, as its jobs write it."""
    default: bool = False
    """This is the repository's target when a job names none."""
    probe: Probe | None = None
    human_step: HumanStep | None = None
    """In place of `probe`: a person releases it, and says so."""
    instructions: str | None = Field(None, max_length=4000)
    """A template, for whoever adopts the release."""


class ReleaseTargetStatus(Record):
    style: Short | None = None
    """The kind of probe, or `human`."""
    latest: Short | None = None
    last_probe_at: Time | None = None
    failing_since: Time | None = None
    waiting: Count | None = None
    """How many jobs await it."""
    observed_generation: int | None = None
    conditions: Conditions = ()


class ReleaseTarget(Resource):
    """One thing that a repository releases, and how to learn that it has."""

    model_config = ConfigDict(json_schema_extra=checked(SHORT_NAME))

    kind = "ReleaseTarget"
    plural = "releasetargets"
    short_name = "qexrt"
    columns = (
        READY_COLUMN,
        ("Style", "string", ".status.style"),
        ("Latest", "string", ".status.latest"),
        ("Waiting", "integer", ".status.waiting"),
        AGE_COLUMN,
        READY_MESSAGE_COLUMN,
    )

    spec: ReleaseTargetSpec
    status: ReleaseTargetStatus = ReleaseTargetStatus()
