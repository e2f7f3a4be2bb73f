"""Stores what only an earlier release, or a cluster without qex's admission policies, would take."""

from contextlib import contextmanager

from qex.api import policy
from support.cluster import ApiError
from support.waiting import eventually

_BINDING = "ValidatingAdmissionPolicyBinding"
_FAULTS = {policy.SIZES: {"resources": {"memroy": 1}}, policy.SPECS: {"upkeep": {"slot": 1}}}


def _refusals(cluster):
    refused = []
    for spec in _FAULTS.values():
        job = {"apiVersion": "qex.dev/v1alpha1", "kind": "QexJob", "metadata": {"name": "trial"}}
        try:
            path = cluster.path("QexJob", namespace="default")
            cluster.request("POST", path, json=job | {"spec": spec | {"script": "true"}}, params={"dryRun": "All"})
        except ApiError as error:
            refused.append(error)
    return len(refused)


@contextmanager
def unguarded(cluster):
    for name in _FAULTS:
        cluster.delete(_BINDING, name)
    try:
        eventually(lambda: _refusals(cluster) == 0)
        yield
    finally:
        cluster.plane.install(each for each in policy.manifests() if each["kind"] == _BINDING)
        eventually(lambda: _refusals(cluster) == len(_FAULTS))
