"""This tier runs `qex up`, `qex down` and `qex demo` as a user does."""

import os
import sys

import pytest

from qex.local import tools
from qex.local.cluster import LocalCluster
from qex.local.daemon import end_processes_under
from support.cluster import run

OWN_KUBECONFIG = "# the user's own, which qex neither reads nor writes\n{"


class User:
    """Somebody with a home folder and a kubeconfig of their own, and the Kubernetes programs in the cache."""

    def __init__(self, home):
        self.home = home
        self.local = LocalCluster(home / ".local/state/qex")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "QEX_", "KUBE", "DOCKER_"))}
        self.env = inherited | {"HOME": str(home), "QEX_CACHE": str(tools.cache_dir())}
        (home / ".kube").mkdir(parents=True)
        (home / ".kube/config").write_text(OWN_KUBECONFIG)

    def qex(self, *args, env=None, program=(sys.executable, "-m", "qex"), **options):
        return run([*program, *args], env=self.env | (env or {}), cwd=self.home, timeout=240, **options)

    def kubeconfig_is_untouched(self):
        files = {path.name: path.read_text() for path in (self.home / ".kube").iterdir()}
        return files == {"config": OWN_KUBECONFIG}


def visit(tmp_path_factory):
    tools.ensure()
    user = User(tmp_path_factory.mktemp("user") / "a home")
    yield user
    user.local.down()
    end_processes_under(user.local.jobs)


user = pytest.fixture(visit, name="user")
regular = pytest.fixture(visit, name="regular", scope="module")
