"""The Kubernetes programs: conda-forge's builds, fetched once into the user's cache."""

import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from qex.local import LocalError


@dataclass(frozen=True)
class Toolset:
    folder: str  # names the versions, so that a change of them fetches anew
    packages: tuple[str, ...]


# conda-forge has etcd for Arm and macOS only from 3.6 on. Linux on x86-64 stays below that: its clusters were
# made by 3.4, and etcd cannot skip a version.
_ETCD = "etcd >=3.4.16,<3.6" if (platform.system(), platform.machine()) == ("Linux", "x86_64") else "etcd 3.6.*"

KUBERNETES = Toolset("kubernetes-1.34", (_ETCD, "kubernetes-server 1.34.*", "kubernetes-client 1.34.*"))
HELM = Toolset("helm-4", ("kubernetes-helm 4.*",))


def cache_dir() -> Path:
    if chosen := os.environ.get("QEX_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "qex"


def ensure(toolset: Toolset = KUBERNETES) -> Path:
    """The folder that holds the toolset's programs. Any number of processes may ask at once."""
    prefix = cache_dir() / toolset.folder
    complete = prefix / ".complete"
    if not complete.exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.parent / "fetch.lock"):
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted fetch left
                _fetch(toolset, prefix)
                complete.touch()
    return prefix / "bin"


def _fetch(toolset: Toolset, prefix: Path) -> None:
    channel = os.environ.get("QEX_CONDA_CHANNEL") or "conda-forge"
    downloads = prefix.parent / "downloads"
    print(f"Fetching {toolset.folder} from {channel} into {prefix}. This happens once.", file=sys.stderr)
    command = [sys.executable, "-P", "-m", "qex.local.fetch", str(prefix), str(downloads), channel, *toolset.packages]
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
    if done.returncode:
        raise LocalError(done.stdout.strip() or f"The fetch ended with code {done.returncode}. Try again.")
