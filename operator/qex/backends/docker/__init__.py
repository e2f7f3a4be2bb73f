"""Runs jobs as containers on the Docker engine that DOCKER_HOST names, which may be another machine's."""

from qex.backends.docker.backend import DockerBackend

__all__ = ["DockerBackend"]
