"""Works out a job's size. Each resource comes from the job, or else its Profile, its history or the Queue's default.

When qex chooses a size itself, from history or after an out-of-memory kill, it stays within every limit on the job.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from qex.api.pod import Template
from qex.api.quantities import CPU, MEMORY, MIB, NOTHING, Resources
from qex.planner.capacity.scope import Fleet, QueueScope
from qex.planner.capacity.teams import TeamTerms
from qex.planner.inputs.history import Past, rounded_up
from qex.planner.inputs.pod_rules import PodRules, SizeRange


@dataclass(frozen=True, slots=True)
class Size:
    claim: Resources
    """The Pod's total request, as kube-scheduler counts it."""
    request: Resources
    """The request of the job's own container."""
    memory_limit: int
    sources: dict[str, str]


def largest_size(
    scope: QueueScope, rules: PodRules, team: TeamTerms, template: Template | None, fleet: Fleet, wanted: Resources
) -> dict[str, int]:
    """Returns the most CPU and memory that the job's container could ever get. Unlimited resources are left out.

    `wanted` is what the container would request if nothing limited it.
    """
    of_pod = [
        scope.largest_pod(fleet, rules.additions.claim(wanted, template)),
        team.fixed_limit,
        rules.size_range.pod_max,
        *(each.hard for each in rules.quotas),
    ]
    beside = rules.additions.beside(template)
    limits = [_less(limit, beside) for limit in of_pod] + [rules.size_range.container_max]
    found = {name: min((limit[name] for limit in limits if name in limit), default=None) for name in (CPU, MEMORY)}
    return {name: most // MIB * MIB if name == MEMORY else most for name, most in found.items() if most is not None}


def size_of(
    scope: QueueScope,
    rules: PodRules,
    team: TeamTerms,
    template: Template | None,
    fleet: Fleet,
    *,
    stated: Mapping[str, int],
    profile: Mapping[str, int],
    past: Past | None,
    grown_memory: int | None,
    runner: bool,
) -> Size:
    defaults = scope.spec.defaults.resources
    least = rules.size_range.container_min
    learned = {name: max(n, least.get(name, 0)) for name in (CPU, MEMORY) if past and (n := past.learned(name))}
    wanted = Resources({**defaults, **learned, **profile, **stated}).at_least(Resources({MEMORY: grown_memory or 0}))
    largest = largest_size(scope, rules, team, template, fleet, wanted) if past or grown_memory else NOTHING

    def capped(name: str, amount: int) -> int:
        return min(amount, largest.get(name) or amount)

    sized = {name: (amount, "Queue") for name, amount in defaults.items()}
    sized |= {name: (capped(name, amount), "Learned") for name, amount in learned.items()}
    sized |= {name: (amount, "Profile") for name, amount in profile.items()}
    if runner:
        of_pod = scope.largest_pod(fleet, rules.additions.claim(wanted, template))
        most_cpu = _less(of_pod, rules.additions.beside(template)).get(CPU, 0)
        if 0 < most_cpu < sized[CPU][0]:
            sized[CPU] = most_cpu, sized[CPU][1]
    sized |= {name: (amount, "Job") for name, amount in stated.items()}
    if grown_memory and (grown := capped(MEMORY, grown_memory)) > sized[MEMORY][0]:
        sized[MEMORY] = grown, "Grown"

    memory, source = sized[MEMORY]
    limit = memory
    if source == "Learned":
        limit = max(memory, capped(MEMORY, defaults[MEMORY]))
        sized[MEMORY] = max(memory, _least(rules.size_range, MEMORY, limit)), source
    if scope.predicts and past and not grown_memory:
        for name in (CPU, MEMORY):
            predicted = past.predicted(name)
            if predicted and (predicted := max(predicted, _least(rules.size_range, name, limit))) < sized[name][0]:
                sized[name] = predicted, "Measured"

    request = Resources({name: amount for name, (amount, _) in sized.items()})
    sources = {name: source for name, (_, source) in sized.items()}
    return Size(rules.additions.claim(request, template), request, limit, sources)


def _less(limit: Mapping[str, int], taken: Resources) -> dict[str, int]:
    return {name: max(0, amount - taken.get(name, 0)) for name, amount in limit.items()}


def _least(accepted: SizeRange, name: str, memory_limit: int) -> int:
    """Returns the smallest request that the namespace allows for a container with this memory limit."""
    least = accepted.container_min.get(name, 0)
    if name == MEMORY and accepted.memory_ratio:
        return max(least, min(rounded_up(MEMORY, memory_limit / accepted.memory_ratio), memory_limit))
    return least
