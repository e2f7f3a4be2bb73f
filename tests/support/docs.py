"""The pages of the manual."""

import re
import textwrap

from support.cluster import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def manifests(page):
    blocks = re.findall(r"(?s)```yaml\n(.*?)```", page.read_text())
    return [textwrap.dedent(block) for block in blocks if "apiVersion" in block]
