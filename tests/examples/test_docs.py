"""Runs the Python examples of each page, in order, as one script."""

import re

import numpy
import pytest

import clary
import clary.random
from support import ROOT

BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """The page with all but its examples blanked, so that a traceback gives the page's own line numbers."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, run, write, tmp_path):
    script = write(f"{page.stem}_examples.py", examples(page))
    assert "Warning" not in run(script, CLARY_CACHE_DIR=tmp_path / "cache").stderr  # One example tunes.


def test_the_readme_shows_what_its_example_prints(run, write):
    printed = run(write("readme.py", examples(ROOT / "README.md"))).stdout
    assert f"```c\n{printed.strip()}\n```" in (ROOT / "README.md").read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)", re.sub(r"`[^`\n]*`", "", prose(page))):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_every_public_name_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    device = clary.Device()
    holders = [device, device.define, device.define.code, device.buffer(size=4), device.flags, clary.zeros(1)]
    holders += [clary.Kernel, clary.Program, clary.Graph, clary.Canvas, clary.LocalMemory, clary.Array1D]
    names = {name for holder in [clary, clary.CompileError(""), *holders] for name in dir(holder)}
    inherited = {*dir(str), *dir(int), *dir(Exception), *dir(clary.cl), *dir(numpy)}
    own = {name for name in names - inherited if not name.startswith("_")} | {*clary.random.__all__}
    assert own - set(re.findall(r"\w+", manual)) == set()
