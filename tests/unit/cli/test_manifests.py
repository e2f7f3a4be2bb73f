"""`qex submit -f` reads manifests as people save them."""

import io
import json

import pytest
import yaml

from qex.cli import manifests
from qex.cli.failures import Failure
from qex.cli.submitting import fresh_run as making


def job(name, **spec):
    spec = {"command": ["echo", "é"]} | spec
    return {"apiVersion": "qex.dev/v1alpha1", "kind": "QexJob", "metadata": {"name": name}, "spec": spec}


JOBS = [job("build"), job("test", needs=["build", "outside"], consumes={"build": "engine"})]
YAML = yaml.safe_dump_all(JOBS, allow_unicode=True)


def fresh_run(jobs):
    return making.fresh_run(making.by_name(jobs, "it.yaml"), "it.yaml", title="it")


def read(data):
    return making.jobs_in(manifests.read(io.BytesIO(data), "it.yaml"), "it.yaml")


SAVED = {
    "CRLF": YAML.replace("\n", "\r\n").encode(),
    "BOM": YAML.encode("utf-8-sig"),
    "UTF-16": YAML.encode("utf-16"),
    "comments and empty documents": f"# ours\n---\n---\n{YAML}---\n# the end\n".encode(),
    "JSON with tabs": "\n".join(json.dumps(each, indent="\t") for each in JOBS).encode(),
    "a List": json.dumps({"apiVersion": "v1", "kind": "List", "items": JOBS}).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_ordinary_variations_read_alike(way):
    assert read(SAVED[way]) == JOBS


def test_a_key_may_override_one_that_is_merged_in():
    text = b"""
kind: QexJob
deep: {deeper: {small: &small {cpu: 1, memory: 1Gi}, big: &big {<<: *small, cpu: 4}}}
resources: {<<: *big, memory: 2Gi}
"""
    (document,) = manifests.read(io.BytesIO(text), "it.yaml")
    assert document["resources"] == {"cpu": 4, "memory": "2Gi"}


BAD = {
    "has no QexJob": b"# nothing\n",
    "line 2: kind is given twice": b"kind: QexJob\nkind: QexJob\n",
    "line 2: this is not UTF-8": b"kind: QexJob\nname: caf\xe9\n",
    "its kind is 'Pool'": b"kind: Pool\n",
    "alias that contains itself": b"&a [*a]\n",
    "over 8Mi": b" " * (manifests.LARGEST_FILE + 1),
}


@pytest.mark.parametrize("words", BAD)
def test_a_bad_file_is_refused_with_the_cause(words):
    with pytest.raises(Failure, match=words):
        read(BAD[words])


def test_a_fresh_run_renames_its_own_jobs_and_no_others():
    run = fresh_run(JOBS)
    build = run["build"]["metadata"]["name"]
    assert build.startswith("build-")
    wanted = {"needs": [build, "outside"], "consumes": {build: "engine"}, "pipeline": "it-run-" + build[-6:]}
    assert wanted.items() <= run["test"]["spec"].items()
    assert fresh_run(JOBS)["build"]["metadata"]["name"] != build


def test_long_names_stay_apart_and_within_the_limit():
    run = fresh_run([job("x" * 62 + "a"), job("x" * 62 + "b")])
    names = {each["metadata"]["name"] for each in run.values()}
    assert [len(name) for name in names] == [63, 63]


def test_a_cycle_is_refused_with_its_members():
    with pytest.raises(Failure, match="a -> b -> a"):
        fresh_run([job("a", needs=["b"]), job("b", after=["a"])])
