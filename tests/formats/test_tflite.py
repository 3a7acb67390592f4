import random
import tracemalloc

import pytest

from gluonlike.errors import FormatError
from gluonlike.formats.tflite import Operator, read_tflite
from tests.formats.tflite_sample import sample


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        (tmp_path / "model.tflite").write_bytes(content)
        return read_tflite(tmp_path / "model.tflite")

    return write_and_read


def test_operators_and_dequantized_constants_are_read(read):
    model = read(sample())
    assert model.operators == [Operator("CONV_2D", (0, 1, 2), (3,)), Operator("Mine", (3, -1), (4,))]
    image, weight, bias = model.tensors[:3]
    assert (image.shape, image.values()) == ((1, 3, 3, 2), None)
    assert weight.values().tolist() == [[[[-64, 0]]], [[[0.5, 63.5]]]]
    assert bias.values().tolist() == [-2, 6]


FAULTS = {
    "it is empty": b"",
    "HTML": b"<!DOCTYPE html>",
    "zip archive": b"PK\x03\x04" + bytes(20),
    "lacks the mark": b"plain text",
    "cut short": sample()[:200],
    "tensor 1 claims 9 dimensions": sample({"shape": [1] * 9}),
    "impossible shape .2, -2.": sample({"shape": [2, -2]}),
    "impossible shape .2147483647": sample({"shape": [2**31 - 1] * 3}),
    "takes 1,000,000,000 bytes, but has 4": sample({"shape": [1000] * 3}),
    "in buffer 3, but there are 3": sample({"buffer": 3}),
    "element type 5": sample({"type": 5}),
    "3 scales and 3 zero points": sample(bias={"scale": [1] * 3, "zero_point": [0] * 3}),
    "2 scales and 1 zero points": sample(bias={"zero_point": [0]}),
    "of kind 2, but there are 2": sample(operators=[(2, [0], [3])]),
    "uses tensor 5, but there are 5": sample(operators=[(0, [5], [3])]),
    "uses tensor -1": sample(operators=[(0, [0], [-1])]),
    "tensor 3 is used before operator 1": sample(operators=[(0, [3], [4]), (0, [4], [3])]),
    "claims 1,000 inputs": sample(operators=[(0, [0] * 1000, [])], repeats=1000),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_file(read, fault):
    with pytest.raises(FormatError, match=f"model.tflite' as a TensorFlow Lite model: .*{fault}"):
        read(FAULTS[fault])


def test_damage_gives_a_model_or_a_format_error_in_little_memory(read):
    original, generator, refused = sample(), random.Random(0), 0
    tracemalloc.start()
    try:
        for _ in range(300):
            content = bytearray(original)
            start = generator.randrange(len(content) - 4)
            damage = generator.choice(
                [generator.randbytes(1), generator.randbytes(4), b"\xff\xff\xff\x7f", b"\0"]
            )
            content[start : start + len(damage)] = damage
            try:
                for tensor in read(content[: generator.choice([start, None, None, None])]).tensors:
                    assert tensor.stored is None or tensor.values().shape == tensor.shape
            except FormatError:
                refused += 1
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert 100 < refused < 300
