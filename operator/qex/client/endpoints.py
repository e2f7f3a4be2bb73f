"""Where qex's kinds are served. Spelt out, so that a command which needs no model builds none."""

import re

from qex.api.names import API_VERSION
from qex.kube.client import Endpoint

JOBS = Endpoint(API_VERSION, "qexjobs")
QUEUES = Endpoint(API_VERSION, "qexqueues")
POOLS = Endpoint(API_VERSION, "pools")
TARGETS = Endpoint(API_VERSION, "releasetargets")


def equals(path: str, value: str) -> str:
    """A field selector."""
    return path + "=" + re.sub(r"[\\,=]", r"\\\g<0>", value)
