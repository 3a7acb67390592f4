"""A damaged file of trainer states is refused in little memory, and leaves the trainer as it was."""

import contextlib
import io
import json
import pickle
import random
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import gluonlike as mx
from gluonlike.core.tree import map_arrays
from gluonlike.errors import FormatError
from tests.training.scenarios import begun, take_steps


def plain(states):
    return map_arrays(lambda array: array.asnumpy().tolist(), states)


@pytest.fixture
def trainer():
    net, trainer = begun(mx, "adam")
    take_steps(mx, net, trainer, range(1))
    return trainer


@pytest.fixture
def members(trainer, tmp_path):
    trainer.save_states(tmp_path / "good")
    with zipfile.ZipFile(tmp_path / "good") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def fault_of(trainer, tmp_path):
    """The message for a file of some content, or None if it loads."""
    before, attributes = trainer.get_states(), dict(vars(trainer.optimizer))
    expected = plain(before)

    def load(content):
        (tmp_path / "states").write_bytes(content)
        try:
            trainer.load_states(tmp_path / "states")
        except FormatError as error:
            message = str(error)
        else:
            vars(trainer.optimizer).clear()
            vars(trainer.optimizer).update(attributes)
            trainer.set_states(before)
            return None
        assert str(tmp_path / "states") in message
        assert plain(trainer.get_states()) == expected
        return message

    return load


@contextlib.contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def test_changed_fields_give_states_or_a_format_error(members, fault_of):
    draw, faults = random.Random(0), []
    for _ in range(150):
        contents = json.loads(members["contents.json"])
        holder, key = draw.choice(list(places_in(contents)))
        holder[key] = draw.choice([None, -1, 2**70, "x", [], [[]], {}, {"nd": "absent"}, {"dict": 3}])
        faults.append(fault_of(zipped(members | {"contents.json": json.dumps(contents)})))
    assert sum(map(bool, faults)) > 60


@pytest.mark.filterwarnings("ignore:MXNet's states hold nothing", "ignore::DeprecationWarning")
def test_changed_bytes_of_mxnets_pickle_give_states_or_a_format_error(fault_of):
    with np.load(Path(__file__).parents[1] / "training" / "mxnet_states.npz") as recorded:
        intact = recorded["adam.states"].tobytes()
    assert fault_of(intact) is None
    draw, faults = random.Random(0), []
    for _ in range(150):
        content = bytearray(intact)
        content[draw.randrange(len(content))] = draw.randrange(256)
        faults.append(fault_of(content))
    assert sum(map(bool, faults)) > 30


def test_small_files_cannot_ask_for_much_memory(members, fault_of):
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f4", "fortran_order": False, "shape": (10**8,)}
    )
    np.save(large := io.BytesIO(), np.zeros(10_000))
    repeated = json.loads(members["contents.json"]) | {"data": [{"numpy": "0.npy"}] * 1000}
    doubled = []
    for _ in range(60):
        doubled = [doubled, doubled]
    for content in [
        zipped(members | {"0.npy": header.getvalue()}),
        zipped(members | {"0.npy": bytes(10**7)}, zipfile.ZIP_DEFLATED),
        zipped({"contents.json": json.dumps(repeated), "0.npy": large.getvalue()}),
        zipped({"contents.json": "[" * 100_000}),
        b"\x80\x04B\xff\xff\xff\x0f.",  # A long string of bytes.
        b"\x80\x02}r\xff\xff\xff\x00.",  # A distant place in the memo.
        pickle.dumps({0: doubled}),
    ]:
        with little_memory():
            assert "damaged" in fault_of(content)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
    ],
)
def test_lookalikes_are_named(fault_of, content, fault):
    assert fault in fault_of(content)
