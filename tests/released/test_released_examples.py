"""The Python examples in the manual of Clary 0.1, and its samples, run unchanged."""

import ast
import re
import zipfile
from pathlib import Path

import pytest

from support import ROOT

RELEASED = zipfile.ZipFile(Path(__file__).parent / "0.1/examples.zip")
NAMES = [name for name in RELEASED.namelist() if name.endswith((".md", ".py"))]


def program(name, text):
    return text if name.endswith(".py") else "".join(re.findall(r"^```python\n(.*?)^```$", text, re.M | re.S))


def released(name):
    return program(name, RELEASED.read(name).decode())


def statements(text):
    return {ast.dump(statement) for statement in ast.parse(text).body}


def is_still_shown(name):
    """If today's page or sample has each of its statements, tests/examples runs them."""
    today = program(name, (ROOT / name).read_text(encoding="utf-8")) if (ROOT / name).exists() else ""
    return statements(released(name)) <= statements(today)


@pytest.mark.parametrize("name", [name for name in NAMES if not is_still_shown(name)])
def test_an_example_that_has_since_changed(name, run_script, tmp_path):
    assert "Warning" not in run_script(released(name), CLARY_CACHE_DIR=tmp_path / "cache").stderr
