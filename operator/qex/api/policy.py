"""An admission policy (CEL, no webhook) for what a CRD's own rules cannot see: see `sizes.py`."""

from typing import Any

from qex.api.names import GROUP
from qex.api.quantities import CPU, advice
from qex.api.sizes import PERCENT, RESOURCE_NAME, RESOURCE_NAME_ADVICE

_NAME = f"sizes.{GROUP}"
_API_VERSION = "admissionregistration.k8s.io/v1"
# The schema alone can judge the usual job. And one that was stored before the policy can still be cancelled.
_PLAIN_CPU = "k == 'cpu' && (type(object.spec.resources.cpu) == string || type(object.spec.resources.cpu) == int)"
_USUAL = f"object.spec.?resources.orValue({{}}).all(k, k == 'memory' || {_PLAIN_CPU})"
_BEYOND_DOUBT = f"object.kind == 'QexJob' && ({_USUAL} || object.spec.?cancel.orValue(false))"


def _refuse(variable: str, wrong: str, message: str) -> dict[str, str]:
    entries = f"variables.{variable}"
    offenders = f"{entries}.filter(k, {wrong.replace('VALUE', f'{entries}[k]')})"
    return {
        "expression": f"{offenders}.size() == 0",
        "messageExpression": f"'`' + {offenders}[0] + '` {message}'",
        "message": message,
        "reason": "Invalid",
    }


def manifests() -> list[dict[str, Any]]:
    quantity = "type(VALUE) != map && type(VALUE) != list && isQuantity(string(VALUE))"
    whole = f"{quantity} && quantity(string(VALUE)).isInteger()"
    positive = "quantity(string(VALUE)).isGreaterThan(quantity('0'))"
    share = f"type(VALUE) == string && VALUE.matches('^{PERCENT}$')"
    unknown = f"!k.matches('{RESOURCE_NAME}')"
    extended = "k != 'cpu' && k != 'memory'"
    validations = [
        _refuse("claim", unknown, f"is not a resource: {RESOURCE_NAME_ADVICE}"),
        _refuse("budget", unknown, f"is not a resource: {RESOURCE_NAME_ADVICE}"),
        _refuse("claim", f"k == 'cpu' && !({quantity})", f"is not a quantity: {advice(CPU)}"),
        _refuse("claim", f"{extended} && !({whole} && {positive})", "must be a whole number above 0, such as 1"),
        _refuse("budget", f"{extended} && !({share} || {whole})", "must be a whole number, or a share such as 75%"),
    ]
    matched = {
        "apiGroups": [GROUP],
        "apiVersions": ["*"],
        "operations": ["CREATE", "UPDATE"],
        "resources": ["qexjobs", "profiles", "qexqueues"],
    }
    policy = {
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [matched]},
        "matchConditions": [{"name": "in-doubt", "expression": f"!({_BEYOND_DOUBT})"}],
        "variables": [
            {
                "name": "claim",
                "expression": "object.?spec.?resources.or(object.?spec.?defaults.?resources).orValue({})",
            },
            {"name": "budget", "expression": "object.?spec.?budget.orValue({})"},
        ],
        "validations": validations,
    }
    binding = {"policyName": _NAME, "validationActions": ["Deny"]}
    return [
        {"apiVersion": _API_VERSION, "kind": kind, "metadata": {"name": _NAME}, "spec": spec}
        for kind, spec in (
            ("ValidatingAdmissionPolicy", policy),
            ("ValidatingAdmissionPolicyBinding", binding),
        )
    ]
