"""What the kinds share: model settings, bounded strings, metadata, conditions and pauses."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from qex.api.names import Key as Key
from qex.api.text import one_line
from qex.api.time_fields import Time

Name = Annotated[str, Field(max_length=253, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]
Label = Annotated[str, Field(min_length=1, max_length=128)]
Word = Annotated[str, Field(max_length=255, pattern=r"^[^\x00-\x20\x7f-][^\x00-\x20\x7f]*$")]
Short = Annotated[str, Field(max_length=512)]
Message = Annotated[str, Field(max_length=2048)]
Url = Annotated[str, Field(max_length=2048, pattern=r"^https?://[^\x00-\x20\x7f]+$")]
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
Argument = Annotated[str, Field(max_length=65536)]
Argv = Annotated[tuple[Argument, ...], Field(min_length=1, max_length=1024)]


def rule(cel: str, message: str, **more: str) -> dict[str, str]:
    return {"rule": cel, "message": message, **more}


def unchanged(field: str) -> str:
    """CEL for an optional field that stays as it is. The server cannot price `self.?f == oldSelf.?f`."""
    return f"has(self.{field}) ? has(oldSelf.{field}) && self.{field} == oldSelf.{field} : !has(oldSelf.{field})"


def checked(*rules: dict[str, str]) -> dict[str, Any]:
    return {"x-kubernetes-validations": list(rules)}


def keyed_by(*keys: str) -> dict[str, Any]:
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list(keys)}


SHORT_NAME = rule("self.metadata.name.size() <= 63", "shorten the name to 63 characters: it is used as a label's value")


class Model(BaseModel):
    """Frozen, camelCase on the wire, and strict about unknown fields."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def but(self, **changes: Any) -> Self:
        """A copy with these fields changed. Values are in their parsed form, and are not validated."""
        copy = self.model_copy(update=changes)
        for cached in vars(copy).keys() - self.__pydantic_fields__.keys():
            del vars(copy)[cached]
        return copy

    def wire(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class Record(Model):
    """Written by a program, perhaps a newer one, so unknown fields are passed over."""

    model_config = ConfigDict(extra="ignore")


class Condition(Record):
    type: Label
    status: Literal["True", "False"]
    reason: Label
    message: Message = ""
    last_transition_time: Time


Conditions = Annotated[tuple[Condition, ...], Field(max_length=8, json_schema_extra=keyed_by("type"))]


def with_condition(
    conditions: tuple[Condition, ...], type_: str, holds: bool, reason: str, now: float, message: str = ""
) -> tuple[Condition, ...]:
    """Sets one condition, keeping its transition time unless its status changes."""
    status: Literal["True", "False"] = "True" if holds else "False"
    old = next((condition for condition in conditions if condition.type == type_), None)
    if old and (old.status, old.reason, old.message) == (status, reason, message):
        return conditions
    since = old.last_transition_time if old and old.status == status else int(now)
    new = Condition(type=type_, status=status, reason=reason, message=message, last_transition_time=since)
    return tuple(new if each is old else each for each in conditions) if old else (*conditions, new)


class SecretRef(Model):
    name: Name
    """A Secret in the same namespace."""


class Pause(Model):
    reason: Short | None = None
    """Shown to every job that waits."""
    until: Time | None = None
    """When it ends by itself, such as 2030-01-31T06:00:00Z."""

    def holds_at(self, now: float) -> bool:
        return self.until is None or now < self.until


class PastPause(Record):
    start: Time
    end: Time


class PauseRecord(Record):
    paused_since: Time | None = None
    """When the present pause began."""
    pauses: tuple[PastPause, ...] = Field((), max_length=64)
    """Past pauses, as far back as the oldest queued job."""


class Meta(Record):
    name: str
    namespace: str = ""
    uid: str = ""
    generation: int = 1
    resource_version: str = "0"
    creation_timestamp: Time = 0
    deletion_timestamp: Time | None = None
    annotations: Mapping[str, str] | None = None
    finalizers: tuple[str, ...] = ()
    pause_written_at: Time | None = None
    """Dates a pause that began while no operator ran."""

    @model_validator(mode="before")
    @classmethod
    def _keep_what_matters(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        # kubectl's copy of the whole manifest would double the memory that a job takes.
        ours = {key: value for key, value in (raw.get("annotations") or {}).items() if "qex.dev/" in key}
        pausers = (each for each in raw.get("managedFields", ()) if "f:pause" in each["fieldsV1"].get("f:spec", ()))
        written = max((each.get("time", "") for each in pausers), default="")
        return raw | {"annotations": ours or None, "pauseWrittenAt": written or None}


class Resource(Record):
    """A whole object. Subclasses narrow `spec` and `status`, and add the facts that their CRD needs."""

    kind: ClassVar[str]
    plural: ClassVar[str]
    short_name: ClassVar[str]
    namespaced: ClassVar[bool] = True
    columns: ClassVar[tuple[tuple[str, str, str], ...]]
    """Heading, type and JSONPath of what `kubectl get` prints."""
    selectable: ClassVar[tuple[str, ...]] = ()

    metadata: Meta
    spec: Model
    status: Record

    @property
    def key(self) -> Key:
        return self.metadata.namespace, self.metadata.name

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def uid(self) -> str:
        return self.metadata.uid

    def with_status(self, **changes: Any) -> Self:
        return self.but(status=self.status.but(**changes))


AGE_COLUMN = ("Age", "date", ".metadata.creationTimestamp")
READY_COLUMN = ("Ready", "string", '.status.conditions[?(@.type=="Ready")].status')
READY_MESSAGE_COLUMN = ("Message", "string", '.status.conditions[?(@.type=="Ready")].message')


def describe_error(error: ValidationError) -> str:
    """The first few problems as one sentence, each with the path of its field."""
    problems = []
    for problem in error.errors(include_url=False)[:3]:
        path = ".".join(str(step) for step in problem["loc"])
        words = "unknown field" if problem["type"] == "extra_forbidden" else problem["msg"]
        problems.append(f"{path}: " * bool(path) + words.removeprefix("Value error, "))
    return one_line("; ".join(problems), 800)
