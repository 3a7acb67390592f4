import doctest
from pathlib import Path

MANUAL = Path(__file__).parents[3] / "docs" / "hybridize.md"


def test_the_examples_print_what_the_manual_shows():
    failed, attempted = doctest.testfile(str(MANUAL), module_relative=False, optionflags=doctest.ELLIPSIS)
    assert attempted
    assert not failed
