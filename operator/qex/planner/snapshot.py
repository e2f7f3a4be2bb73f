"""All that a pass may know."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from qex.api.base import Key
from qex.api.job import Job
from qex.api.pool import Pool
from qex.api.profile import Profile
from qex.api.queue import BackendName, Queue
from qex.api.release_target import ReleaseTarget
from qex.planner.history import Past, Run
from qex.planner.outside import Observation, RepositoryView
from qex.planner.workloads import Site


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Why an object's spec could not be read. The object is in the snapshot with an empty one."""

    error: str
    editable: bool = True


@dataclass(frozen=True, slots=True)
class Unwritable:
    """The API server refuses a job's status, so nothing can be decided for it for now."""

    error: str
    until: float


@dataclass(slots=True)
class Carry:
    """What one pass hands to the next. A restart loses it at no cost but a little time."""

    idle_since: dict[str, float] = field(default_factory=dict)
    """By Queue."""
    runners_named: int = 0
    tidied_at: float = 0
    usage_noted_at: float = 0
    landing: set[Key] = field(default_factory=set)
    """Finished jobs whose baselines are still to be fetched."""


@dataclass(slots=True)
class Snapshot:
    jobs: Mapping[Key, Job] = field(default_factory=dict)
    unfinished: Mapping[Key, Job] | None = field(default=None, kw_only=True)
    """Those of `jobs` that have no final phase, if the caller keeps them apart. It saves reading the others."""
    queues: Mapping[Key, Queue] = field(default_factory=dict)
    profiles: Mapping[Key, Profile] = field(default_factory=dict)
    pools: Mapping[Key, Pool] = field(default_factory=dict)
    targets: Mapping[Key, ReleaseTarget] = field(default_factory=dict)
    unreadable: Mapping[str, Unreadable] = field(default_factory=dict)
    """By uid."""
    unwritable: Mapping[str, Unwritable] = field(default_factory=dict)
    """By uid."""

    sites: Mapping[BackendName, Site] = field(default_factory=dict)
    """The backends that this operator serves."""
    default_backend: BackendName = BackendName.KUBERNETES
    history: Mapping[Key, Past] = field(default_factory=dict)
    """By namespace and lineage."""
    measured: Mapping[str, Run] = field(default_factory=dict)
    """What each workload has used so far, by its name."""

    repositories: Mapping[Key, RepositoryView] = field(default_factory=dict)
    """By Pool."""
    retiring: Collection[str] = ()
    """GitHub runners that are being deregistered."""
    unretirable: Collection[str] = ()
    """GitHub runners that could not be deregistered just now, and so count as busy."""
    observations: Mapping[str, Observation] = field(default_factory=dict)
    """By the ReleaseTarget's uid."""

    runner_prefix: str = "qex-"
    carry: Carry = field(default_factory=Carry)
