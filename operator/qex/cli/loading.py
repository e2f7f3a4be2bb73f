"""Imports a command's module quickly. For a command such as `qex status`, that is most of its time."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

_ASK_ONLY_THE_CLUSTER = {"commands.status", "commands.listing", "commands.runs", "commands.why"}
_CA_FILE = "SSL_CERT_FILE"


def load(name: str) -> ModuleType:
    # Modules and listed objects live long, and Python's default would walk them again and again, and at exit too.
    gc.disable()
    try:
        if name in _ASK_ONLY_THE_CLUSTER:
            with _no_ca_file():
                import_module("aiohttp")
        return import_module(f"qex.cli.{name}")
    finally:
        gc.freeze()
        gc.set_threshold(20_000, 20, 50)
        gc.enable()


@contextmanager
def _no_ca_file() -> Iterator[None]:
    """On import, aiohttp parses the system's authorities twice, for defaults that the cluster's client never uses."""
    before = os.environ.get(_CA_FILE)
    os.environ[_CA_FILE] = os.devnull
    try:
        yield
    finally:
        del os.environ[_CA_FILE]
        if before is not None:
            os.environ[_CA_FILE] = before
