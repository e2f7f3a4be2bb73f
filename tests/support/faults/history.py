"""What was submitted, and what happened to it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Submitted:
    """One command, or with `members` the matrix, batch Job or group of Pods that stands for several."""

    name: str
    team: str = ""
    """Its namespace."""
    sort: str = "cold"
    holds: dict = field(default_factory=dict)
    """How much of each limit it takes while it runs."""
    seconds: float = 0
    exit_code: int = 0
    needs: tuple = ()
    never_twice: bool = False
    preemptible: bool = False
    members: tuple = ()
    member_of: str | None = None
    branch: str | None = None
    """A later run of the branch may supersede it."""
    run: int = 0
    deploys: bool = False
    """It needs an approval, and follows the deploys of its branch's earlier runs."""
    sees: str = "-"
    """What its workspace and the outputs that it reads should hold."""

    @property
    def is_foreign(self):
        return self.sort in ("batch Job", "gated Pod", "gang")

    @property
    def is_on_github(self):
        return self.sort in ("GitHub", "scale set")


@dataclass
class Run:
    """One execution of a job's command. It was certainly alive from `first` to `last`."""

    job: str
    host: str
    first: float
    last: float
    completed: bool = False
    saw: str = "-"


@dataclass
class History:
    limits: dict = field(default_factory=dict)
    jobs: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)
    phases: dict = field(default_factory=lambda: defaultdict(list))
    """By a QexJob's name and UID."""
    statuses: dict = field(default_factory=dict)
    """The last one seen of each job."""
    approved_at: dict = field(default_factory=dict)
    withdrawn: set = field(default_factory=set)
    """The jobs that a fault deleted or cancelled."""
    harmed: set = field(default_factory=set)
    """The jobs whose Pod or container a fault may have taken."""
    verdicts: Counter = field(default_factory=Counter)
    """The oracle's, by reason and whether it was true."""
    missed: list = field(default_factory=list)
    """The faults whose moment never came."""
    untruths: list = field(default_factory=list)
    evidence: list = field(default_factory=list)
    """The objects that the oracle read, for each pause in which a reason was false."""
    leftovers: list = field(default_factory=list)
