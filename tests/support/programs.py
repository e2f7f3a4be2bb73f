"""Programs that only tests need: the machine's own, or else conda-forge's."""

import shutil

from qex.local import tools

_TOOLSETS = {"prometheus": tools.Toolset("prometheus", ("prometheus >=2.34",)), "jq": tools.Toolset("jq", ("jq",))}
UNFETCHABLE = {"docker-registry": "docker-registry", "promtool": "prometheus"}
"""Those that conda-forge lacks, each with the Debian package that brings it."""


def program(name):
    return shutil.which(name) or tools.ensure(_TOOLSETS[name]) / name
