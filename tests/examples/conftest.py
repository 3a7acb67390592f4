import gzip
import hashlib
import runpy
import struct
from pathlib import Path

import numpy as np
import pytest

from gluonlike.data.vision import FashionMNIST

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def run_example(monkeypatch, capsys, tmp_path):
    """Run a script in the temporary folder, and return the lines that it prints."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def figure(line, name):
    """The number after `name`."""
    return float(line.partition(name)[2].split()[0].rstrip(","))


def stripes(labels):
    """Dark images with two bright rows, whose place is the class. The bottom six rows are always bright."""
    images = np.random.default_rng(len(labels)).integers(40, size=(len(labels), 28, 28), dtype=np.uint8)
    images[np.arange(28) // 2 == labels[:, None]] = 255
    images[:, 22:] = 255
    return images


@pytest.fixture
def clothes(monkeypatch, tmp_path):
    """A folder of stripes that passes for Fashion-MNIST. The last of its 21 test labels is wrong."""
    train, test = np.arange(200, dtype=np.uint8) % 10, np.arange(21, dtype=np.uint8) % 10
    arrays = stripes(train), train, stripes(test), np.append(test[:-1], np.uint8(5))
    checksums = {}
    for name, array in zip([*FashionMNIST.train_files, *FashionMNIST.test_files], arrays, strict=True):
        content = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()
        (tmp_path / name).write_bytes(gzip.compress(content))
        checksums[name] = hashlib.sha1(content).hexdigest()
    monkeypatch.setattr(FashionMNIST, "contents", checksums)
    return tmp_path
