import subprocess
import sys

CHECK = """
import os, sys
from qex.cli import loading
loading.load("commands.status")
print("pydantic" in sys.modules, os.environ["SSL_CERT_FILE"])
"""


def test_status_loads_no_model_and_leaves_the_environment_as_it_was():
    assert subprocess.check_output([sys.executable, "-c", CHECK], env={"SSL_CERT_FILE": "ours"}) == b"False ours\n"
