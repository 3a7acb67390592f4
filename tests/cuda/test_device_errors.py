import subprocess
import sys

import pytest

import gluonlike as mx
from gluonlike import cli, nd, nn
from gluonlike.errors import DeviceError, TraceError
from tests.symbolic.control_flow.blocks import block


def test_without_cupy_the_error_says_what_to_install(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert mx.context.num_gpus() == 0
    with pytest.raises(DeviceError, match=r"gpu\(0\).*CuPy, which is not installed.*cupy-cuda13x"):
        nd.zeros(1, mx.gpu())


def test_without_a_driver_the_error_says_what_to_check(machine):
    machine.has_driver = False
    assert mx.context.num_gpus() == 0
    with pytest.raises(DeviceError, match=r"no usable NVIDIA driver.*nvidia-smi"):
        nd.array([1], mx.gpu())


def test_the_real_cupy_without_a_driver_gives_that_error():
    pytest.importorskip("cupy", reason="needs the real CuPy: run `make test-cuda`")
    if mx.context.num_gpus():
        pytest.skip("needs a machine without a GPU")
    with pytest.raises(DeviceError, match="no usable NVIDIA driver"):
        nd.zeros(1, mx.gpu())


@pytest.mark.parametrize(
    "use",
    [
        lambda ctx: nd.empty(1, ctx),
        lambda ctx: nd.ones(1).as_in_context(ctx),
        lambda ctx: nd.random.normal(ctx=ctx),
        lambda ctx: nn.Dense(1).initialize(ctx=ctx),
        lambda ctx: mx.context.gpu_memory_info(ctx.device_id),
    ],
)
def test_a_missing_device_lists_those_that_exist(use, machine):
    with pytest.raises(DeviceError, match=r"gpu\(2\) is not available: CUDA finds gpu\(0\), gpu\(1\)"):
        use(mx.gpu(2))


@pytest.mark.parametrize("other", [mx.cpu(), mx.gpu(1)], ids=str)
def test_arrays_on_different_devices_are_not_combined(other, machine):
    here, there = nd.ones(2, mx.gpu()), nd.ones(2, other)
    with pytest.raises(DeviceError, match=r"on gpu\(0\) and .pu\(.\). Move one with as_in_context"):
        here + there
    with pytest.raises(DeviceError, match="as_in_context"):
        mx.optimizer.SGD().update(0, here, there, None)


@pytest.mark.parametrize("other", [mx.cpu(), mx.gpu(1)], ids=str)
def test_nor_are_they_in_a_graph(other, machine):
    here, there = nd.ones(2, mx.gpu()), nd.ones(2, other)
    with pytest.raises(DeviceError, match="as_in_context"):
        block(lambda F, x, y: x + y)(here, there)
    with pytest.raises(DeviceError, match="as_in_context"):
        block(lambda F, x: x + there)(here)
    with pytest.raises(TraceError, match="one device"):
        block(lambda F, x: x.as_in_context(other))(here)


@pytest.mark.parametrize(
    "allocate",
    [
        lambda x: x + 1,
        lambda x: nd.zeros(200, x.context),
        lambda x: nd.empty(200, x.context),
        lambda x: nd.ones(200).copyto(x.context),
        lambda x: x.attach_grad(),
    ],
)
def test_running_out_of_memory_names_a_remedy_and_loses_nothing(allocate, machine):
    machine.memory_limit = 1000
    x = nd.ones(200, mx.gpu(1))
    assert mx.context.gpu_memory_info(1) == (200, 1000)
    with pytest.raises(DeviceError, match=r"gpu\(1\) is out of memory.*800 bytes.*smaller batch"):
        allocate(x)
    assert (machine.thread.device_id, x.asnumpy().sum()) == (0, 200)


def test_the_command_line_lists_gpus_and_explains_a_missing_one(machine, capsys):
    cli.main(["info"])
    assert "cpu(0), gpu(0), gpu(1)" in capsys.readouterr().out
    with pytest.raises(SystemExit):
        cli.main(["train-lm", "--device", "gpu:2"])
    assert "CUDA finds gpu(0), gpu(1)" in capsys.readouterr().err


def test_work_on_the_host_never_looks_for_cupy():
    script = """
import sys
class Watch:
    def find_spec(self, name, path, target=None):
        assert not name.startswith("cupy"), name
sys.meta_path.insert(0, Watch())
import gluonlike as mx
net = mx.nn.Embedding(3, 2)
net.initialize()
with mx.autograd.record():
    net(mx.nd.array([1], mx.cpu_pinned())).backward()
mx.Trainer(net.collect_params(), "sgd").step(1)
mx.nd.waitall()
mx.gpu(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
