"""The stand-in offers nothing that the real CuPy lacks, and refuses what that refuses."""

import inspect
import pkgutil
import re

import numpy as np
import pytest

from tests.support import standin
from tests.support.standin import array, functions, hardware, nccl, streams

cupy = standin.MODULES["cupy"]

_OF_PYTHON = set(dir(type("Empty", (), {}))) - {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"}
_CLASSES = {
    "cupy:ndarray": array.ndarray,
    "cupy:RawKernel": standin.RawKernel,
    "cupy:ufunc": functions.ufunc,
    "cupy.cuda:Device": hardware.Device,
    "cupy.cuda:Graph": streams.Graph,
    "cupy.cuda:Stream": streams.Stream,
    "cupy.cuda:MemoryPointer": array.MemoryPointer,
    "cupy.cuda:MemoryPool": hardware.MemoryPool,
    "cupy.cuda.nccl:NcclCommunicator": nccl.NcclCommunicator,
}


def offered():
    for path, module in standin.MODULES.items():
        for name, member in vars(module).items():
            if not name.startswith("_") and not inspect.ismodule(member):
                yield pytest.param(path, name, member, id=f"{path}.{name}")
    for place, owner in _CLASSES.items():
        path, class_name = place.split(":")
        for name, member in vars(owner).items():
            if name not in _OF_PYTHON and (name.startswith("__") or not name.startswith("_")):
                yield pytest.param(path, f"{class_name}.{name}", member, id=f"{path}.{class_name}.{name}")


def real_parameters(real):
    """The names of a function's parameters in order, and whether it takes any keyword.

    Compiled functions and ufuncs state them only in the first line of their documentation.
    """
    stated = re.match(r"\s*[\w.]+\((.*)\)", real.__doc__ or "")
    if inspect.isfunction(real) or not stated:
        parameters = inspect.signature(real).parameters.values()
        names = [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
        return names, len(names) < len(parameters)
    stated = re.sub(r"\[.*?\]|\(.*?\)", "", stated[1])
    names = [re.findall(r"\w+", re.split("[=:]", part)[0]) for part in stated.split(",")]
    return [words[-1] for words in names if words], "**" in stated


@pytest.mark.filterwarnings(r"ignore:\s*nccl library could not be loaded")
@pytest.mark.parametrize(("path", "name", "ours"), list(offered()))
def test_the_real_cupy_has_it_with_the_same_arguments(path, name, ours):
    pytest.importorskip("cupy", reason="needs the real CuPy: run `make test-cuda`")
    real = pkgutil.resolve_name(path)
    if path == "cupy.cuda.nccl" and not real.available:
        pytest.skip("needs NCCL: pip install nvidia-nccl-cu13")
    for part in name.split("."):
        real = getattr(real, part)
    if isinstance(ours, functions.ufunc):
        assert real.nin == ours._function.nin
    is_special = "__" in name
    if is_special or not (
        inspect.isfunction(ours) or ours in (standin.RawKernel, hardware.Device, streams.Stream)
    ):
        return
    names, takes_any_keyword = real_parameters(real)
    parameters = [each for each in inspect.signature(ours).parameters.values() if each.name != "self"]
    keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    positional = [each.name for each in parameters if each.name not in keywords]
    assert [each for each in names if each != "self"][: len(positional)] == positional
    assert takes_any_keyword or keywords <= set(names)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + np.ones(3),
        lambda x: np.ones(3) + x,
        lambda x: x * [1, 2, 3],
        lambda x: np.asarray(x),
        lambda x: np.exp(x),
        lambda x: cupy.exp(np.ones(3)),
        lambda x: cupy.concatenate([x, np.ones(3)]),
        lambda x: x.__setitem__(..., np.ones(3)),
        lambda x: x.max(initial=0),
    ],
)
def test_host_arrays_and_numpys_own_keywords_are_refused(mistake, machine):
    with pytest.raises(TypeError):
        mistake(cupy.ones(3))


def test_arrays_of_another_device_can_only_be_viewed(machine):
    with cupy.cuda.Device(1):
        other = cupy.ones((2, 3))
    assert other.T[1:].device.id == 1
    with pytest.raises(ValueError, match="device 1"):
        other + cupy.ones(3)


@pytest.mark.parametrize("read", [bool, float, repr, cupy.asnumpy, lambda x: x.item(), lambda x: x[x > 0]])
def test_reading_a_value_counts_as_a_synchronisation(read, machine):
    read(cupy.ones(3).sum())
    assert machine.synchronisations == 1
