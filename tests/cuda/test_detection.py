"""The detection kernels, on more rows than a block has threads."""

from tests.ops.cases import detection
from tests.ops.harness import assert_same, for_each, run_eagerly, run_reference


@for_each([case for case in detection.CASES if case.is_large])
def test_matches_the_reference_on_the_cpu(case, gpu):
    with gpu:
        results = run_eagerly(case)
    assert_same(case, results, run_reference(case))
