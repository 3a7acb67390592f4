"""The helpers of `mxnet.test_utils`, for users' own tests."""

from typing import Any

from gluonlike.compat.test_utils.comparisons import (
    almost_equal,
    assert_allclose,
    assert_almost_equal,
    assert_almost_equal_ignore_nan,
    assert_almost_equal_with_err,
    compare_ndarray_tuple,
    default_atols,
    default_numeric_eps,
    default_rtols,
    effective_dtype,
    get_atol,
    get_etol,
    get_rtol,
    get_tolerance,
    get_tols,
    same,
    same_array,
)
from gluonlike.compat.test_utils.distributions import (
    chi_square_check,
    gen_buckets_probs_with_ppf,
    mean_check,
    var_check,
    verify_generator,
)
from gluonlike.compat.test_utils.running import (
    assert_exception,
    default_context,
    default_dtype,
    discard_stderr,
    environment,
    list_gpus,
    retry,
)
from gluonlike.compat.test_utils.samples import (
    assign_each,
    assign_each2,
    collapse_sum_like,
    create_2d_tensor,
    create_vector,
    get_identity_mat,
    get_identity_mat_batch,
    np_reduce,
    rand_coord_2d,
    rand_ndarray,
    rand_shape_2d,
    rand_shape_3d,
    rand_shape_nd,
    random_arrays,
    random_sample,
    random_uniform_arrays,
)
from gluonlike.compat.test_utils.sparse_samples import (
    create_sparse_array,
    create_sparse_array_zd,
    rand_sparse_ndarray,
    shuffle_csr_column_indices,
)
from gluonlike.compat.test_utils.symbolic import (
    check_consistency,
    check_numeric_gradient,
    check_symbolic_backward,
    check_symbolic_forward,
    numeric_grad,
    same_symbol_structure,
    simple_forward,
)
from gluonlike.compat.test_utils.training import check_gluon_hybridize_consistency, compare_optimizer
from gluonlike.core.context import set_default_context
from gluonlike.core.numpy_switch import use_np
from gluonlike.support.aliases import lazy_attribute

__all__ = [
    "almost_equal",
    "assert_allclose",
    "assert_almost_equal",
    "assert_almost_equal_ignore_nan",
    "assert_almost_equal_with_err",
    "assert_exception",
    "assign_each",
    "assign_each2",
    "check_consistency",
    "check_gluon_hybridize_consistency",
    "check_numeric_gradient",
    "check_symbolic_backward",
    "check_symbolic_forward",
    "chi_square_check",
    "collapse_sum_like",
    "compare_ndarray_tuple",
    "compare_optimizer",
    "create_2d_tensor",
    "create_sparse_array",
    "create_sparse_array_zd",
    "create_vector",
    "default_atols",
    "default_context",
    "default_dtype",
    "default_numeric_eps",
    "default_rtols",
    "discard_stderr",
    "effective_dtype",
    "environment",
    "gen_buckets_probs_with_ppf",
    "get_atol",
    "get_etol",
    "get_identity_mat",
    "get_identity_mat_batch",
    "get_rtol",
    "get_tolerance",
    "get_tols",
    "list_gpus",
    "mean_check",
    "np_reduce",
    "numeric_grad",
    "rand_coord_2d",
    "rand_ndarray",
    "rand_shape_2d",
    "rand_shape_3d",
    "rand_shape_nd",
    "rand_sparse_ndarray",
    "random_arrays",
    "random_sample",
    "random_uniform_arrays",
    "retry",
    "same",
    "same_array",
    "same_symbol_structure",
    "set_default_context",
    "shuffle_csr_column_indices",
    "simple_forward",
    "use_np",
    "var_check",
    "verify_generator",
]

_DATA_HELPERS = ["download", "get_cifar10", "get_mnist", "get_mnist_iterator"]
__all__ += _DATA_HELPERS


def __getattr__(name: str) -> Any:
    return lazy_attribute(__name__, name, dict.fromkeys(_DATA_HELPERS, f"{__name__}.datasets"))
