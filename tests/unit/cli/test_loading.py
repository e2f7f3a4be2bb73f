import subprocess
import sys


def test_status_loads_neither_the_models_nor_the_large_client():
    check = "import sys, qex.cli.commands.status; print({'pydantic', 'aiohttp'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", check]) == b"set()\n"
