"""The worker threads. Each scenario has a process of its own, as a process has one pool."""

import itertools
import math
import os
import pickle
import sys
import textwrap
import types

import numpy as np
import pytest

from gluonlike.kernels.cpu import thread_pool
from gluonlike.support import processors
from tests.kernels.support import run_python
from tests.ops.harness import VALID, assert_same

PRELUDE = """
import os, signal, threading, time, warnings
import numpy as np
from gluonlike import nd
a, b = (np.random.RandomState(0).randint(-3, 4, shape).astype("float32") for shape in [(150, 90), (90, 700)])
expected = np.einsum("ik,kj->ij", a, b)
def is_right():
    return np.array_equal(nd.dot(nd.array(a), nd.array(b)).asnumpy(), expected)
def workers():
    return sum(thread.name == "gluonlike" for thread in threading.enumerate())
"""
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def run(code, count=3):
    return run_python(PRELUDE + textwrap.dedent(code), OMP_NUM_THREADS=count, OPENBLAS_NUM_THREADS=1)


def test_a_pool_that_works_alone_has_no_workers():
    code = """
        from gluonlike.kernels.cpu.thread_pool import shared_pool
        print(is_right(), workers())
        shared_pool().work_alone()
        print(is_right(), workers())
    """
    assert run(code).split() == ["True", "2", "True", "0"]


def test_results_do_not_depend_on_the_number_of_threads(tmp_path):
    """Threads change the tiles of a product, and with them its rounding. All else is the same to the bit."""
    code = """
        import pickle
        from tests.ops.harness import VALID, run_hybridized
        names = "_matmul", "_sum_over", "_sum_of_squares", "Embedding", "Dropout", "softmax"
        cases = {{
            index: case
            for index, case in enumerate(VALID)
            if case.is_large and (case.op in names or "projection_size" in case.attributes)
        }}
        with open({path!r}, "wb") as file:
            pickle.dump({{index: run_hybridized(case) for index, case in cases.items()}}, file)
        print(workers())
    """
    path, results = tmp_path / "results", []
    for count in 1, 3, 8:
        assert run(code.format(path=str(path)), count) == str(count - 1)
        results.append(pickle.loads(path.read_bytes()))
    alone, *shared = results
    for (index, expected), other in itertools.product(alone.items(), shared):
        if VALID[index].op in ("_matmul", "RNN"):
            assert_same(VALID[index], other[index], expected)
        else:
            np.testing.assert_equal(other[index], expected, VALID[index].id)


def test_a_launch_starts_only_the_threads_that_its_work_pays_for():
    code = """
        for size in 40_000, 90_000, 40_000, 2_000_000:
            print((-nd.ones(size)).asnumpy().sum() == -size, workers())
    """
    few, some, again, many = (line.split() for line in run(code, 16).splitlines())
    assert {few[0], some[0], again[0], many[0]} == {"True"}
    assert int(few[1]) < int(some[1]) == int(again[1]) < int(many[1]) == 15


def test_several_python_threads_compute_at_once():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(4) as executor:
            print(sum(executor.map(lambda _: is_right(), range(200))), workers())
    """
    assert run(code) == "200 2"


def test_idle_workers_sleep_and_wake_again():
    code = """
        from gluonlike.kernels.cpu.thread_pool import shared_pool
        for _ in range(3):
            assert is_right()
            while len(shared_pool()._sleeping) < 2:
                time.sleep(0.01)
        print(workers())
    """
    assert run(code) == "2"


def test_no_worker_falls_asleep_while_a_program_runs():
    code = """
        from gluonlike.kernels.cpu import scheduler, thread_pool
        pool = thread_pool.shared_pool()
        pool._state[scheduler.IN_USE] = 1  # As during a long launch for one thread.
        pool.wake(3)
        time.sleep(0.3)
        print(len(pool._sleeping), pool.awake)
        pool._state[scheduler.IN_USE] = 0
        while len(pool._sleeping) < 2:
            time.sleep(0.01)
    """
    assert run(code) == "0 3"


@needs_fork
def test_parent_and_child_compute_after_a_fork_even_while_other_threads_do():
    code = """
        import sys
        warnings.simplefilter("ignore", DeprecationWarning)
        sys.setswitchinterval(1e-5)
        results, stop = [], threading.Event()
        def compute():
            while not stop.is_set():
                results.append(is_right())
        others = [threading.Thread(target=compute) for _ in range(2)]
        for other in others:
            other.start()
        most = 0
        for _ in range(12):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(0 if is_right() and workers() == 2 else 1)
            results += [os.waitpid(child, 0)[1] == 0, is_right()]
            most = max(most, workers())
        stop.set()
        for other in others:
            other.join()
        print(all(results), most)
    """
    assert run(code) == "True 2"


@needs_fork
def test_a_fork_waits_for_a_thread_that_is_asking_llvm_about_the_processor():
    code = """
        import llvmlite.binding as llvm
        warnings.simplefilter("ignore", DeprecationWarning)
        inside, parent = threading.Event(), os.getpid()
        def linger():
            if os.getpid() == parent and not inside.is_set():
                inside.set()
                time.sleep(0.3)
        llvm.ffi.register_lock_callback(linger, lambda: None)
        threading.Thread(target=is_right).start()
        inside.wait()
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(0 if is_right() else 1)
        print(os.waitpid(child, 0)[1])
    """
    assert run(code) == "0"


def test_stopping_while_a_worker_starts_leaves_no_second_worker_of_its_number():
    code = """
        from gluonlike.kernels.cpu.thread_pool import shared_pool
        pool, start = shared_pool(), threading.Thread.start
        stopper = threading.Thread(target=pool.stop)
        def start_during_a_stop(thread):
            threading.Thread.start = start
            stopper.start()
            stopper.join(0.2)
            start(thread)
        threading.Thread.start = start_during_a_stop
        pool.wake(3)
        stopper.join()
        print(is_right(), workers())
    """
    assert run(code) == "True 2"


def test_the_caller_works_alone_if_no_thread_can_be_started():
    code = """
        def refuse(thread):
            raise RuntimeError("can't start new thread")
        threading.Thread.start = refuse
        print(is_right(), is_right(), workers())
    """
    assert run(code) == "True True 0"


def test_ctrl_c_stops_a_long_program_midway_and_the_pool_goes_on():
    code = """
        from gluonlike.core.types import ArrayType
        from gluonlike.kernels.registry import in_slots
        from gluonlike.kernels.cpu.loops import launch_rows
        from gluonlike.kernels.expression import record
        from gluonlike.core.context import cpu
        from gluonlike.kernels.backend import backend_for
        from gluonlike.kernels.cpu.program import Program
        counters, builder = np.zeros(1 << 24, "float32"), backend_for(cpu()).builder(1)
        operands = in_slots([ArrayType(counters.shape)])
        increment = record(lambda m, x: x + 1, 1)
        for _ in range(2000):
            launch_rows(builder, increment, counters.shape, operands, operands)
        program = Program(builder)
        def interrupt():
            while counters[0] == 0:
                time.sleep(0.001)
            signal.raise_signal(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            program.run([counters])
        except KeyboardInterrupt:
            print(0 < counters.min() == counters.max() < 2000, is_right())
    """
    assert run(code) == "True True"


def test_a_process_exits_cleanly_while_a_daemon_computes_and_can_compute_on_its_way_out():
    code = """
        import atexit
        def compute():
            while True:
                is_right()
        is_right()
        threading.Thread(target=compute, daemon=True).start()
        atexit.register(lambda: print(is_right()))
    """
    assert run(code) == "True"


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, math.inf),
        ({"cpu.max": "max 100000\n"}, math.inf),
        ({"cpu.max": "150000 100000\n"}, 1.5),
        ({"a/b/cpu.max": "400000 100000", "a/cpu.max": "100000 50000", "c/cpu.max": "1 100"}, 2),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, math.inf),
        ({"cpu/job/cpu.cfs_quota_us": "200000\n", "cpu/job/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu.max": "nonsense"}, math.inf),
        ({"cpu.max": "100000 0"}, math.inf),
    ],
)
def test_the_quota_is_the_tightest_of_the_enclosing_cgroups(tmp_path, files, cores):
    for name, text in (files | {"membership": "5:cpuset:/c\n4:cpu,cpuacct:/job\n0::/a/b\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert processors.cgroup_quota(tmp_path, tmp_path / "membership") == cores


@pytest.mark.parametrize(
    ("setting", "quota", "count"),
    [("9", 1, 9), ("4,2", 1, 4), ("", math.inf, 6), ("0", 2.5, 3), ("many", 0.1, 1), ("-2", 100, 6)],
)
def test_the_environment_beats_affinity_and_quota(monkeypatch, setting, quota, count):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    monkeypatch.setattr(thread_pool, "physical_cores", lambda: 6)
    monkeypatch.setattr(thread_pool, "cgroup_quota", lambda: quota)
    assert thread_pool.thread_count.__wrapped__() == count


@pytest.mark.parametrize(
    ("allowed", "cores"), [({0, 1, 2, 3, 4}, 3), ({0, 2}, 1), ({1, 2}, 2), ({0, 2, 8, 9}, 3)]
)
def test_hardware_threads_of_one_core_count_once(monkeypatch, tmp_path, allowed, cores):
    for cpu, siblings in enumerate(["0,2", "1,3", "0,2", "1,3", "4"]):  # Of 8 and 9 nothing is known.
        (folder := tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        (folder / "thread_siblings_list").write_text(siblings + "\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: allowed, raising=False)
    assert processors.physical_cores(topology=tmp_path) == cores


def test_a_system_without_affinity_is_asked_for_its_physical_cores(monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setitem(
        sys.modules, "psutil", types.SimpleNamespace(cpu_count=lambda logical: 14 if logical else 7)
    )
    assert processors.physical_cores() == 7
