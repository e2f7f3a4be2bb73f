"""The Helm chart, rendered or installed by the real helm."""

import json

import yaml

from qex.local import tools
from support.cluster import ROOT, run

CHART = ROOT / "charts" / "qex"
IMAGE = {"image": {"repository": "registry.example/qex"}}


def helm(*args, values=None, **options):
    given = ["--values=-"] if values else []
    return run([tools.ensure(tools.HELM) / "helm", *args, *given], input=json.dumps(values), **options)


def template(values, **options):
    return helm("template", "qex", CHART, "--namespace=qex-system", "--kube-version=1.34.0", values=values, **options)


def render(**values):
    """Every object of the chart."""
    return [each for each in yaml.safe_load_all(template(IMAGE | values).stdout) if each]


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def alert_rules(**settings):
    """The PrometheusRule, as the content of a rule file."""
    (rule,) = of_kind(render(prometheusRule={"enabled": True, **settings}), "PrometheusRule")
    return rule["spec"]
