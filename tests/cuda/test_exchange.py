"""Sharing a GPU's memory with CuPy."""

from gluonlike import nd
from gluonlike.core.context import array_namespace, cpu


def test_memory_is_shared_both_ways(gpu):
    cupy = array_namespace(gpu)
    theirs, ours = cupy.zeros(2, "float32"), nd.zeros(2, gpu)
    imported, exported = nd.from_dlpack(theirs), cupy.from_dlpack(ours)
    theirs[0], exported[1] = 3, 4
    assert (imported.context, ours.__dlpack_device__()) == (gpu, (2, 0))
    assert [imported.asnumpy().tolist(), ours.asnumpy().tolist()] == [[3, 0], [0, 4]]
    assert [imported._storage.escaped, ours._storage.escaped] == [True, True]


def test_array_copies_a_strided_array_to_any_device(gpu):
    theirs = array_namespace(gpu).arange(4).reshape(2, 2).T
    copies = [nd.array(theirs, ctx) for ctx in (gpu, cpu())]
    theirs[...] = 0
    assert [copy.context for copy in copies] == [gpu, cpu()]
    for copy in copies:
        assert (copy.asnumpy().tolist(), copy.asnumpy().dtype) == ([[0, 2], [1, 3]], "float32")
