"""The values of `status.phase` and `status.reason`. Users' scripts and alerts depend on them."""

from enum import StrEnum


class Phase(StrEnum):
    QUEUED = "Queued"
    STARTING = "Starting"
    RUNNING = "Running"
    AWAITING_RELEASE = "AwaitingRelease"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    OUT_OF_MEMORY = "OutOfMemory"
    TIMED_OUT = "TimedOut"
    CANCELLED = "Cancelled"
    EXPIRED = "Expired"
    SKIPPED = "Skipped"


WAITING = frozenset({None, Phase.QUEUED})
"""The phases of a queued job. A job has no phase until the operator has seen it."""
ACTIVE = frozenset({Phase.STARTING, Phase.RUNNING})
FINAL = frozenset(Phase) - ACTIVE - {Phase.QUEUED, Phase.AWAITING_RELEASE}
FAILURES = frozenset({Phase.FAILED, Phase.OUT_OF_MEMORY, Phase.TIMED_OUT, Phase.EXPIRED})


class Reason(StrEnum):
    # Why a job waits. If several reasons apply, the first in this list is shown.
    OVERLOADED = "Overloaded"
    INVALID = "Invalid"
    NO_QUEUE = "NoQueue"
    NOT_ALLOWED = "NotAllowed"
    NO_PROFILE = "NoProfile"
    NO_POOL = "NoPool"
    SUSPENDED = "Suspended"
    GATED = "Gated"
    GROUP_INCOMPLETE = "GroupIncomplete"
    DEPENDENCY_MISSING = "DependencyMissing"
    DEPENDENCY = "Dependency"
    RELEASE = "Release"
    DUPLICATE = "Duplicate"
    APPROVAL = "Approval"
    IN_ORDER = "InOrder"
    MATRIX = "Matrix"
    MAX_PARALLEL = "MaxParallel"
    LOCK = "Lock"
    PAUSED = "Paused"
    RUNNER_STARTING = "RunnerStarting"
    BACKOFF = "Backoff"
    QUOTA = "Quota"
    WORKSPACE = "Workspace"
    TEAM_LIMIT = "TeamLimit"
    PULLING_IMAGE = "PullingImage"
    UPKEEP = "Upkeep"
    NO_SLOT = "NoSlot"
    NO_NODE_FITS = "NoNodeFits"
    PARKED = "Parked"
    WAITS_FOR_IDLE = "WaitsForIdle"
    PREEMPTED = "Preempted"
    NODE_LIMIT = "NodeLimit"
    SCALE_UP_FAILED = "ScaleUpFailed"
    FAIR_SHARE = "FairShare"
    CAPACITY = "Capacity"
    PEER = "Peer"
    MACHINE = "Machine"
    PRESSURE = "Pressure"
    BEHIND_HEAD = "BehindHead"
    BEHIND_START = "BehindStart"

    # What delays an attempt in the phase Starting.
    NODE_COMING = "NodeComing"
    UNSCHEDULABLE = "Unschedulable"
    IMAGE_PULL = "ImagePull"
    START_ERROR = "StartError"

    # The state of a current attempt.
    ADMITTED = "Admitted"
    STARTED = "Started"
    STOPPING = "Stopping"
    MACHINE_LOST = "MachineLost"

    # How a job ended.
    COMPLETED = "Completed"
    EXIT_CODE = "ExitCode"
    MEMORY_LIMIT = "MemoryLimit"
    TIMEOUT = "Timeout"
    CANCELLED = "Cancelled"
    DELETED = "Deleted"
    DISRUPTED = "Disrupted"
    MAX_QUEUE_TIME = "MaxQueueTime"
    DEPENDENCY_FAILED = "DependencyFailed"
    CONDITION_FALSE = "ConditionFalse"
    OUTPUT_MISSING = "OutputMissing"
    SUPERSEDED = "Superseded"
    MATRIX_FAILED = "MatrixFailed"
    FAIL_FAST = "FailFast"
    CYCLE = "Cycle"
    OVERSIZED = "Oversized"


FOR_CAPACITY = frozenset(
    {Reason.PREEMPTED, Reason.FAIR_SHARE, Reason.CAPACITY, Reason.BEHIND_HEAD, Reason.BEHIND_START}
)
"""The job waits for capacity that other jobs of its Queue use, or are due to get first."""
FOR_A_NODE = frozenset({Reason.PEER, Reason.MACHINE, Reason.PRESSURE})
"""The job fits its Queue's budget, but something outside the Queue leaves no node free for it."""
WITHOUT_A_NODE = frozenset(
    {Reason.NODE_COMING, Reason.UNSCHEDULABLE, Reason.NODE_LIMIT, Reason.SCALE_UP_FAILED, Reason.NO_NODE_FITS}
)
"""In the phase Starting, these mean that the job's Pod is not bound."""


def ended_well(phase: Phase | None, reason: Reason | None) -> bool:
    """True if the job succeeded, or was skipped by its `when` condition, which is not a failure."""
    return phase is Phase.SUCCEEDED or reason is Reason.CONDITION_FALSE


class Answer(StrEnum):
    """The state of one release that a job waits for."""

    RELEASED = "released"
    NOT_RELEASED = "not-released"
    AWAITING_HUMAN_STEP = "awaiting-human-step"
    NOT_LANDED = "not-landed"
    NOT_ANSWERED = "not-answered"
    NO_ANSWER_YET = "no-answer-yet"
