"""The lower bounds in requirements.txt are true: installed together, they work."""

import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

CLONE = Path(__file__).parents[2]


def lowest_versions():
    project = tomllib.loads((CLONE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = (CLONE / "requirements.txt").read_text(encoding="utf-8").splitlines()
    declared += project["optional-dependencies"]["media"]
    return [re.sub(",.*", "", line).replace(">=", "==") for line in declared]


def test_every_requirement_has_a_lower_bound():
    assert [line for line in lowest_versions() if "==" not in line] == []


@pytest.mark.slow
def test_the_lowest_versions_work():
    # Not in tmp_path, which pytest keeps: on Linux, torch's CUDA build takes several GB.
    with TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "Scripts" if sys.platform == "win32" else "bin", "python")
        install = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*install, "pytest", *lowest_versions()], check=True)
        smoke_tests = [python, "-m", "pytest", Path(__file__).with_name("smoke.py")]
        subprocess.run(smoke_tests, cwd=CLONE, env=os.environ | {"CI": "true"}, check=True)
