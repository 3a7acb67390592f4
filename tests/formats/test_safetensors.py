import json
import random
import struct

import numpy as np
import pytest
import safetensors.numpy

from gluonlike import init, model, nd, nn, sym
from gluonlike.errors import ArgumentError, FormatError


def file_of(values, dtype="F32", shape=(2,)):
    header = json.dumps({"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(values)]}}).encode()
    return struct.pack("<Q", len(header)) + header + values


VALID = file_of(struct.pack("<2f", 1, -2.5))


@pytest.fixture
def load(tmp_path):
    def load(content, name="model.safetensors"):
        (tmp_path / name).write_bytes(content)
        return nd.load(tmp_path / name)

    return load


@pytest.mark.parametrize(
    ("content", "dtype"),
    [(VALID, "float32"), (file_of(struct.pack("<2H", 0x3F80, 0xC020), "BF16"), "bfloat16")],
    ids=["F32", "BF16"],
)
def test_the_content_tells_the_format(load, content, dtype):
    array = load(content, "misnamed.params")["w"]
    array += 1
    assert (array.type.dtype.name, array.asnumpy().tolist()) == (dtype, [2, -1.5])


def test_a_scalar_is_read_from_either_format(load):
    version_3 = struct.pack("<3QIiiiiifQ", 0x112, 0, 1, 0xF993FACA, 0, 0, 1, 0, 0, 7, 0)
    for array in load(file_of(struct.pack("<f", 7), shape=()))["w"], nd.load_frombuffer(version_3)[0]:
        assert (array.shape, array.asscalar()) == ((), 7)


@pytest.mark.parametrize(
    "dtype", ["float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"]
)
def test_the_library_reads_what_is_saved(tmp_path, dtype):
    values = np.arange(6).reshape(2, 3).astype(dtype)
    nd.save(tmp_path / "a.safetensors", {"größe": nd.array(values, dtype=dtype)})
    np.testing.assert_array_equal(
        safetensors.numpy.load_file(tmp_path / "a.safetensors")["größe"], values, strict=True
    )


def test_a_list_stays_a_list_in_its_order(tmp_path):
    nd.save(tmp_path / "a.safetensors", [nd.array([number]) for number in range(12)])
    assert [array.asscalar() for array in nd.load(tmp_path / "a.safetensors")] == list(range(12))


def test_blocks_and_checkpoints_use_it_wherever_they_use_params(tmp_path):
    net, copy = nn.Dense(1, in_units=2), nn.Dense(1)
    net.initialize(init.Constant(3))
    net.hybridize()
    net(ones := nd.ones((1, 2)))
    net.save_parameters(tmp_path / "net.safetensors")
    assert safetensors.numpy.load_file(tmp_path / "net.safetensors").keys() == {"weight", "bias"}
    copy.load_parameters(tmp_path / "net.safetensors")
    graph, arrays = net.export(tmp_path / "net", 2, format="safetensors")
    assert arrays.endswith("net-0002.safetensors")
    symbol, arguments, _ = model.load_checkpoint(tmp_path / "net", 2)
    outputs = (
        copy(ones),
        nn.SymbolBlock.imports(graph, "data", arrays)(ones),
        *symbol.eval(data=ones, **arguments),
    )
    assert [output.asscalar() for output in outputs] == [6, 6, 6]
    with pytest.raises(FormatError, match="holds arrays"):
        sym.load(arrays)


def test_the_reserved_name_is_refused(tmp_path):
    with pytest.raises(ArgumentError, match="__metadata__"):
        nd.save(tmp_path / "a.safetensors", {"__metadata__": nd.ones(1)})


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (VALID[:-1], "cut short"),
        (VALID[:20], "cut short"),
        (file_of(bytes(8), shape=(10**9, 10**9)), "damaged"),
        (file_of(b"", shape=(0, 2**62, 2)), "damaged"),
        (file_of(bytes(4), "U16"), "'w' is U16"),
        (file_of(bytes(4), shape=(1,) * 70), "axes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(load, content, fault):
    with pytest.raises(FormatError, match=rf"model\.safetensors.*{fault}"):
        load(content)


def test_a_changed_byte_gives_one_array_or_a_format_error(load):
    generator = random.Random(0)
    for position in range(len(VALID)):
        try:
            arrays = load(VALID[:position] + generator.randbytes(1) + VALID[position + 1 :])
        except FormatError:
            continue
        assert [array.size for array in arrays.values()] == [2]
