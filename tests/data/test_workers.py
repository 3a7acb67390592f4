import multiprocessing
import multiprocessing.pool
import os
import random
import signal
import sys
import threading
import time

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd
from gluonlike.core import rng
from gluonlike.data import DataLoader, RecordFileDataset, SimpleDataset, WorkerError, WorkerTimeout
from gluonlike.gluon.data import dataloader
from tests.formats.recordio_sample import CONTENTS, SAMPLE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")
both_kinds = pytest.mark.parametrize("thread_pool", [False, True], ids=["processes", "threads"])


def computed(fn, count=8):
    return SimpleDataset(range(count)).transform(fn)


def values(loader):
    return [batch.asnumpy().tolist() for batch in loader]


def descriptors():
    return len(os.listdir("/proc/self/fd"))


@pytest.fixture(autouse=True)
def no_worker_is_left():
    yield
    assert multiprocessing.active_children() == []


@both_kinds
@pytest.mark.parametrize("prefetch", [None, 0, 50])
def test_batches_come_in_order_on_every_pass(thread_pool, prefetch):
    def early_ones_are_slow(index):
        time.sleep(0.02 * (index == 0))
        return index * 10

    options = {"num_workers": 3, "thread_pool": thread_pool, "prefetch": prefetch}
    loader = DataLoader(computed(early_ones_are_slow, 5), 2, **options)
    assert values(loader) == values(loader) == [[0, 10], [20, 30], [40]]


def test_large_batches_arrive_whole_and_writable_and_hold_no_descriptor():
    def batchify(samples):
        large = np.arange(70_000) + samples[0]
        return {
            "array": nd.array(large),
            "numpy": large,
            "small": nd.array(samples, dtype="int8"),
            "text": "é",
        }

    before = descriptors()
    batches = list(DataLoader(range(4), 1, batchify_fn=batchify, num_workers=2))
    assert descriptors() <= before
    for index, batch in enumerate(batches):
        batch["array"] += 1
        np.testing.assert_array_equal(batch["array"].asnumpy(), np.arange(70_000) + index + 1)
        np.testing.assert_array_equal(batch["numpy"], np.arange(70_000) + index)
        assert (batch["small"].dtype, batch["small"].asscalar(), batch["text"]) == (np.int8, index, "é")


def test_tasks_and_batches_that_overfill_the_pipes_do_not_block_each_other():
    loader = DataLoader(range(10**6), 250_000, batchify_fn=list, num_workers=1, prefetch=4, timeout=20)
    assert [batch[-1] for batch in loader] == [249_999, 499_999, 749_999, 999_999]


@both_kinds
def test_the_seed_fixes_order_and_augmentation_for_any_number_of_workers(thread_pool):
    def noisy(index):
        own = [index, nd.random.uniform().asscalar(), rng.numpy_generator().random()]
        return own if thread_pool else [*own, np.random.rand(), random.random()]

    def two_passes(num_workers):
        mx.random.seed(7)
        loader = DataLoader(computed(noisy), 2, True, num_workers=num_workers, thread_pool=thread_pool)
        return np.array(values(loader) + values(loader)).reshape(16, -1)

    untouched = random.getstate(), np.random.get_state()[1].tolist()
    drawn = two_passes(3)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == untouched
    np.testing.assert_array_equal(two_passes(1), drawn)
    np.testing.assert_array_equal(two_passes(0)[:8, 0], drawn[:8, 0])
    assert len(np.unique(drawn[:, 1:])) == drawn[:, 1:].size


@both_kinds
def test_workers_start_outside_the_scopes_around_the_loop(thread_pool):
    scopes = computed(lambda _: [autograd.is_recording(), mx.current_context().device_id], 1)
    with autograd.record(), mx.cpu(3):
        assert values(DataLoader(scopes, 1, num_workers=1, thread_pool=thread_pool)) == [[[0, 0]]]


@both_kinds
def test_an_exception_keeps_its_class_and_names_the_worker_and_the_samples(thread_pool):
    batches = iter(DataLoader(computed(lambda i: 6 // (i - 3)), 2, num_workers=2, thread_pool=thread_pool))
    assert next(batches).asnumpy().tolist() == [-2, -3]
    with pytest.raises(ZeroDivisionError, match=r"DataLoader (worker|thread) 1.*samples \[2, 3\]") as caught:
        next(batches)
    assert thread_pool or "6 // (i - 3)" in caught.value.__notes__[0]


@both_kinds
def test_a_stray_stop_iteration_does_not_end_the_pass_quietly(thread_pool):
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(DataLoader(computed(lambda _: next(iter(()))), 2, num_workers=1, thread_pool=thread_pool))


def test_what_cannot_be_pickled_is_still_reported():
    class LocalError(Exception):
        pass

    def fail(_):
        raise LocalError("the cause")

    with pytest.raises(WorkerError, match="LocalError: the cause"):
        list(DataLoader(computed(fail), 2, num_workers=1))
    with pytest.raises(WorkerError, match=r"cannot be sent.*lock"):
        list(DataLoader([1], 1, batchify_fn=lambda _: threading.Lock(), num_workers=1))


@pytest.mark.parametrize(
    ("die", "message"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "killed by SIGKILL.*memory"),
        (lambda: sys.exit(3), "exited with status 3"),
    ],
)
@pytest.mark.parametrize("other_is_stuck", [False, True])
def test_a_dead_worker_is_named_without_waiting_for_the_timeout(die, message, other_is_stuck):
    dataset = computed(lambda index: die() if index == 1 else time.sleep(600 * other_is_stuck) or 0)
    with pytest.raises(WorkerError, match=rf"worker 1 \(pid \d+\) .*{message}"):
        list(DataLoader(dataset, 1, num_workers=2, timeout=20))


@both_kinds
def test_a_stuck_worker_times_out(thread_pool):
    release = threading.Event()
    loader = DataLoader(
        computed(lambda _: release.wait()), 1, num_workers=1, thread_pool=thread_pool, timeout=0.1
    )
    with pytest.raises(WorkerTimeout, match=r"within 0\.1 seconds") as caught:
        list(loader)
    release.set()
    assert isinstance(caught.value, multiprocessing.TimeoutError)


@both_kinds
def test_an_abandoned_pass_ends_its_workers_and_leaves_others_running(thread_pool):
    before, threads = descriptors(), set(threading.enumerate())
    loader = DataLoader(np.ones((9, 20_000)), 1, num_workers=2, thread_pool=thread_pool)
    kept, dropped = iter(loader), iter(loader)
    next(kept), next(dropped)
    del dropped
    assert len(multiprocessing.active_children()) == (0 if thread_pool else 2)
    assert len(list(kept)) == 8
    assert descriptors() <= before
    for thread in set(threading.enumerate()) - threads:
        thread.join(20)
        assert not thread.is_alive()


def test_auto_reload_begins_each_pass_early_until_it_is_cleaned():
    loader = DataLoader(range(3), 2, num_workers=2, auto_reload=True)
    for _ in range(2):
        assert len(multiprocessing.active_children()) == 2
        assert values(loader) == [[0, 1], [2]]
    loader.clean()
    assert multiprocessing.active_children() == []
    loader.refresh()
    assert len(multiprocessing.active_children()) == 2
    del loader


@pytest.mark.parametrize("num_workers", [0, 1])
def test_pin_memory_moves_every_field(num_workers):
    loader = DataLoader([(1, (2, 3))], 1, num_workers=num_workers, pin_memory=True, pin_device_id=1)
    ((first, inner),) = loader
    assert {field.context for field in [first, *inner]} == {mx.cpu_pinned(1)}
    assert values([first, *inner]) == [[1], [2], [3]]


def test_workers_share_a_record_file():
    order = list(range(6)) * 100
    batches = DataLoader(RecordFileDataset(SAMPLE), 6, sampler=order, batchify_fn=list, num_workers=2)
    assert list(batches) == [CONTENTS] * 100


@pytest.mark.filterwarnings("ignore:.* is multi-threaded, use of fork:DeprecationWarning")
def test_mxnets_private_iterator_serves_a_pool_of_the_callers():
    def iterate(pool, **options):
        return values(
            dataloader._MultiWorkerIter(pool, dataloader.default_mp_batchify_fn, [[1], [2, 0]], **options)
        )

    fork = multiprocessing.get_context("fork")
    with fork.Pool(2, dataloader._worker_initializer, ([5, 6, 7], False, False)) as pool:
        assert iterate(pool, prefetch=1) == [[6], [7, 5]]
    with multiprocessing.pool.ThreadPool(1) as pool:
        assert iterate(pool, worker_fn=dataloader._thread_worker_fn, dataset=[5, 6, 7]) == [[6], [7, 5]]
    with (
        fork.Pool(1, dataloader._worker_initializer, [computed(os._exit)]) as pool,
        pytest.raises(WorkerError, match=r"worker 0 .* status 1"),
    ):
        iterate(pool, timeout=20)


def test_ten_thousand_batches_keep_memory_and_descriptors_flat():
    def usage():
        processes = ["self", *(child.pid for child in multiprocessing.active_children())]
        resident = []
        for process in processes:
            with open(f"/proc/{process}/statm") as file:
                resident.append(int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
        return sum(resident), sum(len(os.listdir(f"/proc/{process}/fd")) for process in processes)

    # Every fourth batch goes through shared memory.
    dataset = computed(lambda index: np.full(17_000 if index % 4 == 0 else 500, index, "float32"), 10_000)
    seen = []
    for index, batch in enumerate(DataLoader(dataset, 1, num_workers=2, prefetch=16)):
        assert batch.asnumpy()[0, -1] == index
        if index in (1_000, 9_900):
            seen.append(usage())
    (early_memory, early_descriptors), (late_memory, late_descriptors) = seen
    assert late_memory - early_memory < 3 << 20
    assert late_descriptors <= early_descriptors + 4  # A worker may be in the middle of sending.
