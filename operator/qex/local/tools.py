"""The Kubernetes programs: conda-forge's builds, fetched once into the user's cache."""

import asyncio
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from qex.local import LocalError

USE_KIND = """\
Use a cluster in Docker instead. From a checkout of qex:
  kind create cluster
  kubectl apply --server-side -f crds/
  qex operator"""


@dataclass(frozen=True)
class Toolset:
    folder: str  # names the versions, so that a change of them fetches anew
    packages: tuple[str, ...]


KUBERNETES = Toolset("kubernetes-1.34", ("etcd >=3.4.16,<3.6", "kubernetes-server 1.34.*", "kubernetes-client 1.34.*"))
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
                asyncio.run(_fetch(toolset, prefix))
                complete.touch()
    return prefix / "bin"


async def _fetch(toolset: Toolset, prefix: Path) -> None:
    import rattler  # large, and needed only once
    from rattler import exceptions

    channel = os.environ.get("QEX_CONDA_CHANNEL") or "conda-forge"
    downloads = prefix.parent / "downloads"
    print(f"Fetching {toolset.folder} from {channel} into {prefix}. This happens once.", file=sys.stderr)
    try:
        records = await rattler.solve(
            [channel],
            toolset.packages,
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) // 10**6
        print(f"Downloading {len(records)} packages, {megabytes} MB.", file=sys.stderr)
        await rattler.install(records, prefix, cache_dir=downloads, execute_link_scripts=False)
    except exceptions.SolverError as error:
        raise LocalError(
            f"{channel} has no build of {toolset.folder} for this machine ({rattler.Subdir.current()}).\n"
            f"{str(error).strip()}\n{USE_KIND}"
        ) from error
    except (exceptions.GatewayError, exceptions.InstallerError, exceptions.InvalidChannelError) as error:
        raise LocalError(
            f"Could not fetch from {channel}: {error}\n"
            "Check the network and the free disk space, or set QEX_CONDA_CHANNEL to a mirror's URL."
        ) from error
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
