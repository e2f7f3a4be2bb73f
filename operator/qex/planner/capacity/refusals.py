"""After a Pod is rejected, holds back similar Pods, so that not every job in the namespace hits the same error."""

from qex.api.quantities import Resources
from qex.api.text import clause
from qex.planner.capacity.ledger import Ledger
from qex.planner.capacity.request import Request
from qex.planner.inputs.snapshot import Refusal
from qex.planner.inputs.workloads import Cause, Ending, Workload
from qex.planner.steps import Remember
from qex.planner.view import View
from qex.planner.waits.base import Wait
from qex.planner.waits.delays import NamespaceBlocked, OneAtATime, SimilarPodRejected

_QUOTA_RETRY_AFTER = 60
_RETRY_AFTER = 5
_ANSWER_WITHIN = 0.5


def _key(namespace: str, claim: Resources) -> tuple[str, str]:
    return namespace, str(claim)


def note(view: View, workload: Workload, ending: Ending) -> Remember:
    tag, cause = workload.tag, clause(ending.message)
    if ending.cause is Cause.QUOTA:
        version = view.snapshot.sites[workload.backend].rules_of(tag.namespace).quota_version
        refusal = Refusal(cause, view.now + _QUOTA_RETRY_AFTER, version)
    else:
        refusal = Refusal(cause, view.now + _RETRY_AFTER)
    standing = {key: each for key, each in view.carry.refusals.items() if view.now < each.until}
    return Remember(refusals=standing | {_key(tag.namespace, tag.claim): refusal})


def of_statuses(view: View, namespace: str) -> Wait | None:
    cause = view.snapshot.unwritable_namespaces.get(namespace)
    return NamespaceBlocked(namespace, "job status update", cause) if cause else None


def of_pods(view: View, ledger: Ledger, request: Request) -> Wait | None:
    if request.to_create is not None:
        return None
    namespace = request.namespace
    rules = ledger.sites[request.scope.backend].rules_of(namespace)
    if rules.obstacle:
        return NamespaceBlocked(namespace, "Pod", rules.obstacle)
    refusal = view.carry.refusals.get(_key(namespace, request.claim)) if view.carry.refusals else None
    # After the quota changes, the Pods try again one at a time.
    if (
        refusal
        and view.now < refusal.until
        and (ledger.unborn[namespace] or refusal.quota_version in (None, rules.quota_version))
    ):
        return SimilarPodRejected(request.scope.name, namespace, refusal)
    return None


def in_flight(view: View, ledger: Ledger, request: Request) -> OneAtATime | None:
    """Makes a job wait for the namespace's previous Pod to be created, if the API server may be slow there.

    Otherwise admitted jobs without Pods could soon hold the whole budget.
    """
    namespace, unborn = request.namespace, ledger.unborn[request.namespace]
    is_slow = namespace in view.snapshot.slow_namespaces
    is_prompt = request.to_create is not None or ledger.sites[request.scope.backend].rules_of(namespace).prompt
    if not unborn or (is_prompt and not is_slow):
        return None
    until = min(each.unborn_since or 0 for each in unborn) + _ANSWER_WITHIN
    return OneAtATime(request.scope.name, namespace, until if view.now < until and not is_slow else None)
