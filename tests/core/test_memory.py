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
    for elements in range(20_000, 200_001, 2_000):
        borrow(pool, elements)
    assert pool.held_bytes <= 1.25 * 4 * 200_000
