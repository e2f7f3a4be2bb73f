import tempfile

import pytest

from support import sandbox
from support.every_example import EveryExample


class TestAsPods(EveryExample):
    @pytest.fixture(autouse=True)
    def _an_ordinary_cluster(self, cluster, tmp_path):
        """With the image, volumes that need no StorageClass, and a GPU."""
        sandbox.import_image("busybox:1.37", sandbox.busybox_rootfs(tmp_path))
        for name in ("example-1", "example-2"):
            spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
            spec["hostPath"] = {"path": tempfile.mkdtemp(dir=sandbox.home())}
            cluster.create({"kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec})
        with sandbox.advertising(cluster, "nvidia.com/gpu", 1):
            yield
