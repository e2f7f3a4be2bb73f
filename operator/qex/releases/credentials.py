"""Builds the Authorization header from a probe's Secret."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import orjson

from qex.net import Reply, basic_auth
from qex.releases import ProbeError

_PULL_SECRET = ".dockerconfigjson"
_OLD_PULL_SECRET = ".dockercfg"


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

    def for_registry(self, host: str, repository: str) -> str:
        if not self.data.keys() & {_PULL_SECRET, _OLD_PULL_SECRET}:
            return self.for_git()
        try:
            logins = self._logins()
            # As the kubelet does, prefer the most specific key.
            for key in sorted(logins, key=lambda key: (len(_split(key)[1]), "*" not in key), reverse=True):
                if _covers(key, host, repository):
                    return self._login(logins[key], host)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ProbeError(f"Secret {self.name} is not a valid image pull Secret: create it again") from None
        raise ProbeError(f"Secret {self.name} has no login for {host}: add one")

    def _logins(self) -> Any:
        if _PULL_SECRET in self.data:
            return orjson.loads(self.data[_PULL_SECRET])["auths"]
        return orjson.loads(self.data[_OLD_PULL_SECRET])

    def _login(self, entry: Any, host: str) -> str:
        if not entry:
            raise ProbeError(
                f"Secret {self.name} has no password for {host}, because docker kept it in a credential helper:"
                " make the Secret with `kubectl create secret docker-registry --docker-password`"
            )
        if entry.get("auth"):
            return basic_auth(*base64.b64decode(entry["auth"]).decode().split(":", 1))
        return basic_auth(entry["username"], entry["password"])

    def _basic(self) -> str:
        if not (self._value("username") and self._value("password")):
            raise ProbeError(f"Secret {self.name} has neither token nor username and password: add either")
        return basic_auth(self._value("username"), self._value("password"))

    def _value(self, key: str) -> str:
        return self.data.get(key, "").strip("\r\n")


def _split(key: str) -> tuple[str, list[str]]:
    """A login's host, and the path that it is limited to. A leading /v1 or /v2 is not part of that path."""
    host, *path = key.split("://")[-1].lower().rstrip("/").split("/")
    return host, path[1:] if path[:1] in (["v1"], ["v2"]) else path


def _covers(key: str, host: str, repository: str) -> bool:
    pattern, path = _split(key)
    patterns, labels = _registry(pattern).split("."), _registry(host).split(".")
    alike = len(patterns) == len(labels) and (patterns == labels or all(map(fnmatchcase, labels, patterns)))
    return alike and repository.split("/")[: len(path)] == path


def _registry(host: str) -> str:
    """Normalises a registry's host. Docker Hub uses different hosts in image names, for its API and for logins."""
    host = host.removesuffix(":443")
    return "docker.io" if host.endswith(".docker.io") else host


def refusal(reply: Reply) -> ProbeError:
    """The error for a reply whose status is not a success."""
    if reply.status in (401, 403):
        return ProbeError(f"{reply.summary}: give the probe a secretRef with credentials that it accepts")
    if reply.status == 404:
        # A 404 must not mean "no release". That would record an empty baseline, and any old version would then count as
        # a new release.
        return ProbeError(
            f"{reply.summary}: check the address. If nothing is published yet, the first release clears this error"
        )
    return ProbeError(f"{reply.summary}: qex will try again")
