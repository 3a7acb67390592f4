import re
import shutil
from xml.etree import ElementTree

import pytest

from gluonlike import nn, sym, viz
from gluonlike.errors import ArgumentError

SHAPE = {"data": (1, 3, 8, 8)}


@pytest.fixture
def network():
    conv = sym.Convolution(sym.var("data"), kernel=(3, 3), num_filter=4, name="conv")
    total = sym.elemwise_add(sym.BatchNorm(conv, name="norm"), conv, name="add")
    return sym.FullyConnected(sym.Pooling(total, kernel=(2, 2), name="pool"), num_hidden=5, name="fc")


def summary(capsys, *arguments, **options):
    viz.print_summary(*arguments, **options)
    return [line.split() for line in capsys.readouterr().out.splitlines()[3:] if line[0] not in "=_"]


def test_the_summary_counts_parameters(network, capsys):
    assert summary(capsys, network, SHAPE) == [
        ["data(null)", "3x8x8", "0"],
        ["conv(Convolution)", "4x6x6", str(4 * 3 * 3 * 3 + 4), "data"],
        ["norm(BatchNorm)", "4x6x6", "8", "conv"],
        ["add(elemwise_add)", "4x6x6", "0", "norm"],
        ["conv"],
        ["pool(Pooling)", "4x5x5", "0", "add"],
        ["fc(FullyConnected)", "5", str(5 * 4 * 5 * 5 + 5), "pool"],  # MXNet says 25.
        ["Total", "params:", "625"],
    ]


def test_unknown_counts_are_not_guessed_and_shared_weights_count_once(network, capsys):
    assert summary(capsys, network)[-1][-1] == "?"
    layer = nn.Dense(3, in_units=3)
    assert summary(capsys, layer(layer(sym.var("data"))))[-1][-1] == "12"


def test_columns_end_at_their_positions(network, capsys):
    viz.print_summary(network, line_length=80, positions=[0.25, 0.5, 0.75, 1])
    heading = capsys.readouterr().out.splitlines()[1]
    assert [heading.index(word) for word in ("Output", "Param", "Previous")] == [20, 40, 60]


def test_the_drawing_has_the_graphs_edges_with_shapes_and_types(network):
    pytest.importorskip("graphviz")
    drawing = viz.plot_network(network, "net", "svg", SHAPE, {"data": "float64"}, {"shape": "egg"})
    names = dict(re.findall(r'\t(n\d+) \[label="?(\w+)', drawing.source))
    edges = re.findall(r'(n\d+) -> (n\d+) \[label="(\w+)\\nfloat64"', drawing.source)
    assert [(names[tail], names[head], size) for tail, head, size in edges] == [
        ("data", "conv", "3x8x8"),
        ("conv", "norm", "4x6x6"),
        ("norm", "add", "4x6x6"),
        ("conv", "add", "4x6x6"),
        ("add", "pool", "4x6x6"),
        ("pool", "fc", "4x5x5"),
    ]
    assert (drawing.name, drawing.format, drawing.source.count("shape=egg")) == ("net", "svg", 6)
    assert "conv_weight" not in drawing.source
    assert "conv_weight" in viz.plot_network(network, hide_weights=False).source


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot")
def test_names_stay_text():
    pytest.importorskip("graphviz")
    names = ["<b>bold</b>", 'a"] ; x -> y', "back\\N\\", "a:port", "&lt;", "größe"]
    drawing = viz.plot_network(sym.concat(*map(sym.var, names), name="all"), title='<"t\\>')
    texts = ElementTree.fromstring(drawing.pipe(format="svg")).iterfind(".//{*}text")
    assert sorted(text.text for text in texts) == sorted([*names, "all", "Concat"])


def test_mistakes_are_named(network):
    with pytest.raises(ArgumentError, match=r"net\(sym.var"):
        viz.print_summary(nn.Dense(1))
    with pytest.raises(ArgumentError, match="no input 'image'"):
        viz.print_summary(network, {"image": (1, 3, 8, 8)})
