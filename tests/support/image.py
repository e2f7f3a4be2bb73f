"""The operator's image, built with no network: its base is this machine's Python, its wheels are .venv's."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support import sandbox
from support.cluster import ROOT

IMAGE = "qex.local/qex:test"
BASE = "qex.local/python:1"
NOT_NEEDED = shutil.ignore_patterns("site-packages", "test", "config-*", "idlelib", "*.opt-?.pyc")


def needed_distributions():
    """What the Dockerfile installs, and what builds qex's own wheel."""
    installed = {canonicalize_name(each.name): each for each in distributions()}
    locked = [line for line in (ROOT / "hack/requirements.txt").read_text().splitlines() if line[0] != "#"]
    pins = map(Requirement, [*locked, "hatchling", *installed["hatchling"].requires])
    names = {canonicalize_name(pin.name) for pin in pins if not pin.marker or pin.marker.evaluate()}
    return [installed[name] for name in names - {"py-rattler"}]


def repack(distribution, folder):
    """Turn an installed distribution back into its wheel."""
    tag = re.findall(r"^Tag: (\S+)", distribution.read_text("WHEEL"), re.MULTILINE)[-1]
    name = canonicalize_name(distribution.name).replace("-", "_")
    with zipfile.ZipFile(folder / f"{name}-{distribution.version}-{tag}.whl", "w") as wheel:
        for file in distribution.files:
            if file.parts[0] != ".." and file.suffix != ".pyc":
                wheel.write(file.locate(), file.as_posix())


def copy_into(rootfs, path):
    target = rootfs / Path(os.path.normpath(path)).relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if Path(path).is_dir():
        shutil.copytree(path, target, ignore=NOT_NEEDED, dirs_exist_ok=True)
    else:
        shutil.copy2(path, target)


def build_base(rootfs):
    sandbox.busybox_rootfs(rootfs)
    python = Path(sys.executable).resolve()
    stdlib = Path(sysconfig.get_path("stdlib"))
    needed = needed_distributions()
    extensions = [file.locate() for each in needed for file in each.files if file.suffix == ".so"]
    binaries = [python, *stdlib.glob("lib-dynload/*.so"), *extensions]
    linked = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    libraries = {path for path in re.findall(r"(/\S+) \(0x", linked) if not path.startswith(sys.prefix)}
    pip_wheels = sysconfig.get_config_var("WHEEL_PKG_DIR")  # where Debian keeps those of ensurepip
    for path in filter(None, [python, stdlib, pip_wheels, *libraries]):
        copy_into(rootfs, path)
    (rootfs / "bin/python3").symlink_to(python)
    (rootfs / "wheels").mkdir()
    for distribution in needed:
        repack(distribution, rootfs / "wheels")
    sandbox.import_image(BASE, rootfs, "ENV PATH=/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels", for_kubelet=False)


def build(name=IMAGE):
    with TemporaryDirectory(dir=sandbox.home()) as folder:
        build_base(Path(folder) / "rootfs")
    arguments = [f"--build-arg=BASE={BASE}", "--build-arg=INSTALL_GIT=false", "--network=none", f"--tag={name}"]
    # The engine's own builder, which needs no plugin.
    subprocess.run(["docker", "build", *arguments, ROOT], env=os.environ | {"DOCKER_BUILDKIT": "0"}, check=True)
    sandbox.share_image(name)
    return name


if __name__ == "__main__":
    if not sandbox.has_node():
        sys.exit("Run this under `hack/sandbox --node`. Anywhere else, `docker build .` builds the image.")
    print(build(*sys.argv[1:2]))
