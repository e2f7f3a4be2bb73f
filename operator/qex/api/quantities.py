"""Parses and formats Kubernetes quantities.

In memory, CPU is in millicores and everything else in whole units, so sums are exact.
"""

import math
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache

from qex.api.text import one_line, quoted

CPU = "cpu"
MEMORY = "memory"
MIB = 2**20

_MAX_SHOWN = 6
_BINARY = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_DECIMAL = {"E": 10**18, "P": 10**15, "T": 10**12, "G": 10**9, "M": 10**6, "k": 10**3}
_FRACTIONS = {"": Fraction(1), "m": Fraction(1, 10**3), "u": Fraction(1, 10**6), "n": Fraction(1, 10**9)}
_SCALES: dict[str, int | Fraction] = {**_BINARY, **_DECIMAL, **_FRACTIONS}
_QUANTITY = re.compile(r"\+?((?:\d{1,24}\.?\d{0,24}|\.\d{1,24})(?:[eE][-+]?\d{1,2})?)([A-Za-z]{0,2})", re.ASCII)


@lru_cache(maxsize=4096)
def parse_quantity(resource: str, text: str) -> int:
    """Returns the amount, rounded up as in Kubernetes."""
    match = _QUANTITY.fullmatch(text)
    if not match or match[2] not in _SCALES:
        raise ValueError(f"{quoted(text)} is not a quantity: {advice(resource)}")
    return math.ceil(Fraction(match[1]) * _SCALES[match[2]] * (1000 if resource == CPU else 1))


def advice(resource: str) -> str:
    if resource == CPU:
        return "write a number of cores such as 2, 0.5 or 500m"
    if is_bytes(resource):
        return "write a size of at least 1Mi, such as 512Mi or 4Gi (Kubernetes has no MB or GB, and m is not Mi)"
    return "write a whole number such as 1"


def is_bytes(resource: str) -> bool:
    return resource in (MEMORY, "ephemeral-storage") or resource.startswith("hugepages-")


def format_quantity(resource: str, amount: int) -> str:
    """Returns exact text, which `parse_quantity` reads back."""
    if resource == CPU:
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if amount and is_bytes(resource):
        units = [unit for unit in (_BINARY | _DECIMAL).items() if amount % unit[1] == 0]
        if units:
            suffix, scale = max(units, key=lambda unit: unit[1])
            return f"{amount // scale}{suffix}"
    return str(amount)


def readable(resource: str, amount: int) -> str:
    """Returns text for people: exact if that is short, and rounded otherwise."""
    exact = format_quantity(resource, amount)
    if not is_bytes(resource) or len(exact) <= 6:
        return exact
    suffix, scale = next(unit for unit in _BINARY.items() if abs(amount) >= unit[1])
    return f"{amount / scale:.1f}".removesuffix(".0") + suffix


class Resources(dict[str, int]):
    """Amounts by resource name. Instances are shared, so never modify one."""

    __slots__ = ()

    @classmethod
    def parse(cls, quantities: Mapping[str, object]) -> "Resources":
        return cls({name: parse_quantity(name, str(text)) for name, text in quantities.items()})

    @classmethod
    def total(cls, parts: Iterable[Mapping[str, int]]) -> "Resources":
        total = cls()
        for part in parts:
            for name, amount in part.items():
                total[name] = total.get(name, 0) + amount
        return total

    def at_least(self, other: Mapping[str, int]) -> "Resources":
        return Resources(self | {name: max(amount, self.get(name, 0)) for name, amount in other.items()})

    def quantities(self) -> dict[str, str]:
        return {name: format_quantity(name, amount) for name, amount in self.items()}

    def __str__(self) -> str:
        """Returns text that is short enough for a message to hold two of them and some advice."""
        shown, rest = sorted(self)[:_MAX_SHOWN], len(self) - _MAX_SHOWN
        text = ", ".join(f"{one_line(name, 64)} {readable(name, self[name])}" for name in shown)
        return f"{text} and {rest} more" if rest > 0 else text


NOTHING = Resources()
