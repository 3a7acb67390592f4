"""The tests of ids out of range, zero weights and overflow, on a GPU."""

import pytest

from tests.ops.math.test_overflow import *  # noqa: F403
from tests.ops.math.test_zero_weights import *  # noqa: F403
from tests.ops.tensor.test_indexing import test_an_id_outside_the_table_is_refused_with_a_remedy as test_ids
from tests.training.test_class_labels import (
    test_a_negative_label_is_as_a_weight_of_zero_whatever_its_scores as test_negative_labels,
)
from tests.training.test_class_labels import (
    test_a_weight_of_zero_excuses_any_label_and_any_scores as test_unweighted_labels,
)

__all__ = ["test_ids", "test_negative_labels", "test_unweighted_labels"]


@pytest.fixture(autouse=True)
def on_the_gpu(gpu):
    with gpu:
        yield
