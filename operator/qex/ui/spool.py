"""A log of any size in a temporary file, so that the browser needs only the lines that it shows."""

import asyncio
import os
import re
from array import array
from tempfile import TemporaryFile

from rich.ansi import AnsiDecoder
from rich.color import Color
from rich.console import Console
from rich.style import Style

from qex.api.text import printable
from qex.kube.client import Raw

MOST_BYTES = 256 << 20
_LONGEST_LINE = 4096
"""Bytes. The rest of a longer one goes on the next row."""
_SEARCHED_AT_A_STRETCH = 5000
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_ROW_ENDS = re.compile(rb"[^\n]{0,%d}\n|[^\n]{%d}[\x80-\xbf]{0,3}(?=[^\n])" % (_LONGEST_LINE, _LONGEST_LINE))
_CONSOLE = Console()


class Spool:
    def __init__(self) -> None:
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115
        self._starts = array("Q", [0])
        self._unended = b""
        self.size = 0

    def __len__(self) -> int:
        """In rows."""
        return len(self._starts) - (not self._unended)

    def close(self) -> None:
        self._file.close()

    def append(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self.size += len(chunk)
        text, base, end = self._unended + chunk, self._starts[-1], 0
        while row := _ROW_ENDS.match(text, end):
            self._starts.append(base + (end := row.end()))
        self._unended = text[end:]

    def rows(self, first: int, count: int) -> list[list[Raw]]:
        """Each as pieces of text with their look. No other escape has any effect."""
        decoder = AnsiDecoder()
        lines = (
            self._read(number, number + 1).rstrip("\r\n") for number in range(first, min(first + count, len(self)))
        )
        return [
            [_piece(each.text, each.style) for each in decoder.decode_line(line).render(_CONSOLE) if each.text]
            for line in lines
        ]

    async def find(self, text: str, start: int, *, backwards: bool) -> int | None:
        """The nearest row from `start` on that has the text, in any letter case. It goes round the end."""
        total, wanted = len(self), text.casefold()
        start = start % total if total else 0
        parts = ((0, start + 1), (start + 1, total)) if backwards else ((start, total), (0, start))
        for low, high in parts:
            order = -1 if backwards else 1
            for first in range(low, high, _SEARCHED_AT_A_STRETCH)[::order]:
                last = min(first + _SEARCHED_AT_A_STRETCH, high)
                if wanted in self._plain(first, last):
                    for number in range(first, last)[::order]:
                        if wanted in self._plain(number, number + 1):
                            return number
                await asyncio.sleep(0)
        return None

    def _plain(self, first: int, last: int) -> str:
        return _ESCAPES.sub("", self._read(first, last)).casefold()

    def _read(self, first: int, last: int) -> str:
        begin, end = self._starts[first], self._starts[last] if last < len(self._starts) else self.size
        self._file.seek(begin)
        data = self._file.read(end - begin)
        self._file.seek(0, os.SEEK_END)
        return data.decode(errors="replace")


def _piece(text: str, style: Style | None) -> Raw:
    piece: Raw = {"text": printable(text.expandtabs())}
    if style:
        piece["marks"] = [name for name in ("bold", "dim", "italic", "underline") if getattr(style, name)]
        piece |= {"colour": _css(style.color), "background": _css(style.bgcolor)}
    return piece


def _css(colour: Color | None) -> str | None:
    """The first sixteen are the page's own, to be legible on it."""
    if colour is None or colour.is_default:
        return None
    if colour.number is not None and colour.number < 16:
        return f"var(--ansi-{colour.number % 8})"
    return colour.get_truecolor().hex
