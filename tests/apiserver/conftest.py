"""This tier has a real etcd, API server and controller manager, and runs jobs as processes."""

from support.loopback import cluster

__all__ = ["cluster"]
