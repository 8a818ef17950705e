"""The architecture page shows what Clary really gives, and names files that exist."""

import re
import textwrap

import numpy as np
import pytest

from clary import _core
from clary._kernel import transpile_together
from clary._source import run_text
from support import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def holds(text, excerpt):
    """Whether whole lines of the text are the excerpt, at some indentation."""
    return any("\n" + textwrap.indent(excerpt, " " * depth) in "\n" + text for depth in range(0, 20, 4))


def test_the_ir_and_the_c_are_real(tmp_path, monkeypatch):
    names = run_text(blocks("python")[0], "<architecture>")
    monkeypatch.setenv("CLARY_DUMP_IR", str(tmp_path))
    transpiler = transpile_together([(names["difference"], [np.zeros(8, np.float32)] * 2)])
    targets = _core.Target("gpu"), _core.Target("cpu", float_lanes=8)
    sources = [transpiler.tuned_form(target).source for target in targets]
    assert blocks("c") and blocks("ir")
    for excerpt in blocks("c"):
        assert any(holds(source, excerpt) for source in sources), excerpt
    for block in blocks("ir"):
        title, _, excerpt = block.partition("\n")
        assert excerpt in [path.read_text() for path in tmp_path.glob(f"*.{title.removeprefix('# ')}")], title


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_the_paths_exist(page):
    tops = "benchmarks|docs|manifest|python|runtime|samples|scripts|tests|transpiler"
    paths = re.findall(rf"[` ]((?:{tops})/[\w/.*]*[\w/])", (ROOT / page).read_text(encoding="utf-8"))
    assert paths
    assert [path for path in paths if not any(ROOT.glob(path.rstrip("/")))] == []
