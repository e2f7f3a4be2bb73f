"""Horizontal bars, as SVG."""

from html import escape

_LABELS, _PANEL, _BAR, _ROW = 210, 290, 220, 26
_COLOURS = ("#2b7bba", "#d9822b")


def bars(panels, unit):
    """`panels` has a title for each mapping of labels to values. They share their labels."""
    labels = list(next(iter(panels.values())))
    parts = [_text(10, 52 + row * _ROW, label) for row, label in enumerate(labels)]
    for column, (title, values) in enumerate(panels.items()):
        left = _LABELS + column * _PANEL
        parts.append(_text(left, 24, title, 'font-weight="bold"'))
        for row, value in enumerate(values.values()):
            length, top = _BAR * value / max(values.values()), 38 + row * _ROW
            parts.append(f'<rect x="{left}" y="{top}" width="{length:.0f}" height="18" fill="{_COLOURS[column]}"/>')
            parts.append(_text(left + length + 6, top + 14, f"{value:.1f} {unit}"))
    size = f'width="{_LABELS + len(panels) * _PANEL + 10}" height="{46 + len(labels) * _ROW}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


def _text(x, y, words, style=""):
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'
