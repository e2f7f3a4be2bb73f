"""A job's status: what users read, and everything that the operator needs to continue after a restart."""

from typing import Annotated, Literal

from pydantic import Field

from qex.api.base import Conditions, Count, Message, Record, Short, keyed_by
from qex.api.commit_status import CommitRecord
from qex.api.external import ExternalStatus
from qex.api.queue import BackendName
from qex.api.reasons import ACTIVE, WITHOUT_A_NODE, Answer, Phase, Reason
from qex.api.runs import ApprovalRecord, MatrixRecord, PastAttempt, RunAge, Withdrawal
from qex.api.sizes import Amounts, Bytes
from qex.api.time_fields import Duration, Time

UNSEEN = {"observedGeneration": -1}
"""The default status of a new job. Without a status, Flux and Helm would consider the job healthy."""
MAX_BLOCKERS = 8
MAX_BASELINES = 32
MAX_OUTPUTS = 64
LONGEST_OUTPUT = 4096
MAX_PAST_ATTEMPTS = 16

Outputs = Annotated[dict[str, Annotated[str, Field(max_length=LONGEST_OUTPUT)]], Field(max_length=MAX_OUTPUTS)]


class Blocker(Record):
    kind: Short
    """A Kubernetes kind, such as QexJob, QexQueue, Pool or Node, or one of Lock, Team and NodeGroup."""
    namespace: Short = ""
    """Empty for a cluster-wide object, a team, or a lock that a Queue declares."""
    name: Short


class Passed(Record):
    uid: Short
    passed_by: Count
    """How often that job has been bypassed, including by this admission."""


class Admission(Record):
    number: Count
    """Counts the job's admissions, including those that never started."""
    runner: Short
    """The Pod, container or process that the attempt runs in."""
    at: Time
    backend: BackendName
    machine: Short | None = None
    """The node where qex found capacity. Kubernetes may choose another node."""
    request: Amounts
    """What the job's own container requests."""
    memory_limit: Bytes
    locks: tuple[Short, ...] = Field((), max_length=32)
    profile: Short | None = None
    pool: Short | None = None
    slot: Count | None = None
    warm: bool = False
    """The job was given to a runner that was already running."""
    passed: tuple[Passed, ...] = Field((), max_length=2)
    """The earlier jobs that this job bypassed."""
    started_at: Time | None = None
    timed_out: bool = False
    """The attempt is being stopped, because it reached `timeout`."""
    expiring: bool = False
    """The attempt is being stopped, because it did not start within `maxQueueTime`."""
    taken_back: bool = False
    """The autoscaler will not add a node, so the Pod is being deleted unless it has got one."""
    preempted_by: Short | None = None
    """The job for which this attempt was preempted."""


class Retries(Record):
    exit: Count = 0
    out_of_memory: Count = 0
    disruption: Count = 0
    preemption: Count = 0
    start: Count = 0
    """How many admissions in a row could not start, such as for a quota."""


class Prediction(Record):
    likely: Duration
    longest: Duration
    """A cautious prediction, which backfill uses."""
    basis: Literal["History", "ExpectedRunTime", "Timeout"]


class Delay(Record):
    until: Time
    reason: Reason
    cause: Message


class Link(Record):
    name: Short
    uid: Short
    phase: Phase | None = None
    """How that job ended. This is kept even if that job is deleted."""
    reason: Reason | None = None
    """Set only for reasons that dependent jobs inherit: ConditionFalse and Superseded."""
    outputs: Outputs | None = None
    """The outputs of that job that this job reads."""
    outputs_cut: bool = False


class Baseline(Record):
    target: Short
    version: Short = ""
    """The newest version when the work landed. Empty if there was none."""


class Landed(Record):
    at: Time
    commit: Short = ""
    landing: Short = ""
    """The value of `spec.landing` that this record is based on."""
    baselines: tuple[Baseline, ...] = Field((), max_length=MAX_BASELINES, json_schema_extra=keyed_by("target"))


class Work(Record):
    landing: Short = ""
    change_request: Short = ""
    version: Short = ""
    landed: Landed | None = None
    unusable: Short = ""
    """The name of an output that is unusable, because it is not one word."""


class ReleaseRow(Record):
    dependency: Short = ""
    """The job whose work must be released. Empty for an entry of `awaits`."""
    target: Short = ""
    repository: Short = ""
    branch: Short = ""
    commit: Short = ""
    wanted: Short = ""
    """The versions that an entry of `awaits` accepts."""
    answer: Answer
    version: Short = ""
    """The release that contains the work."""
    message: Message = ""
    instructions: str = Field("", max_length=4000)
    probed: bool = False
    """The target has a probe, or had one when it was last seen."""
    since: Time | None = None
    released_at: Time | None = None
    work: Work | None = None
    """What the dependency reported. This is kept even if that job is deleted."""


class Hold(Record):
    since: Time | None = None
    reported_at: Time | None = None
    earlier: Duration = 0
    """The total length of earlier holds."""
    shared: bool = False
    """This job is held only because a job that it waits for is held."""


class JobStatus(Record):
    phase: Phase | None = None
    """Where the job is in its life. A final phase never changes."""
    reason: Reason | None = None
    """Why the job waits, or how it ended, in one word."""
    message: Message = ""
    """The cause in a sentence, and what you can do. The wording may change between releases."""
    blocked_by: tuple[Blocker, ...] = Field((), max_length=MAX_BLOCKERS)
    """The objects that the message names as blockers. Empty for a job far back in the queue."""
    queue: Short | None = None
    """The Queue of the job's Pool, if that differs from `spec.queue`."""
    claim: Amounts | None = None
    """The job's total request, including sidecars."""
    claim_source: (
        Annotated[
            dict[str, Literal["Job", "Profile", "Learned", "Measured", "Queue", "Grown"]],
            Field(max_length=64),
        ]
        | None
    ) = None
    """Where each resource in `claim` came from."""
    usage: Amounts | None = None
    """What the running attempt uses, to within 25%."""
    peak: Amounts | None = None
    """The last attempt's peak memory and average CPU, if they were sampled."""
    team: Short | None = None
    """The job's team, if its Queue has `fairShare`."""
    priority: int | None = None
    """The effective priority, if `maxPriority` lowers `spec.priority`."""
    prediction: Prediction | None = None
    """The predicted running time, as of the last change of the reason."""
    estimated_start: Time | None = None
    """When the job should start. Set for the first 32 in line, if it is known, to within 1m or 20% of the wait."""
    first_estimated_start: Time | None = None
    estimated_end: Time | None = None
    """When the job should end, as predicted at its start."""
    backfilled: bool = False
    """The job started in capacity reserved for an earlier job, because it should not delay that job."""
    backfill_until: Time | None = None
    """After this time, no job is backfilled ahead of this job."""
    passed_by: Count = 0
    """How many later jobs started while this job was the head of the Queue."""
    blocked_since: Time | None = None
    """When the job first became the head of the Queue."""
    attempts: Count = 0
    runner: Short | None = None
    """The name of the job's latest Pod, container or process."""
    log_file: Message | None = None
    """For the process backend: the path of the log on the operator's host."""
    started_at: Time | None = None
    """When the job's command first started."""
    waited: Duration | None = None
    """How long the job waited to start, excluding dependencies, pauses, approvals and releases."""
    finished_at: Time | None = None
    exit_code: int | None = None
    caused_by: Short | None = None
    """The job that caused this job to be skipped or cancelled, or whose result a duplicate took."""
    forced: bool = False
    """The job was larger than the budget, so it ran alone."""
    outputs: Outputs | None = None
    """The KEY=VALUE lines that the job wrote to $QEX_OUTPUTS."""
    outputs_cut: bool = False
    """The job wrote too many outputs, so none is passed to other jobs."""
    earlier_attempts: tuple[PastAttempt, ...] = Field((), max_length=MAX_PAST_ATTEMPTS)
    """Where to find the logs of earlier attempts."""
    approval: ApprovalRecord | None = None
    matrix: MatrixRecord | None = None
    workspace: Short | None = None
    """The name of the volume or folder that holds the run's workspace."""
    releases: tuple[ReleaseRow, ...] = Field((), max_length=288)
    """One row for each dependency that must be released, and for each entry of `awaits`."""
    observed_generation: int | None = None
    conditions: Conditions = ()
    """Admitted, Complete, Failed (any other final phase) and Finished. For Flux and Helm: Reconciling, Stalled."""

    order: int | None = None
    """Breaks ties between jobs created in the same second."""
    run: RunAge | None = None
    """When the run's first job was submitted. `inOrder` and `supersede` compare this."""
    withdrawal: Withdrawal | None = None
    """Why the operator is cancelling the job."""
    counted: bool = False
    """The job's matrix has recorded this job, and will not create it again."""
    admission: Admission | None = None
    """The latest admission."""
    external: ExternalStatus | None = None
    """What the operator knows about the external workload. Without this, `spec.external` has no effect."""
    retries: Retries | None = None
    """Retries used so far."""
    delay: Delay | None = None
    """When the next attempt may start, and why it is delayed."""
    requeued_at: Time | None = None
    keeps_locks: bool = False
    """The job is between attempts, and still holds its locks."""
    grown_memory: Bytes | None = None
    """The memory request, as raised after out-of-memory kills."""
    dependencies: tuple[Link, ...] = Field((), max_length=512, json_schema_extra=keyed_by("name"))
    """The jobs that the names in `needs` and `after` refer to."""
    duplicate_of: Link | None = None
    bound_by: Short | None = None
    """This job's UID when `dependencies` was set. If a restore from backup changes the UID, they are set again."""
    hold: Hold | None = None
    """Time spent waiting for a release, or for a job that awaits a release or approval. `maxQueueTime` ignores it."""
    landed: Landed | None = None
    """When and where this job's own work landed."""
    moves_pin: bool = False
    """The job was queued again to replace a git pin with a released version."""
    commit_status: CommitRecord | None = None
    """Whether the final commit status has been posted."""
    notify: bool = False
    """The Queue's `onStop` webhook has not been called for this job yet."""

    @property
    def awaits_a_node(self) -> bool:
        """True if the job is admitted, but still waits, because its Pod has no node."""
        return self.phase is Phase.STARTING and self.reason in WITHOUT_A_NODE

    @property
    def is_endless(self) -> bool:
        """True for work that is not meant to end, such as a Deployment's Pod."""
        return self.external is not None and self.external.endless

    @property
    def unreleased(self) -> list[ReleaseRow]:
        return [row for row in self.releases if row.answer is not Answer.RELEASED]

    @property
    def is_under_way(self) -> bool:
        """True if the job runs, or is about to. The time to estimate is then its end, and no longer its start."""
        return self.phase in ACTIVE and not self.awaits_a_node
