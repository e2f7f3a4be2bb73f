"""QexQueue: a budget on a set of nodes, with its scheduling rules and its status."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from qex.api.autoscaling import AutoscalingStatus
from qex.api.base import (
    AGE_COLUMN,
    READY_COLUMN,
    SHORT_NAME,
    Conditions,
    Count,
    Label,
    Model,
    Name,
    Pause,
    PauseRecord,
    Priority,
    Record,
    Resource,
    Short,
    Url,
    Word,
    checked,
    keyed_by,
    rule,
    unchanged,
)
from qex.api.pod import PodTemplate, Toleration
from qex.api.quantities import CPU, MEMORY, MIB, Resources
from qex.api.reasons import FINAL, Phase, Reason
from qex.api.sizes import DEFAULT_BUDGET, Amounts, Budget, Bytes, Claim
from qex.api.teams import MAX_TEAMS, FairShare, TeamStatus
from qex.api.time_fields import Duration, Lifetime, Period, Time


class BackendName(StrEnum):
    KUBERNETES = "kubernetes"
    DOCKER = "docker"
    PROCESS = "process"


class Adoption(StrEnum):
    FAST = "fast"
    PUBLISHED = "published"


DEFAULT_TTL = 86400
DEFAULT_TTL_AFTER_FAILURE = 4 * DEFAULT_TTL
"""Long enough to read Friday's failure after a long weekend."""
_DEFAULT_REQUEST = Resources({CPU: 1000, MEMORY: 512 * MIB})


class MachineLimits(Model):
    reserve_memory: Bytes | None = None
    """Memory to leave free on each node. Default: 0 on Kubernetes, else the lesser of 2Gi and 1/8 of the host."""
    max_pressure: float = Field(20, ge=0, le=100)
    """Start no job on a node whose tasks stall on memory for more than this percentage of the time."""


class JobDefaults(Model):
    resources: Annotated[Claim, AfterValidator(lambda claim: Resources(_DEFAULT_REQUEST | claim))] = _DEFAULT_REQUEST
    pod_template: PodTemplate | None = None
    """Pod settings for jobs and warm runners, which the Profile and the job override. Not for external workloads."""
    timeout: Duration | None = None
    max_queue_time: Duration | None = None
    oom_retries: int = Field(2, ge=0, le=100)
    oom_growth: float = Field(2, gt=1, le=16)
    """The factor by which a job's memory grows after an out-of-memory kill."""
    disruption_retries: int = Field(2, ge=0, le=100)
    ttl_after_finished: Lifetime = DEFAULT_TTL
    """How long to keep a finished job, or `never` to keep it forever."""
    ttl_after_failed: Lifetime | None = None
    """How long to keep a failed job and the rest of its run. Default: 4d if `ttlAfterFinished` is 1d."""


class CountedLock(Model):
    name: Label
    count: int = Field(1, ge=1, le=100_000)
    """How many jobs may hold the lock at once."""


class LockHold(Pause):
    lock: Label


class AdoptionRule(Model):
    match: Word
    """A repository pattern, where `*` matches anything. The first matching rule applies."""
    adoption: Adoption


class AdoptionPolicy(Model):
    default: Adoption = Adoption.FAST
    repositories: tuple[AdoptionRule, ...] = Field((), max_length=128, json_schema_extra=keyed_by("match"))


class SigningSecret(Model):
    name: Name
    namespace: Name | None = None
    """Default: the operator's namespace."""
    key: Short | None = None
    """Default: `secret`, or the Secret's only key."""


class OnStop(Model):
    url: Url
    """The URL to call. The operator must allow its host."""
    secret_ref: SigningSecret | None = None
    """A Secret with the key that signs the body (HMAC-SHA256)."""
    phases: tuple[Phase, ...] = Field(
        (),
        max_length=8,
        json_schema_extra=checked(
            rule(
                f"self.all(p, p in {sorted(map(str, FINAL))})",
                f"write final phases only: {', '.join(sorted(FINAL))}",
            )
        ),
    )
    """The final phases to report. Empty means all."""


class QueueSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=checked(rule(unchanged("backend"), "backend cannot be changed: create another Queue"))
    )

    backend: BackendName | None = None
    """How jobs run: as Pods, Docker containers or processes. Immutable. Default: the operator's --backend."""
    node_selector: Annotated[dict[str, Short], Field(max_length=64)] = {}
    """Run jobs only on nodes with these labels."""
    tolerations: tuple[Toleration, ...] = Field((), max_length=64)
    """Tolerations to add to the Queue's Pods."""
    elastic: bool = False
    """Let a job that fits no node ask the autoscaler for one. A percentage in `budget` then sets no limit."""
    namespaces: tuple[Name, ...] = Field((), max_length=1024)
    """The namespaces that may use the Queue. Empty means all."""
    budget: Budget = DEFAULT_BUDGET
    """The most that running jobs may request in total: quantities, or percentages of the nodes (even cordoned).

    Resources that are not listed have no limit.
    """
    machine: MachineLimits = MachineLimits()
    max_bypass: Count = 2
    """How many later jobs may start ahead of the first blocked job (the head) before capacity is reserved for it.

    0 means strict order.
    """
    reserve_after: Duration = 120
    """How long the head may be blocked before capacity is reserved for it."""
    backfill: bool = False
    """While capacity is reserved for a job, start later jobs that are predicted not to delay it."""
    fair_share: FairShare | None = None
    """Among jobs of equal priority, prefer the team that has used the least recently. `{}` is enough."""
    max_priority: Priority | None = None
    """Between teams, any higher priority counts as this value. Within a team, priorities are not capped."""
    oversized: Literal["RunWhenIdle", "Park", "Reject"] = "RunWhenIdle"
    """What to do with a job that requests more than the whole budget: run it alone, keep it queued, or fail it."""
    settle: Duration = 3
    """How long the Queue must be idle before an oversized job starts."""
    start_timeout: Period = 600
    """How long an attempt may take to start. After that, qex stops it and frees its capacity."""
    admission: Literal["Caps", "Measured"] = "Caps"
    """Whether a job requests its stated resources (`Caps`) or what it used in the past (`Measured`)."""
    defaults: JobDefaults = JobDefaults()
    """Defaults for fields that a job does not set."""
    locks: tuple[CountedLock, ...] = Field((), max_length=256, json_schema_extra=keyed_by("name"))
    """Locks that all namespaces on this Queue share."""
    adoption: AdoptionPolicy = AdoptionPolicy()
    """The `adoption` of jobs that do not set one."""
    release_reminder: Period = 900
    """How often to emit an Event while a job waits for a release."""
    on_stop: OnStop | None = None
    """A webhook that gets a POST when a job finishes."""
    pause: Pause | None = None
    """While set, no job starts or expires. `{}` pauses without a reason or an end."""
    holds: tuple[LockHold, ...] = Field((), max_length=256, json_schema_extra=keyed_by("lock"))
    """Locks that no job may take for now. `qex pause lock` sets these."""

    def is_open_to(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces


class Head(Record):
    name: Short
    namespace: Short
    reason: Reason
    reserved: bool
    """Capacity is reserved for this job."""
    passed_by: Count
    blocked_since: Time | None = None


class QueueStatus(PauseRecord):
    backend: BackendName | None = None
    budget: Amounts | None = None
    used: Amounts | None = None
    largest_machine: Amounts | None = None
    queued: Count | None = None
    starting: Count | None = None
    running: Count | None = None
    awaiting_release: Count | None = None
    finished: Annotated[dict[str, Count], Field(max_length=16)] | None = None
    """The number of finished jobs that still exist, by phase."""
    last_start_at: Time | None = None
    head: Head | None = None
    """The earliest job that waits for capacity."""
    protected: Head | None = None
    """If capacity cannot be reserved for the head, the first job for which it can be."""
    teams: tuple[TeamStatus, ...] = Field((), max_length=2 * MAX_TEAMS)
    """With `fairShare`: the teams that have used the Queue recently."""
    autoscaling: AutoscalingStatus | None = None
    """The state of the cluster's autoscaler, if it has one."""
    observed_generation: int | None = None
    conditions: Conditions = ()
    """Ready, Paused and Measuring (usage data is available). After a problem, also Overloaded or PolicyMissing."""

    @property
    def pods_that_fit_no_node(self) -> list[tuple[str, Resources]]:
        """The placement and request of each Pod that the autoscaler has found too large for any group."""
        refusals = self.autoscaling.refusals if self.autoscaling else ()
        return [(each.placement, each.request) for each in refusals if each.reason is Reason.NO_NODE_FITS]


class Queue(Resource):
    """A queue of jobs, with a budget of resources on a set of nodes and the rules for sharing it."""

    model_config = ConfigDict(json_schema_extra=checked(SHORT_NAME))

    kind = "QexQueue"
    plural = "qexqueues"
    short_name = "qq"
    namespaced = False
    columns = (
        READY_COLUMN,
        ("Paused", "string", '.status.conditions[?(@.type=="Paused")].status'),
        ("CPU-Used", "string", ".status.used.cpu"),
        ("CPU-Budget", "string", ".status.budget.cpu"),
        ("Mem-Used", "string", ".status.used.memory"),
        ("Mem-Budget", "string", ".status.budget.memory"),
        ("Queued", "integer", ".status.queued"),
        ("Starting", "integer", ".status.starting"),
        ("Running", "integer", ".status.running"),
        ("Head", "string", ".status.head.name"),
        ("Reason", "string", ".status.head.reason"),
        AGE_COLUMN,
    )

    spec: QueueSpec = QueueSpec()
    status: QueueStatus = QueueStatus()
