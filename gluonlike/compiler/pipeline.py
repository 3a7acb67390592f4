"""Which passes run, in what order, and how to switch one off."""

import functools
import os
from collections.abc import Callable, Sequence

from gluonlike.compiler.passes.attention import fuse_attention
from gluonlike.compiler.passes.batching import batch_products, gather_sums
from gluonlike.compiler.passes.cleanup import fold_constants, merge_duplicates, simplify_views
from gluonlike.compiler.passes.epilogues import fuse_epilogues
from gluonlike.compiler.passes.expansions import fuse_expansions
from gluonlike.compiler.passes.fusion import fuse_loops, push_slices
from gluonlike.compiler.passes.head_layouts import absorb_head_layouts
from gluonlike.compiler.passes.layouts import propagate_layouts
from gluonlike.compiler.passes.numpy_values import lift_scalars, skip_booleans
from gluonlike.compiler.passes.padding import absorb_padding
from gluonlike.compiler.passes.strides import push_strides
from gluonlike.core.context import Context
from gluonlike.core.graph import Graph
from gluonlike.core.state import override, state
from gluonlike.errors import ArgumentError
from gluonlike.kernels.backend import Backend

Pass = Callable[[Graph], Graph]

FOR_NUMPY_MODE = skip_booleans, lift_scalars
FOR_ATTENTION = fuse_attention, absorb_head_layouts
"""These run early, while masks are still expressions and heads are permuted as they were written."""
BEFORE_DIFFERENTIATION: Sequence[Pass] = (propagate_layouts, fold_constants, merge_duplicates, batch_products)
AFTER_DIFFERENTIATION: Sequence[Pass] = (
    simplify_views,
    fold_constants,
    merge_duplicates,
    absorb_padding,
    push_strides,
    gather_sums,
    push_slices,
    simplify_views,
    merge_duplicates,
)
FOR_KERNELS: Sequence[Pass] = (fuse_loops, fuse_epilogues, fuse_expansions)

PASS_NAMES = (
    *(each.__name__ for each in (*FOR_NUMPY_MODE, *FOR_ATTENTION)),
    *dict.fromkeys(each.__name__ for each in (*BEFORE_DIFFERENTIATION, *AFTER_DIFFERENTIATION, *FOR_KERNELS)),
    "fold_parameters",
    "reuse_buffers",
)


def early_passes(ctx: Context) -> Sequence[Pass]:
    """All that run before differentiation, on this device."""
    bound = (functools.update_wrapper(functools.partial(each, ctx=ctx), each) for each in FOR_ATTENTION)
    return (*FOR_NUMPY_MODE, *bound, *BEFORE_DIFFERENTIATION)


def kernel_passes(backend: Backend) -> Sequence[Pass]:
    """`FOR_KERNELS`, as far as this back end can run their results."""
    loops = functools.update_wrapper(functools.partial(fuse_loops, dtypes=backend.loop_dtypes), fuse_loops)
    return (loops, *FOR_KERNELS[1:]) if backend.has_epilogues else (loops,)


def without_passes(*names: str) -> override:
    """A scope in which hybridized blocks compile and run without these passes. For debugging."""
    return override(skipped_passes=state.skipped_passes | _checked(names))


def skipped_passes() -> frozenset[str]:
    """Those of `without_passes`, and those listed with commas in `GLUONLIKE_SKIP_PASSES`."""
    listed = os.environ.get("GLUONLIKE_SKIP_PASSES", "").replace(",", " ").split()
    return state.skipped_passes | _checked(listed)


def run_passes(graph: Graph, passes: Sequence[Pass], skipped: frozenset[str]) -> Graph:
    for each in passes:
        if each.__name__ not in skipped:
            graph = each(graph)
    return graph


def _checked(names: Sequence[str]) -> frozenset[str]:
    for name in names:
        if name not in PASS_NAMES:
            raise ArgumentError(f"There is no pass {name!r}. Choose from {', '.join(PASS_NAMES)}.")
    return frozenset(names)
