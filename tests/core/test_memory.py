import pytest

from gluonlike.core.memory import ALIGNMENT, Pool
from gluonlike.core.types import ArrayType


def borrow(pool, elements):
    array_type = ArrayType((elements,))
    return pool.lend(array_type, array_type.nbytes)


def test_a_block_is_lent_again_only_after_its_last_view_dies():
    pool = Pool()
    array = borrow(pool, 100_000)
    address, view = array.ctypes.data, array[10:]
    del array
    other = borrow(pool, 100_000)
    assert other.ctypes.data != address
    del view
    assert borrow(pool, 100_000).ctypes.data == address
    assert address % ALIGNMENT == 0


def test_growing_requests_do_not_pile_up():
    pool = Pool()
    for elements in range(200_000, 20_000_001, 200_000):
        borrow(pool, elements)
    assert pool.held_bytes <= 1.5 * 4 * 20_000_000


@pytest.mark.parametrize("sizes", [(50_000, 100_000), (20_000_000, 30_000_000)])
def test_a_loop_over_two_sizes_settles_on_the_same_blocks(sizes):
    pool = Pool()
    blocks = []
    for _ in range(4):
        for elements in sizes:
            array_type = ArrayType((elements,))
            blocks.append(pool.lend(array_type, array_type.nbytes, briefly=True).base.block)
    assert blocks[-2:] == blocks[-4:-2]
