"""A small Python project in a git repository, for examples/ci.yaml."""

import subprocess

_FILES = {
    "pyproject.toml": """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "greet"
version = "1.2.0"
""",
    "requirements-dev.txt": "ruff\npytest\nhatchling\n",
    "greet/__init__.py": 'WORD = "hello"\n',
    "tests/smoke.py": 'import greet\n\nassert "site" in greet.__file__\n',
    "scripts/publish": '#!/bin/sh\ncp "$1" "$SHELF"\n',
    **{f"tests/test_{name}.py": "import greet\n\n\ndef test_it():\n    assert greet.WORD\n" for name in "abc"},
    "tests/test_shelf.py": 'import os\n\n\ndef test_it():\n    assert os.path.isdir(os.environ["SHELF"])\n',
}


def python_project(folder):
    """Returns the commit. One of its tests fails until the folder $SHELF exists, to which it publishes."""
    for name, text in _FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "scripts/publish").chmod(0o755)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        subprocess.run([*git, *words], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
