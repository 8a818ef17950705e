"""The pipeline syntax, and graph files. Neither needs a device."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clary
from clary._graph.graph import STAGES
from clary._graph.syntax import parse_pipeline

VALUES = st.sampled_from(["5", "in.npy", "f[0-9].tif", "4,5", "max(v,fft)", "v!=0", "a=b", "é", "%04d.png"])
SPACED_VALUES = st.sampled_from(["v + 1", "max(v, 2) != 0", "my data, new.npy", "it's.npy"])
STAGE = st.tuples(
    st.sampled_from(list(STAGES)),
    st.dictionaries(st.sampled_from(["path", "raw-width", "set.n"]), VALUES | SPACED_VALUES),
)
# A chain is the chains in its brackets, and the stages after them.
CHAINS = st.recursive(
    st.tuples(st.just([]), st.lists(STAGE, min_size=1, max_size=3)),
    lambda inner: st.tuples(st.lists(inner, min_size=1, max_size=3), st.lists(STAGE, min_size=1, max_size=2)),
    max_leaves=6,
)


def typed(chain, gap):
    group, stages = chain
    parts = [
        " ".join([kind, *(f'{k}="{v}"' if " " in v or "'" in v else f"{k}={v}" for k, v in given.items())])
        for kind, given in stages
    ]
    if group:
        parts.insert(0, f"[{gap()}" + f"{gap()},{gap()}".join(typed(c, gap) for c in group) + f"{gap()}]")
    return f"{gap()}!{gap()}".join(parts)


def flattened(chain, stages):
    group, own = chain
    inputs = [flattened(inner, stages) for inner in group]
    for kind, properties in own:
        stages.append((kind, properties, inputs))
        inputs = [len(stages) - 1]
    return inputs[0]


@given(CHAINS, st.data())
def test_a_pipeline_reads_the_same_as_a_string_or_as_words(chain, data):
    text, expected = typed(chain, lambda: data.draw(st.sampled_from(["", " "]))), []
    flattened(chain, expected)
    assert parse_pipeline([text], STAGES) == expected
    assert parse_pipeline(shlex.split(text), STAGES) == expected


@given(
    st.lists(st.lists(st.sampled_from([*"[],!='\" (", "read", "blur", "path=", "size=", "3"])).map("".join))
)
def test_any_words_give_a_graph_or_a_value_error(words):
    try:
        assert clary.Graph.parse(words).dot().startswith("digraph")
    except ValueError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a stage at the end"),
        ("read path=a !", "expected a stage at the end"),
        ("read path=a ! ! blur", "expected a stage, got '!'"),
        ("read path=a blur", "expected '!' or NAME=VALUE, got 'blur'"),
        ("[read path=a ! blur", "expected '!', ',' or ']'"),
        ("read path='a", "never closed"),
        ("[" * 5000, "at most 50 deep"),
        ("read path=a path=b", "given twice"),
        ("read path=a ! blurr", "unknown stage 'blurr'; did you mean 'blur'?"),
        ("read path=a ! blur sgima=2", "unknown property 'sgima'; did you mean 'sigma'?"),
        ("read path=a ! blur size=4", "must be odd"),
        ("read path=a ! blur sigma=0", "sigma: expected a positive number"),
        ("read path=a ! fft dimensions=4", "from 1 to 3"),
        ("read path=a raw-bitdepth=12", "raw-bitdepth: expected '8' or"),
        ("read path=a ! calculate expression=2.0f*v", "not a Python expression"),
        ("read path=a ! calculate expression='v\nimport os'", "not a Python expression"),
        ("read path=a ! write", "'filename' is needed"),
        ("read path=a ! write filename=%d-%d.npy", "more than one place"),
        ("read path=a ! write filename=a.npy ! blur", "nothing can follow 'write'"),
        ("blur", "takes one input, and has none"),
        ("[read path=a, read path=b] ! blur", "takes one input, and has 2"),
    ],
    ids=lambda value: value[:40],
)
def test_mistakes_in_a_pipeline(text, message):
    with pytest.raises(ValueError) as caught:
        clary.Graph.parse(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[stages.a]", "must begin with `version = 1`"),
        ("version = 2", "is of version 2"),
        ("version = 1\nversion\n", "line 2"),
        ("version = 1\n[stage.a]", "did you mean 'stages'"),
        ("version = 1\nstages = 3", "a table for each stage"),
        ("version = 1\n[stages.a]", "needs a type"),
        ("version = 1\nstages.a = {type='blur', inputs=[1]}", "list of stages' names"),
        ("version = 1\nstages.soft = {type='blur', inputs='sfot'}", "did you mean 'soft'"),
        (
            "version = 1\nstages.a = {type='blur', inputs='b'}\nstages.b = {type='fft', inputs='a'}",
            "cycle: a -> b -> a",
        ),
        ("version = 1\nstages.a = {type='read', path=3}", "a: path: expected some text"),
    ],
)
def test_mistakes_in_a_graph_file(write, text, message):
    with pytest.raises(ValueError, match="graph.toml") as caught:
        clary.Graph.load(write("graph.toml", text))
    assert message in str(caught.value)


def test_a_graph_file_in_another_encoding_is_named(tmp_path):
    (tmp_path / "graph.toml").write_text("version = 1", encoding="utf-16")
    with pytest.raises(ValueError, match="graph.toml: byte 0 is not UTF-8"):
        clary.Graph.load(tmp_path / "graph.toml")


def test_stages_of_one_kind_are_numbered():
    graph = clary.Graph()
    source = graph.add("read", path="a.npy")
    assert [graph.add("blur", source) for _ in range(3)] == ["blur", "blur 2", "blur 3"]


def test_dot_keeps_text_as_text():
    graph = clary.Graph()
    source = graph.add("read", path='a"];\\.npy')
    graph.add("calculate", source, graph.add("blur", source), expression="v0-v1")
    assert graph.dot().splitlines()[3:] == [
        r'  n0 [label="read\npath=a\"];\\.npy"];',
        '  n1 [label="blur"];',
        "  n0 -> n1;",
        r'  n2 [label="calculate\nexpression=v0-v1"];',
        "  n0 -> n2 [label=0];",
        "  n1 -> n2 [label=1];",
        "}",
    ]
