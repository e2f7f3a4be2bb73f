"""Runs work as Pods."""

from qex.backends.kubernetes.backend import KubernetesBackend

__all__ = ["KubernetesBackend"]
