"""LogTail: the last lines of an attempt that failed, which outlive its Pod.

They are a kind of their own so that reading them is a right of its own. Whoever may read a job need not see its log.
"""

from typing import Any

from qex.api.names import GROUP, VERSION

KIND = "LogTail"
PLURAL = "logtails"
MAX_LINES = 200
MAX_BYTES = 32 * 1024


def definition() -> dict[str, Any]:
    schema = {
        "type": "object",
        "description": "The last lines of a failed attempt's Pod, under that Pod's name. It is deleted with its job.",
        "properties": {"text": {"type": "string", "maxLength": MAX_BYTES}},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{PLURAL}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": KIND, "plural": PLURAL, "singular": KIND.lower()},
            "versions": [{"name": VERSION, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
        },
    }
