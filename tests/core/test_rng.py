import pytest

from gluonlike.core import rng
from gluonlike.errors import ArgumentError


def test_a_saved_state_continues_exactly():
    rng.seed(7)
    first, saved, second = rng.next_key(), rng.get_state(), rng.next_key()
    rng.set_state(saved)
    assert rng.next_key() == second != first


def test_streams_do_not_disturb_each_other():
    rng.seed(7)
    undisturbed = rng.next_key()
    rng.seed(7)
    rng.numpy_generator()
    with rng.initializing():
        assert rng.next_key() != undisturbed
    assert rng.next_key() == undisturbed


def test_a_seed_is_an_integer():
    with pytest.raises(ArgumentError, match=r"1\.5"):
        rng.seed(1.5)
