import pickle

import pytest

from benchmarks.augmentation import Augmentation
from benchmarks.groups import operators
from benchmarks.operators import OperatorCall
from benchmarks.session import QUICK, Session


class Recorded:
    """A worker that always gives the same answers."""

    failure = None

    def __init__(self, seconds, fingerprint):
        self.take_turn = lambda limit: [seconds]
        self.ask = lambda request, *arguments: fingerprint


@pytest.mark.parametrize(
    ("name", "seconds", "fingerprint", "verdict"),
    [
        ("relu", 1.4, [1, 2, 3], "met"),
        ("relu", 1.6, [1, 2, 3], "**not met**"),
        ("relu", 0.5, [1, 2, 4], "**not met**: results differ"),
        ("Dropout", 0.5, [1, 0, 4], "met"),
    ],
)
def test_a_slow_or_wrong_operator_is_marked(name, seconds, fingerprint, verdict):
    session, call = Session([], {}, threads=1, pace=QUICK), OperatorCall(name=name, batch=1, backward=False)
    cells = operators.race(session, [Recorded(seconds, fingerprint), Recorded(1, [1, 2, 3])], call)
    assert cells[2:] == [f"{seconds:.2f}x", verdict]
    assert len(session.failures) == ("differ" in verdict)


def test_the_jpeg_files_travel_with_their_model():
    arrived = pickle.loads(pickle.dumps(Augmentation(batch=1, size=8, files=2, longer_side=20)))
    assert [content[:2] for content in vars(arrived)["jpegs"]] == [b"\xff\xd8"] * 2
