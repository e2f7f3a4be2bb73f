import yaml


def file_of(**specs):
    """The text of a file with a QexJob for each name."""
    kind = {"apiVersion": "qex.dev/v1alpha1", "kind": "QexJob"}
    return yaml.safe_dump_all(kind | {"metadata": {"name": name}, "spec": spec} for name, spec in specs.items())
