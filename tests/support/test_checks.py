import sys

import pytest

from gluonlike import MXNetError, sym, viz
from gluonlike.contrib.tensorboard import LogMetricsCallback


@pytest.mark.parametrize(
    ("package", "use"),
    [("graphviz", lambda _: viz.plot_network(sym.var("x"))), ("tensorboardX", LogMetricsCallback)],
)
def test_a_missing_package_is_named_with_its_remedy(package, use, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(MXNetError, match=f"pip install {package}$"):
        use(tmp_path)
