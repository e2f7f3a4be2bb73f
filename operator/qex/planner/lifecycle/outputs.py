"""Reads the KEY=VALUE lines that a job wrote to $QEX_OUTPUTS."""

import re

from qex.api.job_status import MAX_OUTPUTS
from qex.api.text import printable

_OUTPUT = re.compile(r"\s*([A-Za-z_][\w.-]{0,127})\s*=(.*)", re.ASCII | re.DOTALL)


def parse_outputs(text: str) -> dict[str, str]:
    outputs: dict[str, str] = {}
    for line in text.removeprefix("\ufeff").split("\n"):
        if (match := _OUTPUT.fullmatch(line)) and (match[1] in outputs or len(outputs) < MAX_OUTPUTS):
            outputs[match[1]] = printable(match[2].strip())[:4096]
    return outputs
