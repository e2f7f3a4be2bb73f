"""Reads the KEY=VALUE lines that a job wrote to $QEX_OUTPUTS."""

import re

from qex.api.job_status import MAX_OUTPUTS
from qex.api.text import printable
from qex.planner.workloads import Ending

_OUTPUT = re.compile(r"\s*([A-Za-z_][\w.-]{0,127})\s*=(.*)", re.ASCII | re.DOTALL)


def are_cut(ending: Ending) -> bool:
    """Then no value can be trusted: its line may be cut itself, or a lost one may have replaced it."""
    matches = filter(None, map(_OUTPUT.fullmatch, ending.outputs.removeprefix("\ufeff").split("\n")))
    values = {match[1]: printable(match[2].strip()) for match in matches}
    too_many = len(values) > MAX_OUTPUTS or any(len(value) > 4096 for value in values.values())
    return too_many or len(ending.outputs.encode(errors="replace")) >= ending.outputs_limit


def parse_outputs(text: str) -> dict[str, str]:
    outputs: dict[str, str] = {}
    for line in text.removeprefix("\ufeff").split("\n"):
        if (match := _OUTPUT.fullmatch(line)) and (match[1] in outputs or len(outputs) < MAX_OUTPUTS):
            outputs[match[1]] = printable(match[2].strip())[:4096]
    return outputs
