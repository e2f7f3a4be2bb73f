"""Lays one Pod template over another, as Kubernetes would."""

from typing import Any

# How Kubernetes tells the entries of a list apart when it merges. Other lists are replaced.
MERGE_KEYS = {
    "containers": "name",
    "initContainers": "name",
    "env": "name",
    "volumes": "name",
    "imagePullSecrets": "name",
    "resourceClaims": "name",
    "schedulingGates": "name",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "ports": "containerPort",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
}


def merge(base: Any, over: Any, field: str = "") -> Any:
    """`over` laid on `base`, as a strategic merge patch would. Neither is changed."""
    if isinstance(base, dict) and isinstance(over, dict):
        merged = base | {name: merge(base.get(name), value, name) for name, value in over.items()}
        return {name: value for name, value in merged.items() if value is not None}
    if isinstance(base, list) and isinstance(over, list) and (key := MERGE_KEYS.get(field)):
        entries: dict[str, Any] = {}
        for entry in (*base, *over):
            name = str(entry.get(key) if isinstance(entry, dict) else entry)
            # A volume has one source, so two of one name cannot be blended.
            entries[name] = entry if field in ("volumes", "env") else merge(entries.get(name), entry)
        return list(entries.values())
    return over


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_nulls(entry) for name, entry in value.items() if entry is not None}
    return [without_nulls(entry) for entry in value] if isinstance(value, list) else value
