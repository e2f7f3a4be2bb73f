"""Line charts side by side, as SVG."""

from dataclasses import dataclass
from html import escape

_WIDTH, _HEIGHT = 250, 200
_LEFT, _TOP, _PANEL = 58, 36, 330
_COLOURS = ("#2b7bba", "#d9822b", "#555555")


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    x_ticks: dict[float, str]
    """In order. The axis runs from the first to the last."""
    y_ticks: dict[float, str]
    lines: dict[str, list[tuple[float, float]]]


def draw(panels):
    parts = [part for number, panel in enumerate(panels) for part in _panel(panel, _LEFT + number * _PANEL)]
    size = f'width="{len(panels) * _PANEL + 10}" height="{_TOP + _HEIGHT + 48}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


def _panel(panel, left):
    def along(value, ticks):
        return (value - min(ticks)) / (max(ticks) - min(ticks))

    def x(value):
        return left + _WIDTH * along(value, panel.x_ticks)

    def y(value):
        return _TOP + _HEIGHT * (1 - along(value, panel.y_ticks))

    yield _text(left - 44, 20, panel.title, 'font-weight="bold"')
    yield _text(left + _WIDTH / 2, _TOP + _HEIGHT + 38, panel.x_label, 'text-anchor="middle"')
    for value, label in panel.y_ticks.items():
        yield f'<path d="M{left} {y(value):.0f}h{_WIDTH}" stroke="#dddddd"/>'
        yield _text(left - 6, y(value) + 4, label, 'text-anchor="end"')
    for value, label in panel.x_ticks.items():
        yield _text(x(value), _TOP + _HEIGHT + 18, label, 'text-anchor="middle"')
    for number, (name, points) in enumerate(panel.lines.items()):
        path, colour = " ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in points), _COLOURS[number]
        yield f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'
        top = _TOP + _HEIGHT - 16 * (len(panel.lines) - number) + 6
        yield _text(left + _WIDTH, top, name, f'text-anchor="end" fill="{colour}"')


def _text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'
