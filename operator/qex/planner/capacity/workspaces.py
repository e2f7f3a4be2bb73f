"""Which workspace a job has, and on which nodes that lets it run.

The workspace's node can change with each Pod that mounts it. So it is checked for a whole line in every pass, and is
not a precondition of each job.
"""

from dataclasses import dataclass, replace

from qex.api.job import Job, digest
from qex.api.names import WORKSPACE_PREFIX, Key
from qex.api.pod import NodeTerm
from qex.api.reasons import ACTIVE, Reason
from qex.api.runs import Workspace
from qex.planner.capacity import placement
from qex.planner.capacity.catalog import Catalog
from qex.planner.capacity.request import Request
from qex.planner.capacity.scope import Fleet
from qex.planner.index import run_groups
from qex.planner.inputs.workloads import Machine
from qex.planner.launch import WorkspaceMount
from qex.planner.status import endings
from qex.planner.status.jobs import finish
from qex.planner.steps import Commit, Decisions, WakeOn
from qex.planner.view import View
from qex.planner.waits.base import Wait, listed
from qex.planner.waits.runs import WorkspaceElsewhere, WorkspaceUnplaced

_HOSTNAME = "kubernetes.io/hostname"


@dataclass(frozen=True, slots=True)
class _Tie:
    terms: tuple[NodeTerm, ...]
    node: str | None

    def allows(self, machine: Machine) -> bool:
        return self.node in (None, machine.name) and placement.is_within(machine, self.terms)


def bind(view: View, job: Job) -> Decisions:
    """Gives the job its workspace.

    The name comes from the first job's UID, so a later run of the same name gets a new one.
    """
    if (session := job.spec.session) and session.workspace_of:
        yield from _borrow(view, job, session.workspace_of)
        return
    if not job.spec.workspace:
        return
    if (name := job.status.workspace) is None:
        first = view.first(run_groups.sharing(job))
        name = (first and first.status.workspace) or WORKSPACE_PREFIX + digest(job.uid)
        yield Commit(job.with_status(workspace=name), rests_on=[first.key] if first else [])
    if not view.index.members(admitted := run_groups.admitted_to((job.namespace, name))):
        yield WakeOn(admitted)


def _borrow(view: View, job: Job, owner_name: str) -> Decisions:
    if job.status.workspace:
        return
    owner = view.job((job.namespace, owner_name))
    if owner and owner.status.workspace:
        yield Commit(job.with_status(workspace=owner.status.workspace), rests_on=[owner.key])
    else:
        cause = f"job {owner_name} no longer exists, or has no workspace"
        yield finish(view, job, endings.could_not_start(Reason.START_ERROR, cause))


def key_of(job: Job) -> Key | None:
    """The workspace's namespace and name.

    Another namespace can have a PVC of the same name, such as a restored copy.
    """
    return (job.namespace, name) if (name := job.status.workspace) else None


def in_use(view: View, job: Job) -> Key | None:
    """The job's workspace, once that may decide where the job runs.

    Until then, the jobs of many runs can share one line.
    """
    if (workspace := key_of(job)) is None:
        return None
    is_far_off = any(link.phase is None for link in job.status.dependencies) or job.awaits_approval
    return workspace if not is_far_off and view.index.members(run_groups.admitted_to(workspace)) else None


def mount(view: View, job: Job) -> WorkspaceMount | None:
    if (workspace := key_of(job)) is None:
        return None
    if job.spec.workspace is None:  # It borrows another job's workspace, and must never create one.
        return WorkspaceMount(workspace[1], Workspace(), exists=True)
    exists = bool(view.index.members(run_groups.started_in(workspace)))
    return WorkspaceMount(workspace[1], job.spec.workspace, exists)


def node_selector(view: View, job: Job) -> dict[str, str]:
    """Pins the job to the node that has its workspace attached, which Kubernetes' scheduler does not know."""
    workspace, admission = key_of(job), job.status.admission
    site = view.snapshot.sites.get(admission.backend) if workspace and admission else None
    machine = site.machines.get(_node_in_use(view, workspace) or "") if workspace and site else None
    return {_HOSTNAME: machine.labels[_HOSTNAME]} if machine and _HOSTNAME in machine.labels else {}


def decides_its_node(view: View, job: Job, request: Request) -> bool:
    """Whether the run's other jobs must wait to see where this one lands."""
    return bool((workspace := key_of(job)) and _is_unplaced(view, request, workspace))


def _is_unplaced(view: View, request: Request, workspace: Key) -> bool:
    scope = request.scope
    has_choice = scope.on_nodes and (scope.grows or len(view.snapshot.sites[scope.backend].machines) > 1)
    return has_choice and _is_for_one_node(view, workspace) and _node_in_use(view, workspace) is None


def tied(view: View, catalog: Catalog, request: Request, workspace: Key, job: Job) -> Request | Wait:
    """The request, on the nodes that the workspace allows."""
    first, scope = view.first(run_groups.admitted_to(workspace)), request.scope
    if first and first.status.admission and first.status.admission.backend is not scope.backend:
        return WorkspaceElsewhere(first.status.admission.backend, scope.name)
    if not scope.on_nodes:
        return request
    volume, node = view.snapshot.sites[scope.backend].volumes.get(workspace), _node_in_use(view, workspace)
    starting = view.first(run_groups.mounting(workspace))
    if starting and job.status.phase not in ACTIVE and _is_unplaced(view, request, workspace):
        return WorkspaceUnplaced(starting.key)
    tie = _Tie(volume.terms if volume else (), node)
    return catalog.remembered((request, tie), None, lambda: _narrowed(request, tie))


def _is_for_one_node(view: View, workspace: Key) -> bool:
    """True if only one node at a time can mount the workspace. An unbound volume is assumed to be of that kind."""
    volumes = (site.volumes.get(workspace) for site in view.snapshot.sites.values())
    return all(volume.one_node for volume in volumes if volume)


def _node_in_use(view: View, workspace: Key) -> str | None:
    if not _is_for_one_node(view, workspace):
        return None
    workloads = map(view.workload_of, view.members(run_groups.mounting(workspace)))
    return next((each.machine for each in workloads if each and each.machine), None)


def _narrowed(request: Request, tie: _Tie) -> Request:
    (pods,) = request.pods
    eligible = pods.fleet.machines.values()
    if all(map(tie.allows, eligible)) and not (request.scope.grows and (tie.node or tie.terms)):
        return request
    verdicts = [(each, None if tie.allows(each) else "cannot mount the run's workspace") for each in eligible]
    fleet = Fleet(
        [*verdicts, *(each for each in pods.fleet.excluded if tie.allows(each[0]))], digest(pods.fleet.placement, tie)
    )
    nodes = listed(sorted(fleet.machines), 3) or "no such node exists now"
    unpinned = _narrowed(request, replace(tie, node=None)).pods[0].fleet if tie.node else None
    return replace(request, pods=(replace(pods, fleet=fleet),), tied_to=nodes, fleet_once_unpinned=unpinned)
