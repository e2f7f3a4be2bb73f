"""Pauses and resumes a Queue or Pool, and holds a lock."""

from collections.abc import Callable
from http import HTTPStatus

from qex.api.base import Pause
from qex.api.durations import format_time
from qex.api.names import Key
from qex.api.pool import Pool
from qex.api.queue import Queue
from qex.client.endpoints import QUEUES
from qex.client.errors import ActionRefused
from qex.kube.cache import key_of
from qex.kube.client import ApiError, Endpoint, Kube, Raw

_LONGEST_REASON = 512
_TRIES = 20


def terms_of(reason: str | None, until: float | None) -> Pause:
    if reason and (len(reason) > _LONGEST_REASON or reason != reason.encode(errors="replace").decode()):
        raise ActionRefused(f"The reason must be UTF-8 text of at most {_LONGEST_REASON} characters.")
    return Pause(reason=reason or None, until=until)


def is_paused(subject: Queue | Pool, now: float) -> bool:
    return subject.spec.pause is not None and subject.spec.pause.holds_at(now)


async def pause(kube: Kube, endpoint: Endpoint, key: Key, terms: Pause) -> Raw:
    return await kube.patch(endpoint.path(*key), {"spec": _pause_patch(terms)})


async def resume(kube: Kube, endpoint: Endpoint, key: Key) -> Raw:
    return await kube.patch(endpoint.path(*key), {"spec": _pause_patch(None)})


async def replace_pause(
    kube: Kube, endpoint: Endpoint, subject: Raw, *, seen: Pause | None, wanted: Pause | None, now: float
) -> Raw:
    """Sets or ends the pause of a Queue or Pool, but only if its present pause is still the one that the user saw."""

    def edit(stored: Raw) -> Raw:
        given = stored["spec"].get("pause")
        present = terms if given is not None and (terms := Pause.model_validate(given)).holds_at(now) else None
        if (present and present.wire()) == (seen and seen.wire()):
            return _pause_patch(wanted)
        what = "resumed" if present is None else "paused"
        reason = f" Their reason: {present.reason}" if present and present.reason else ""
        raise ActionRefused(f"Nothing was changed, because someone has just {what} {key_of(stored)[1]}.{reason}")

    return await _edit_spec(kube, endpoint, subject, edit)


def _pause_patch(terms: Pause | None) -> Raw:
    if terms is None:
        return {"pause": None}
    return {"pause": {"reason": terms.reason, "until": terms.until and format_time(terms.until, exact=True)}}


async def hold(kube: Kube, queue: Raw, lock: str, terms: Pause) -> Raw:
    return await _edit_holds(kube, queue, lambda holds: [*_without(holds, lock), {"lock": lock} | terms.wire()])


async def lift(kube: Kube, queue: Raw, lock: str) -> Raw:
    return await _edit_holds(kube, queue, lambda holds: _without(holds, lock))


def _without(holds: list[Raw], lock: str) -> list[Raw]:
    return [each for each in holds if each["lock"] != lock]


async def _edit_holds(kube: Kube, queue: Raw, edit: Callable[[list[Raw]], list[Raw]]) -> Raw:
    return await _edit_spec(
        kube, QUEUES, queue, lambda stored: {"holds": edit(stored["spec"].get("holds", [])) or None}
    )


async def _edit_spec(kube: Kube, endpoint: Endpoint, stored: Raw, edit: Callable[[Raw], Raw]) -> Raw:
    """Applies the patch that `edit` makes from the stored object. If the object changes meanwhile, it starts again."""
    path, tries = endpoint.path(*key_of(stored)), _TRIES
    while True:
        version = {"resourceVersion": stored["metadata"]["resourceVersion"]}
        try:
            return await kube.patch(path, {"metadata": version, "spec": edit(stored)})
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT or not (tries := tries - 1):
                raise
        stored = await kube.get(path)
