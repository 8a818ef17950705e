"""Runs the Python examples of each page, in order, as one script."""

import re

import numpy
import pytest

import clary
import clary.random
from support import ROOT

BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """The page with all but its examples blanked, so that a traceback gives the page's own line numbers."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, run, write):
    assert "Warning" not in run(write(f"{page.stem}_examples.py", examples(page))).stderr


def test_the_readme_shows_what_its_example_prints(run, write):
    printed = run(write("readme.py", examples(ROOT / "README.md"))).stdout
    assert f"```c\n{printed.strip()}\n```" in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    device = clary.Device()
    holders = [device, device.define, device.define.code, device.buffer(size=4), device.flags, clary.zeros(1)]
    holders += [clary.Kernel, clary.Program, clary.Graph, clary.Canvas, clary.LocalMemory, clary.Array1D]
    names = {name for holder in [clary, clary.CompileError(""), *holders] for name in dir(holder)}
    inherited = {*dir(str), *dir(int), *dir(Exception), *dir(clary.cl), *dir(numpy)}
    own = {name for name in names - inherited if not name.startswith("_")} | {*clary.random.__all__}
    assert own - set(re.findall(r"\w+", manual)) == set()
