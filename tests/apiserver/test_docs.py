import pytest
import yaml

from qex.api.crds import KINDS
from qex.api.names import GROUP
from support.docs import PAGES, manifests

MODELS = {kind.kind: kind for kind in KINDS}


@pytest.mark.parametrize("page", [page for page in PAGES if manifests(page)], ids=lambda page: page.name)
def test_the_manifests_in_the_manual_are_taken_and_understood(cluster, page):
    text = "---\n".join(manifests(page))
    cluster.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", input=text)
    for manifest in yaml.safe_load_all(text):
        if manifest["apiVersion"].startswith(GROUP):
            MODELS[manifest["kind"]].model_validate(manifest)
