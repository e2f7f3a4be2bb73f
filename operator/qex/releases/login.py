"""The Authorization header that a probe's Secret stands for."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field

import orjson

from qex.net import Reply, basic_auth
from qex.releases import ProbeError

_PULL_SECRET = ".dockerconfigjson"


@dataclass(frozen=True, slots=True)
class Secret:
    name: str
    data: Mapping[str, str] = field(repr=False)

    def for_http(self) -> str:
        token = self._value("token")
        return f"Bearer {token}" if token else self._basic()

    def for_git(self) -> str:
        # Forges take a token as the password, and most accept any user name with it.
        token = self._value("token")
        return basic_auth(self._value("username") or "x-access-token", token) if token else self._basic()

    def for_registry(self, host: str) -> str:
        if _PULL_SECRET not in self.data:
            return self.for_git()
        try:
            for server, entry in orjson.loads(self.data[_PULL_SECRET])["auths"].items():
                if server.split("://")[-1].partition("/")[0].lower() == host:
                    if entry.get("auth"):
                        return basic_auth(*base64.b64decode(entry["auth"]).decode().split(":", 1))
                    return basic_auth(entry["username"], entry["password"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ProbeError(f"Secret {self.name} is not a valid image pull Secret: create it again") from None
        raise ProbeError(f"Secret {self.name} has no login for {host}: add one")

    def _basic(self) -> str:
        if not (self._value("username") and self._value("password")):
            raise ProbeError(f"Secret {self.name} has neither token nor username and password: add either")
        return basic_auth(self._value("username"), self._value("password"))

    def _value(self, key: str) -> str:
        return self.data.get(key, "").strip("\r\n")


def refusal(reply: Reply) -> ProbeError:
    """For a reply whose status is not a success."""
    if reply.status in (401, 403):
        return ProbeError(f"{reply.summary}: give the probe a secretRef with credentials that it accepts")
    if reply.status == 404:
        # Taking this for "no release" would record an empty baseline, above which any old version lifts a hold.
        return ProbeError(
            f"{reply.summary}: check the address; if nothing is published yet, the first release ends this"
        )
    return ProbeError(f"{reply.summary}: qex will ask again")
