"""QexJob: one command that waits its turn, runs, and says why at every step."""

import hashlib
import re
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, model_validator

from qex.api import job_rules
from qex.api.base import (
    AGE_COLUMN,
    PARTIAL_SPEC,
    Argument,
    Argv,
    Label,
    Lean,
    Model,
    Name,
    Priority,
    Resource,
    Short,
    Url,
    Word,
    checked,
    keyed_by,
    rule,
)
from qex.api.commit_status import CommitStatus
from qex.api.errors import matching
from qex.api.external import External
from qex.api.job_status import JobStatus
from qex.api.matrix import Matrix, MatrixMember, filled, varies
from qex.api.names import DEFAULT_QUEUE, FORCE_ANNOTATION, RERUN_OF_ANNOTATION, Key
from qex.api.pod import EnvFrom, EnvVar, PodTemplate
from qex.api.pool import GitHubRepository
from qex.api.profile import MAX_CACHED_SLOTS
from qex.api.quantities import NOTHING
from qex.api.queue import Adoption
from qex.api.runs import Approval, Group, Supersede, When, Workspace
from qex.api.session import JobSession
from qex.api.sizes import Claim
from qex.api.time_fields import Duration, Lifetime, Period

COMMIT = "[0-9a-fA-F]{7,64}"
_LANDING = f"^({COMMIT}|https?://[!-~]+)$"


class Awaited(Model):
    target: Name
    """A ReleaseTarget in this namespace."""
    version: Annotated[
        str,
        matching(
            r"^[0-9A-Za-z<>=!~][0-9A-Za-z<>=!~.,+*_ -]*$",
            "write a version such as 2.1.0, or a range such as >=2.1,<3",
            128,
        ),
    ]
    """The versions to accept, such as `>=2.1.0` or `>=2.1,<3`. A bare version matches only itself."""


class GitHubJob(Model):
    repository: GitHubRepository | None = None
    """The repository. For a scale set's job, this and the next fields are set only if GitHub sent them."""
    api_url: Url
    run_id: int | None = None
    job_id: int | None = None
    workflow: Short = ""
    name: Short = ""
    url: Short = ""
    pool: Name | None = None
    """The Pool whose scale set GitHub assigned the job to."""
    assignment: Short | None = None
    """The scale set's ID for the job."""
    unnamed: int | None = None
    """Set on a placeholder for a job that the scale set has counted but not yet identified."""

    @property
    def id(self) -> int | str:
        return f"unnamed-{self.unnamed}" if self.unnamed else self.assignment or self.job_id or 0


def _without_maximum(schema: dict[str, Any]) -> None:
    """The schema is checked before the policy, and would tell users to correct a field that they may not set."""
    del schema["maximum"]


class UpkeepJob(Model):
    slot: int = Field(ge=1, le=MAX_CACHED_SLOTS, json_schema_extra=_without_maximum)
    reseed: bool = False
    """Also mount slot 1's cache, read-only."""


class JobSpec(Lean):
    command: Argv | None = None
    """The program and its arguments. No shell is involved."""
    args: Annotated[tuple[Argument, ...], Field(max_length=1024)] | None = None
    """Arguments for `command`, or for the image's entrypoint. `[]` alone runs the image unchanged."""
    script: str | None = Field(None, min_length=1, max_length=65536)
    """A shell script to run with `sh -e`, instead of `command`."""
    image: Short | None = None
    """The container image. Default: the Profile's. The process backend needs none."""
    profile: Name | None = None
    """The Profile that provides the job's image, resources and Pod settings."""
    runs_on: tuple[Label, ...] = Field((), max_length=32)
    """Labels that choose a Pool. The job runs in a Pool that has all of them."""
    env: tuple[EnvVar, ...] = Field((), max_length=256, json_schema_extra=keyed_by("name"))
    """Environment variables, as in a Pod."""
    env_from: tuple[EnvFrom, ...] = Field((), max_length=32)
    """Secrets and ConfigMaps to read environment variables from, as in a Pod."""
    working_dir: str | None = Field(None, min_length=1, max_length=4096)
    pod_template: PodTemplate | None = None
    """Pod settings, merged over the Profile's."""
    resources: Claim = NOTHING
    """What the job requests. A missing resource comes from the Profile, past usage, or the Queue's default."""
    queue: Name = DEFAULT_QUEUE
    """The Queue to wait in. A job with `runsOn` uses its Pool's Queue instead."""
    priority: Priority = 0
    """Jobs with a higher priority start first. Against other teams, it counts as at most the Queue's `maxPriority`."""
    preemptible: bool = False
    """Let qex stop and requeue this job for a job of higher priority, at most three times."""
    expected_run_time: Period | None = None
    """How long the job should run. Estimates and backfill use this until the job has a history."""
    needs: tuple[Name, ...] = Field((), max_length=256)
    """Jobs in this namespace that must succeed before this job starts."""
    after: tuple[Name, ...] = Field((), max_length=256)
    """Jobs in this namespace that must finish, with any result, before this job starts."""
    locks: tuple[Label, ...] = Field((), max_length=32)
    """Locks to hold while running. Each has one holder per namespace, unless the Queue declares it."""
    timeout: Duration | None = None
    """The longest that each attempt may run. 0 turns off the Queue's default."""
    max_queue_time: Duration | None = None
    """The job expires if it has not started within this time. 0 turns off the Queue's default."""
    retries: int | None = Field(None, ge=0, le=100)
    """Retries after a non-zero exit. An explicit 0 also makes `oomRetries` and `disruptionRetries` default to 0."""
    oom_retries: int | None = Field(None, ge=0, le=100)
    """Retries, with more memory, after the job is killed at its memory limit. Default: the Queue's."""
    disruption_retries: int | None = Field(None, ge=0, le=100)
    """Retries after the Pod or container is evicted or disappears. Default: the Queue's."""
    cancel: bool = False
    """Set this to cancel the job, whether it is queued or running. The QexJob is kept."""
    pipeline: Word | None = None
    """The name of the run that the job belongs to. You can list, wait for and cancel a run as a whole."""
    dedupe_key: Annotated[str, Field(min_length=1, max_length=512)] | None = None
    """If an unfinished job has the same key when this job is ready, this job takes its result and does not run."""
    dedupe_window: Period | None = None
    """Also reuse the result of a job with the same `dedupeKey` for this long after it succeeded."""
    learn_key: Short | None = None
    """Jobs with the same key share a usage history. Default: the image without its tag, and the command."""
    ttl_after_finished: Lifetime | None = None
    """How long to keep the job and its logs after its run has finished, or `never`. Default: the Queue's."""
    ttl_after_failed: Lifetime | None = None
    """Replaces `ttlAfterFinished` if the job fails. The whole run is kept as long. Default: the Queue's."""
    workspace: Workspace | None = None
    """A folder at $QEX_WORKSPACE that the jobs of one `pipeline` share. The first job to start configures it."""
    when: When | None = None
    """Skip this job unless an output of a job in `needs` has the given value."""
    matrix: Matrix | None = None
    """Create one job for each combination of these values. This job then runs nothing itself."""
    supersede: Supersede | None = None
    """Cancel this job when a newer run has a job in the same group."""
    in_order: Group | None = None
    """Jobs with the same value run one at a time, in the order in which their runs were submitted."""
    approval: Approval | None = None
    """Wait for `qex approve` before starting. `{}` is enough."""
    commit_status: CommitStatus | None = None
    """Report the state of the job's whole run as a status on a commit."""
    repository: Word | None = None
    """The repository that this job changes, such as git.example/acme/app."""
    adoption: Adoption | None = None
    """For dependencies in other repositories: wait for their release (`published`), or pin to git (`fast`)."""
    consumes: Annotated[dict[str, Name], Field(max_length=32)] | None = None
    """Maps a job in `needs` to the ReleaseTarget that releases that job's work."""
    awaits: tuple[Awaited, ...] = Field((), max_length=32)
    """Releases to wait for, regardless of `adoption`."""
    landing: str | None = Field(
        None,
        max_length=255,
        json_schema_extra=checked(
            rule(
                f"self.matches('{_LANDING}')",
                "write a commit of 7 to 64 hex digits or a change request's URL",
            )
        ),
    )
    """The commit, or the URL of the change request, that merged this job's work. `qex land` sets it."""
    draft: bool = False
    """Tell the job to open its change request as a draft."""
    session: JobSession | None = None
    """Set by `qex run` and `qex cp`. It connects the job to that command."""
    external: External | None = None
    """Set by the operator: the Job, Pod or group of Pods that this QexJob represents."""
    github: GitHubJob | None = None
    """Set by the operator: the GitHub Actions job that this QexJob represents."""
    upkeep: UpkeepJob | None = None
    """Set by the operator: this job maintains one of its Profile's caches."""
    matrix_of: MatrixMember | None = None
    """Set by the operator: this job is one combination of another job's `matrix`."""

    @model_validator(mode="after")
    def _fields_agree(self, info: ValidationInfo) -> Self:
        if info.context != PARTIAL_SPEC:
            job_rules.check(self)
        return self

    @property
    def own_dedupe_key(self) -> str | None:
        """The `dedupeKey`, or None if that is only a pattern for the jobs of this matrix."""
        return None if self.matrix and varies(self.dedupe_key) else self.dedupe_key

    @property
    def own_in_order(self) -> str | None:
        """The `inOrder`, or None if that is only a pattern for the jobs of this matrix."""
        return None if self.matrix and varies(self.in_order) else self.in_order

    @cached_property
    def in_order_of_its_jobs(self) -> frozenset[str]:
        """The values that an `inOrder` pattern takes in the jobs of this matrix."""
        if not (self.matrix and self.in_order and varies(self.in_order)):
            return frozenset()
        return frozenset(filled({"inOrder": self.in_order}, each)["inOrder"] for each in self.matrix.combinations)

    @property
    def supersede_group(self) -> str | None:
        """The `supersede` group, or None if that is only a pattern for the jobs of this matrix."""
        group = self.supersede.group if self.supersede else None
        return None if self.matrix and varies(group) else group

    @cached_property
    def outputs_read(self) -> dict[str, set[str]]:
        """The output keys that this job reads, by the job that writes them."""
        read: dict[str, set[str]] = {}
        for wanted in filter(None, (self.when, *(each.output_ref for each in self.env))):
            read.setdefault(wanted.job, set()).add(wanted.key)
        return read

    @property
    def argv(self) -> tuple[str, ...]:
        """The command that comes before `args`. Empty for the image's own entrypoint."""
        return ("sh", "-ec", self.script) if self.script else self.command or ()

    @property
    def is_local(self) -> bool:
        """True if `qex run` runs the command in its own folder and environment."""
        return self.session is not None and self.session.local

    @property
    def is_nested(self) -> bool:
        """True for a `qex run` inside another job, which runs within that job's request."""
        return self.session is not None and self.session.local and self.session.parent is not None

    def retry_limit(self, stated: int | None, default: int) -> int:
        if stated is not None:
            return stated
        return 0 if self.retries == 0 else default

    @cached_property
    def depends_on(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.needs, *self.after)))

    @cached_property
    def shape(self) -> str:
        """Equal for jobs of one namespace that would be sized and placed alike."""
        placement = self.pod_template.shape.placement if self.pod_template else ""
        repository = self.github and (self.github.api_url, self.github.pool or self.github.repository)
        return digest(self.queue, self.profile, self.runs_on, self.resources, placement, repository, self.upkeep)

    @cached_property
    def lineage(self) -> str:
        """Equal for jobs of one namespace that share a history of usage."""
        if self.github:
            return digest((self.github.repository or "").lower(), self.github.workflow, self.github.name)
        if self.is_local and not self.learn_key:
            return digest(self.working_dir, self.argv)
        image = re.sub(r"(:[^/]*)?(@.*)?$", "", self.image or "", count=1) or self.profile or self.runs_on
        return digest(self.learn_key) if self.learn_key else digest(image, self.argv + (self.args or ()))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:16]


class Job(Resource):
    """A command that waits in a Queue and then runs. Its status says why it waits, or how it ended."""

    kind = "QexJob"
    plural = "qexjobs"
    short_name = "qj"
    columns = (
        ("Phase", "string", ".status.phase"),
        ("Reason", "string", ".status.reason"),
        ("CPU", "string", ".status.claim.cpu"),
        ("Memory", "string", ".status.claim.memory"),
        AGE_COLUMN,
        ("Message", "string", ".status.message"),
    )
    wide_columns = (
        ("Estimated-Start", "string", ".status.estimatedStart"),
        ("Estimated-End", "string", ".status.estimatedEnd"),
        ("Team", "string", ".status.team"),
    )
    selectable = (".status.phase", ".spec.queue", ".spec.pipeline")

    spec: JobSpec
    status: JobStatus = JobStatus()

    @property
    def submitted(self) -> tuple[float, int]:
        """The job's place in the order of submission.

        Creation times have whole seconds, so resourceVersion breaks ties.
        """
        if member := self.spec.matrix_of:
            return member.submitted, member.order
        created_at = self.status.external.created_at if self.status.external else self.metadata.creation_timestamp
        return created_at, self.status.order or int(self.metadata.resource_version)

    @property
    def ended_at(self) -> float:
        """When a finished job ended. A status that was restored without that time counts from the job's creation."""
        return self.status.finished_at or self.metadata.creation_timestamp

    @property
    def is_withdrawn(self) -> bool:
        """True if a user or the operator has cancelled the job."""
        return self.spec.cancel or self.status.withdrawal is not None

    @property
    def awaits_approval(self) -> bool:
        return self.spec.approval is not None and self.spec.approval.approved_by is None

    @property
    def owes_commit_status(self) -> bool:
        """True until the operator has posted the last status that the job calls for, or has given that up."""
        record = self.status.commit_status
        return record.outcome is None if record else self.spec.commit_status is not None

    def with_outputs(self, env: tuple[EnvVar, ...]) -> tuple[EnvVar, ...]:
        """Each outputRef becomes the value that this job has kept, or is left out if there is none."""
        if not self.spec.outputs_read:
            return env
        kept = {(link.name, k): value for link in self.status.dependencies for k, value in (link.outputs or {}).items()}
        return tuple(
            each.but(value=kept[ref.job, ref.key], value_from=None) if ref else each
            for each in env
            if not (ref := each.output_ref) or (ref.job, ref.key) in kept
        )

    @property
    def is_rerun(self) -> bool:
        return RERUN_OF_ANNOTATION in (self.metadata.annotations or ())

    @property
    def goes_back_by_force(self) -> bool:
        return (self.metadata.annotations or {}).get(FORCE_ANNOTATION) == "true"

    @property
    def lineage(self) -> Key:
        """The key of the job's history."""
        return self.metadata.namespace, self.spec.lineage

    @property
    def queue_name(self) -> str:
        return self.status.queue or self.spec.queue

    @property
    def has_taken_its_turn(self) -> bool:
        """For `inOrder`: True if the command runs or may have run, so that no older run may go first.

        A job whose admission was taken back waits for its turn again, unless duplicates may be waiting for its result.
        """
        return self.status.attempts > 0 or bool(self.status.admission and self.spec.own_dedupe_key)

    @property
    def current_message(self) -> str | None:
        """The status message, or None if the spec has been edited since the message was written."""
        return self.status.message if self.status.observed_generation == self.metadata.generation else None
