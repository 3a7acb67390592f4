"""Other threads and forked children leave no stale cache and no held lock behind."""

import os
import re
import threading
from pathlib import Path

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn
from gluonlike.kernels.cpu.program import Program
from tests.kernels.support import run_python


def test_a_prediction_during_an_update_leaves_nothing_stale(monkeypatch):
    net, x = nn.HybridSequential(), nd.ones((8, 64))
    net.add(nn.Dense(64, in_units=64), nn.BatchNorm(in_channels=64, epsilon=0, use_global_stats=True))
    net.initialize(mx.init.One())
    net.hybridize()
    trainer = mx.Trainer(net.collect_params(), "sgd", {"learning_rate": 1 / 1024})
    with autograd.record():
        loss = net(x)
    loss.backward()
    run = Program.run

    def predict_first(*arguments):
        monkeypatch.undo()
        (thread := threading.Thread(target=net, args=(x,))).start()
        thread.join()
        run(*arguments)

    monkeypatch.setattr(Program, "run", predict_first)
    trainer.step(1)
    # The gradient is 8 for each weight, bias and beta, and 8 * 64 for each gamma.
    step = 8 / 1024
    np.testing.assert_allclose(net(x).asnumpy(), (64 * (1 - step) - step) * (1 - 64 * step) - step, rtol=1e-6)


FORKING = """
import os, signal, threading, warnings
import gluonlike as mx
from gluonlike import nd, nn

warnings.simplefilter("ignore", DeprecationWarning)
parent, inside, leave = os.getpid(), threading.Event(), threading.Event()

def wait():
    if os.getpid() == parent:
        inside.set()
        leave.wait()

class Slow(mx.init.Initializer):
    def _init_weight(self, name, array):
        {in_initializer}
        array[:] = 1

net = nn.HybridSequential()
net.add(nn.Dense(1), nn.HybridLambda(lambda F, x: ({in_trace}, x)[1]))
net.initialize(Slow())
net.hybridize()
(thread := threading.Thread(target=net, args=(nd.ones((1, 3)),))).start()
inside.wait()
if not (child := os.fork()):
    signal.alarm(60)
    print(net(nd.ones((1, 3))).asscalar(), flush=True)
    os._exit(0)
os.waitpid(child, 0)
leave.set()
thread.join()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.parametrize(("in_trace", "in_initializer"), [("wait()", "None"), ("None", "wait()")])
def test_a_child_runs_a_block_that_another_thread_was_preparing(in_trace, in_initializer):
    assert run_python(FORKING.format(in_trace=in_trace, in_initializer=in_initializer)) == "3.0"


def test_every_plain_lock_is_in_a_file_that_provides_for_fork():
    sources = {path: path.read_text("utf-8") for path in Path(mx.__file__).parent.rglob("*.py")}
    locking = [
        p
        for p, text in sources.items()
        if re.search(r"R?Lock\(\)(?<!SafeLock\(\))|functools\.cached_property\n", text)
    ]
    assert locking
    assert [path for path in locking if not re.search(r"at_fork|after_fork|getpid", sources[path])] == []
