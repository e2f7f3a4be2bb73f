"""Imports a command's module quickly. For a command such as `qex status`, that is most of its time."""

import gc
from importlib import import_module
from types import ModuleType


def load(name: str) -> ModuleType:
    # Modules and listed objects live long, and Python's default would walk them again and again, and at exit too.
    gc.disable()
    try:
        return import_module(f"qex.cli.{name}")
    finally:
        gc.freeze()
        gc.set_threshold(20_000, 20, 50)
        gc.enable()
