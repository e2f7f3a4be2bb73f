"""The parts of a Pod that qex's kinds borrow, and what scheduling needs to know of a Pod template."""

import sys
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator, WithJsonSchema, model_validator

from qex.api.base import Label, Model, Name, Record, Short, checked, rule
from qex.api.names import JOB_CONTAINER
from qex.api.quantities import CPU, NOTHING, Resources
from qex.api.sizes import PodAmounts


class KeySelector(Model):
    name: Name
    key: Short
    optional: bool = False


class FieldSelector(Model):
    field_path: Short
    api_version: Short | None = None


class ResourceFieldSelector(Model):
    resource: Short
    container_name: Short | None = None
    divisor: Annotated[str | int, WithJsonSchema({"x-kubernetes-int-or-string": True})] | None = None


class EnvSource(Model):
    model_config = ConfigDict(
        json_schema_extra=checked(
            rule(
                "[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef),"
                " has(self.resourceFieldRef)].exists_one(x, x)",
                "write one of secretKeyRef, configMapKeyRef, fieldRef and resourceFieldRef",
            )
        )
    )

    secret_key_ref: KeySelector | None = None
    config_map_key_ref: KeySelector | None = None
    field_ref: FieldSelector | None = None
    resource_field_ref: ResourceFieldSelector | None = None


class EnvVar(Model):
    model_config = ConfigDict(
        json_schema_extra=checked(
            rule("!has(self.value) || !has(self.valueFrom)", "write value or valueFrom, not both")
        )
    )

    name: str = Field(max_length=253, pattern=r"^[ -<>-~]+$")
    value: str | None = Field(None, max_length=65536)
    """Passed on untouched: `$(X)` is not expanded."""
    value_from: EnvSource | None = None


class ObjectSelector(Model):
    name: Name
    optional: bool = False


class EnvFrom(Model):
    model_config = ConfigDict(
        json_schema_extra=checked(
            rule("has(self.secretRef) != has(self.configMapRef)", "write one of secretRef and configMapRef")
        )
    )

    prefix: Short | None = None
    secret_ref: ObjectSelector | None = None
    config_map_ref: ObjectSelector | None = None


class Toleration(Model):
    key: Short = ""
    operator: Literal["Equal", "Exists"] = "Equal"
    value: Short = ""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] = ""
    toleration_seconds: int | None = None


class Requirement(Record):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()


class NodeTerm(Record):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class Requirements(Record):
    requests: PodAmounts = NOTHING
    limits: PodAmounts = NOTHING


class Container(Record):
    name: Label
    resources: Requirements = Requirements()
    restart_policy: str | None = None

    @cached_property
    def requests(self) -> Resources:
        """As in Kubernetes, a limit stands in for a missing request. The job's own come from its spec."""
        return NOTHING if self.name == JOB_CONTAINER else Resources(self.resources.limits | self.resources.requests)

    @model_validator(mode="after")
    def _leave_the_claim_to_the_spec(self) -> Self:
        if self.name == JOB_CONTAINER and (self.resources.requests or self.resources.limits.keys() - {CPU}):
            raise ValueError("container `job` takes no resources but limits.cpu: write the claim in spec.resources")
        return self


class _RequiredNodes(Record):
    node_selector_terms: tuple[NodeTerm, ...] = ()


class _NodeAffinity(Record):
    required_during_scheduling_ignored_during_execution: _RequiredNodes = _RequiredNodes()


class _Affinity(Record):
    node_affinity: _NodeAffinity = _NodeAffinity()


def init_requests(containers: Iterable[tuple[Resources, str | None]]) -> tuple[Resources, Resources]:
    """From each init container's requests and restart policy: what stays as sidecars, and the peak on the way."""
    sidecars = peak = NOTHING
    for requests, restart_policy in containers:
        together = Resources.total((sidecars, requests))
        if restart_policy == "Always":
            sidecars = together
        peak = peak.at_least(together)
    return sidecars, peak


class PodShape(Record):
    """Where a Pod may go, and what it needs beside the job's own container."""

    placement: str = ""
    """Equal for templates that would be sized and placed alike, over any Profile's. Empty if it says nothing."""
    node_name: str = ""
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()
    affinity: _Affinity = _Affinity()
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    runtime_class_name: str | None = None
    priority_class_name: str | None = None
    has_deadline: bool = Field(False, alias="activeDeadlineSeconds")
    overhead: PodAmounts = NOTHING
    resources: Requirements = Requirements()
    """Of the Pod as a whole."""

    @property
    def cpu_limit(self) -> int | None:
        """Of the job's own container. It is no part of the claim."""
        return next((each.resources.limits.get(CPU) for each in self.containers if each.name == JOB_CONTAINER), None)

    @property
    def node_terms(self) -> tuple[NodeTerm, ...]:
        required = self.affinity.node_affinity.required_during_scheduling_ignored_during_execution
        return required.node_selector_terms

    @cached_property
    def _requests(self) -> tuple[Resources, Resources]:
        sidecars, peak_before = init_requests((each.requests, each.restart_policy) for each in self.init_containers)
        return Resources.total((sidecars, *(each.requests for each in self.containers))), peak_before

    @property
    def beside(self) -> Resources:
        """What the sidecars request."""
        return self._requests[0]

    def claim_around(self, job: Resources) -> Resources:
        """What the scheduler will count for a Pod whose `job` container requests `job`."""
        beside, before = self._requests
        return Resources.total((job, beside)).at_least(before) if beside or before else job


# How Kubernetes tells the entries of a list apart when it merges. Other lists are replaced.
_MERGE_KEYS = {
    "containers": "name",
    "initContainers": "name",
    "env": "name",
    "volumes": "name",
    "imagePullSecrets": "name",
    "resourceClaims": "name",
    "schedulingGates": "name",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "ports": "containerPort",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
}


def merge(base: Any, over: Any, field: str = "") -> Any:
    """`over` laid on `base`, as a strategic merge patch would. Neither is changed."""
    if isinstance(base, dict) and isinstance(over, dict):
        merged = base | {name: merge(base.get(name), value, name) for name, value in over.items()}
        return {name: value for name, value in merged.items() if value is not None}
    if isinstance(base, list) and isinstance(over, list) and (key := _MERGE_KEYS.get(field)):
        entries: dict[str, Any] = {}
        for entry in (*base, *over):
            name = str(entry.get(key) if isinstance(entry, dict) else entry)
            # A volume has one source, so two of one name cannot be blended.
            entries[name] = entry if field in ("volumes", "env") else merge(entries.get(name), entry)
        return list(entries.values())
    return over


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(entry) for name, entry in value.items() if entry is not None}
    return [_without_nulls(entry) for entry in value] if isinstance(value, list) else value


_OF_A_CONTAINER = dict.fromkeys(("name", "resources", "restartPolicy"))
_PLACING = {
    **dict.fromkeys(("nodeName", "nodeSelector", "tolerations", "runtimeClassName", "priorityClassName")),
    **dict.fromkeys(("activeDeadlineSeconds", "overhead", "resources")),
    "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": None}},
    "containers": _OF_A_CONTAINER,
    "initContainers": _OF_A_CONTAINER,
}


def _pick(value: Any, wanted: dict[str, Any] | None) -> Any:
    """The wanted fields, as they were written: a null or an empty list counts, since it undoes a Profile's setting."""
    if wanted and isinstance(value, list):
        return [_pick(entry, wanted) for entry in value]
    if wanted and isinstance(value, dict):
        picked = {name: _pick(value[name], within) for name, within in wanted.items() if name in value}
        return {name: entry for name, entry in picked.items() if entry != {}}
    return value


def _shape_of(spec: dict[str, Any]) -> PodShape:
    placing = _pick(spec, _PLACING)
    if placing.get("activeDeadlineSeconds") is not None:
        placing["activeDeadlineSeconds"] = True
    telling = dict(placing)
    if telling.get("containers") in ([], [{"name": JOB_CONTAINER}]):
        del telling["containers"]
    placement = sys.intern(orjson.dumps(telling, option=orjson.OPT_SORT_KEYS).decode()) if telling else ""
    return PodShape.model_validate(_without_nulls(placing) | {"placement": placement}, by_name=False)


class Template:
    """A PodTemplateSpec, with the little that the planner reads of it."""

    def __init__(self, written: dict[str, Any]) -> None:
        self.written = written
        """With its nulls, each of which removes a setting of the Profile's."""
        plain = _without_nulls(written)
        self.raw: dict[str, Any] = written if plain == written else plain
        self.shape = _shape_of(written.get("spec") or {})
        spec = self.raw.get("spec", {})
        for container in (*spec.get("containers", ()), *spec.get("initContainers", ())):
            clashes = sorted(container.keys() & {"image", "command", "args"})
            if container["name"] == JOB_CONTAINER and clashes:
                raise ValueError(f"container `job` cannot set {', '.join(clashes)}: write it in the spec itself")

    def under(self, other: "Template | None") -> "Template":
        return Template(merge(self.raw, other.written)) if other else self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.written == other.written


def _parse_template(value: object) -> Template:
    if isinstance(value, Template):
        return value
    if not isinstance(value, dict) or value.keys() - {"metadata", "spec"}:
        raise ValueError("write a Pod template: `metadata` and `spec`, with the Pod's settings under `spec`")
    return Template(value)


_STRINGS = {"type": "object", "maxProperties": 64, "additionalProperties": {"type": "string"}}

PodTemplate = Annotated[
    Template,
    PlainValidator(_parse_template),
    PlainSerializer(lambda template: template.written),
    WithJsonSchema(
        {
            "type": "object",
            "properties": {
                "metadata": {"type": "object", "properties": {"labels": _STRINGS, "annotations": _STRINGS}},
                "spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
            },
            "x-qex-type": "PodTemplateSpec",
        }
    ),
]
