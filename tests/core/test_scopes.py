from concurrent.futures import ThreadPoolExecutor

import pytest

from gluonlike.core.context import cpu, current_context
from gluonlike.core.naming import Hint, NameManager, Prefix, current_names
from gluonlike.core.state import override, state


def test_names_are_counted_per_hint_and_per_manager():
    with NameManager():
        assert [current_names().get(None, hint) for hint in "aab"] == ["a0", "a1", "b0"]
        with Prefix("p_"):
            assert [current_names().get(name, "a") for name in (None, "x", Hint("x"))] == [
                "p_a0",
                "p_x",
                "p_x0",
            ]
        assert current_names().get(None, "a") == "a2"


def test_modes_and_devices_return_after_an_error():
    with pytest.raises(KeyError), override(training=True), cpu(3):
        raise KeyError
    assert (state.training, current_context()) == (False, cpu())


def test_each_thread_has_its_own_modes_and_device():
    def observe():
        return state.recording, current_context()

    with override(recording=True), cpu(3), ThreadPoolExecutor(1) as other:
        assert observe() == (True, cpu(3))
        assert other.submit(observe).result() == (False, cpu())
