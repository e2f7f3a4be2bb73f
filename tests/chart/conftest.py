"""The chart's roles and alerts are also tried on a real API server."""

from support.loopback import cluster

__all__ = ["cluster"]
