"""Whether an operator runs, as its Lease tells."""

from dataclasses import dataclass

from qex.cli.session import Session, note
from qex.client.lease import NO_OPERATOR as NO_OPERATOR
from qex.client.lease import held_lease
from qex.kube.client import ApiError


@dataclass(frozen=True)
class Presence:
    running: bool | None
    """None if the Lease cannot be read."""
    leader: str | None = None
    namespace: str | None = None

    @property
    def absent(self) -> bool:
        return self.running is False


async def presence(session: Session) -> Presence:
    try:
        held = await held_lease(session.kube, session.now)
    except ApiError:
        return Presence(None)
    return Presence(True, held["spec"]["holderIdentity"], held["metadata"]["namespace"]) if held else Presence(False)


async def warn_if_absent(session: Session) -> None:
    if (await presence(session)).absent:
        note(NO_OPERATOR)
