"""Workers in programs of their own, which can be interrupted, killed, or started another way."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and process groups")

STUCK = """
import time, numpy as np
from gluonlike.data import DataLoader, SimpleDataset

dataset = SimpleDataset(range(9)).transform(lambda i: np.ones(99_999) if i != 2 else time.sleep(600))
try:
    for number, _ in enumerate(DataLoader(dataset, 1, num_workers=2)):
        if number == 1:
            print("running", flush=True)
except KeyboardInterrupt:
    print("interrupted")
"""

AFTER_KERNELS = """
import threading, numpy as np
from gluonlike import nd, nn
from gluonlike.data import DataLoader, SimpleDataset

net = nn.Dense(300, in_units=300, use_bias=False)
net.initialize()
net.hybridize()
x = nd.ones((200, 300))
net(x)
assert threading.active_count() > 1
expected = np.ones((200, 300)) @ net.weight.data().asnumpy().T
dataset = SimpleDataset([50, 200]).transform(lambda rows: (net(x[:rows]), threading.active_count()))
for (result, threads) in DataLoader(dataset, 1, num_workers=2):
    np.testing.assert_allclose(result[0].asnumpy(), expected[: result.shape[1]], atol=1e-4)
    print(threads.asscalar())
np.testing.assert_allclose(net(x).asnumpy(), expected, atol=1e-4)
"""

SPAWNED = """
import multiprocessing, os
if "FAIL_TO_START" in os.environ:
    os._exit(5)
import gluonlike
from gluonlike.data import DataLoader, SimpleDataset, WorkerError

def load(index):
    import mxnet
    return mxnet.nd.full(99_999, index)

if __name__ == "__main__":
    gluonlike.alias_mxnet()
    multiprocessing.set_start_method("spawn")
    loader = DataLoader(SimpleDataset([3, 4]).transform(load), 1, num_workers=1)
    print([int(batch.max().asscalar()) for batch in loader])
    try:
        list(DataLoader([1], 1, batchify_fn=lambda samples: samples, num_workers=1))
    except WorkerError as error:
        print("thread_pool=True" in str(error))
    os.environ["FAIL_TO_START"] = "1"
    try:
        list(DataLoader(list(range(500_000)), 1, num_workers=1))
    except WorkerError as error:
        print("exited with status 5" in str(error))
"""


@contextlib.contextmanager
def running(folder, source, **environment):
    (folder / "program.py").write_text(source)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])} | environment
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, folder / "program.py"]

    def hear_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell makes its background jobs ignore them.

    with subprocess.Popen(
        command, env=environment, start_new_session=True, preexec_fn=hear_interrupts, **pipes
    ) as program:
        try:
            yield program
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(program.pid, signal.SIGKILL)
            raise


# Workers inherit the pipes, so `communicate` returns only once all of them have ended.


def test_ctrl_c_ends_the_workers_in_silence(tmp_path):
    with running(tmp_path, STUCK) as program:
        assert program.stdout.readline() == "running\n"
        os.killpg(program.pid, signal.SIGINT)
        assert program.communicate(timeout=60) == ("interrupted\n", "")


def test_workers_do_not_outlive_a_killed_parent(tmp_path):
    with running(tmp_path, STUCK) as program:
        assert program.stdout.readline() == "running\n"
        program.kill()
        assert program.communicate(timeout=60) == ("", "")


def test_workers_run_kernels_on_one_thread_after_the_pool_has_started(tmp_path):
    with running(tmp_path, AFTER_KERNELS, OMP_NUM_THREADS="3") as program:
        assert program.communicate(timeout=120) == ("2\n2\n", "")  # The other thread listens for tasks.
        assert program.returncode == 0


def test_spawned_workers_see_the_mxnet_alias_and_report_failing_to_start(tmp_path):
    with running(tmp_path, SPAWNED) as program:
        assert program.communicate(timeout=120) == ("[3, 4]\nTrue\nTrue\n", "")
