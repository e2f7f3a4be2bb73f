"""Reads stored objects. One that cannot be read is kept with as much of it as can, so that its status can say why."""

from functools import lru_cache
from typing import TypeVar, cast

import orjson
from pydantic import ValidationError

from qex.api.base import Meta, Model, Resource, describe_error
from qex.api.job import EDITABLE
from qex.kube.client import Raw
from qex.planner.snapshot import Unreadable

R = TypeVar("R", bound=Resource)

_VITAL = {"phase", "admission"}
"""Without these a job might run twice."""


def read(kind: type[R], raw: Raw) -> R:
    return assemble(kind, Meta.model_validate(raw["metadata"]), read_spec(kind, raw)[0], read_status(kind, raw)[0])


def assemble(kind: type[R], metadata: Meta, spec: Model, status: Model) -> R:
    """Of parts that have been read already."""
    parts: Raw = {"metadata": metadata, "spec": spec, "status": status}
    return cast(R, kind.model_construct(**parts))


def read_spec(kind: type[Resource], raw: Raw) -> tuple[Model, Unreadable | None]:
    return _read_spec(kind, orjson.dumps(raw.get("spec") or {}))


@lru_cache(maxsize=256)  # jobs come in batches with one spec, and then share it
def _read_spec(kind: type[Resource], text: bytes) -> tuple[Model, Unreadable | None]:
    model, raw = _part(kind, "spec"), orjson.loads(text)
    try:
        return model.model_validate(raw), None
    except ValidationError as error:
        faulty = _faulty_fields(error)
        return _salvage(model, raw, faulty), Unreadable(describe_error(error), editable=faulty <= set(EDITABLE))


def read_status(kind: type[Resource], raw: Raw) -> tuple[Model, Unreadable | None]:
    """A part that cannot be read is dropped, and worked out again."""
    model, status = _part(kind, "status"), raw.get("status") or {}
    try:
        return model.model_validate(status), None
    except ValidationError as error:
        faulty = _faulty_fields(error)
        problem = Unreadable(f"status.{describe_error(error)}", editable=False) if faulty & _VITAL else None
        return _salvage(model, status, faulty), problem


def _part(kind: type[Resource], name: str) -> type[Model]:
    return cast(type[Model], kind.model_fields[name].annotation)


def _faulty_fields(error: ValidationError) -> set[str]:
    return {str(problem["loc"][0]) if problem["loc"] else "" for problem in error.errors()}


def _salvage(model: type[Model], raw: Raw, faulty: set[str]) -> Model:
    try:
        return model.model_validate({name: value for name, value in raw.items() if name not in faulty})
    except ValidationError:
        # Enough for the status to be counted on the right Queue, and for a cancel to work.
        names = [name for name in ("queue", "pipeline", "cancel") if name in model.model_fields]
        kept = {name: raw[name] for name in names if name in raw and name not in faulty}
        blanks: Raw = {name: "" for name, field in model.model_fields.items() if field.is_required()}
        return model.model_construct(**blanks | kept)
