"""What a trainer keeps for each parameter."""

from collections.abc import Sequence
from typing import Any, cast

from gluonlike import nd
from gluonlike.array.sparse import BaseSparseNDArray, read_rows, write_rows
from gluonlike.core.devices import activated, array_on
from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.state import override
from gluonlike.core.tape import Leaf
from gluonlike.core.tensor import Tensor
from gluonlike.core.tree import map_arrays
from gluonlike.core.types import Array, as_dtype, is_half
from gluonlike.errors import AutogradError, ShapeError
from gluonlike.nd import NDArray
from gluonlike.nn import Parameter
from gluonlike.training.optimizer.base import Optimizer, Task


class Slot:
    """A parameter's arrays and optimizer state. The first context is updated, and the others copy it."""

    def __init__(self, index: int, parameter: Parameter) -> None:
        self.index = index
        self.parameter = parameter
        self.gradients: list[NDArray] | None = None
        """The parameter's own list. It gets a new one when it is initialized, cast or moved."""
        self.leaves: list[Leaf] = []
        self.replicas: list[NDArray] = []
        self.task: Task | None = None
        """The optimizer's arguments, kept from step to step."""
        self._optimizer: Optimizer | None = None
        self.state: Any = None
        self.state_type: tuple[tuple[int, ...], str] | None = None
        """The shape and element type of the weight that `state` was made for, or None before that."""

    def bind(self) -> None:
        """Follow the parameter to its present arrays."""
        copies = self.parameter.list_data()
        self.gradients = self.parameter._grad
        self.leaves = [cast(Leaf, copy._link) for copy in copies]
        self.replicas = copies[1:]
        self.task = None

    def prepare(self, optimizer: Optimizer) -> Task:
        """Make the state, or bring it to the weight's context and element type."""
        weight, dtype = self.parameter.list_data()[0], self.parameter.dtype.name
        if self.state_type is not None and not may_be_equal(self.state_type[0], weight.shape):
            raise ShapeError(
                f"Parameter {self.parameter.name!r} has shape {weight.shape}, but the loaded trainer states "
                f"are for shape {self.state_type[0]}. They belong to another model."
            )
        if self.state_type is None:
            self.state = optimizer.create_state_multi_precision(self.index, weight)
        else:
            if self.state_type[1] != dtype:
                self.state = _after_cast(self.state, self.state_type[1], weight, optimizer.multi_precision)
            self.state = map_arrays(lambda array: array.as_in_context(weight.context), self.state)
        self.state_type, self._optimizer = (weight.shape, dtype), optimizer
        self.task = self.index, weight, self.parameter.list_grad()[0], self.state
        return self.task

    def sum_gradients(self) -> None:
        """Give every context the sum. A gradient left over from an earlier step takes no part."""
        ctx = self.leaves[0].grad._ctx
        if self.leaves[0].grad._is_sparse:
            fresh = [cast(NDArray, leaf.grad).as_in_context(ctx) for leaf in self.leaves if leaf.fresh]
            with override(recording=False):
                summed = nd.add_n(*fresh)
                for leaf in self.leaves:
                    summed.copyto(leaf.grad)
            return
        with activated(ctx):
            total = sum(array_on(leaf.grad._array, leaf.grad._ctx, ctx) for leaf in self.leaves if leaf.fresh)
        for leaf in self.leaves:
            leaf.grad._write(array_on(total, ctx, leaf.grad._ctx))

    def require_equal_gradients(self) -> None:
        first, *others = (leaf.grad for leaf in self.leaves)
        report = DeferredCheck(
            AutogradError,
            f"Parameter {self.parameter.name!r} has different gradients on its contexts. Call "
            "allreduce_grads() before update(), and make the same changes on every context.",
        )
        with activated(first._ctx):
            for other in others:
                for ours, stored in zip(_contents(first), _contents(other), strict=True):
                    theirs = array_on(stored, other._ctx, first._ctx)
                    if ours.shape != theirs.shape:
                        report(0)
                    report.unless(((ours == theirs) | (ours != ours) & (theirs != theirs)).all())

    def finish(self) -> None:
        """Mark the gradients as used, and copy the new weight to the other contexts."""
        for leaf in self.leaves:
            leaf.fresh = False
        for replica in self.replicas:
            weight = self.parameter.list_data()[0]
            rows = self._optimizer._changed_rows(*self.task[:3]) if self.task and self._optimizer else None
            if rows is None:
                replica._write(array_on(weight._array, weight._ctx, replica._ctx))
            else:
                write_rows(replica, read_rows(weight, rows))

    def stale_error(self) -> UserWarning:
        """As in MXNet, a warning class is raised as an error."""
        places = [str(leaf.grad._ctx) for leaf in self.leaves if not leaf.fresh]
        return UserWarning(
            f"Parameter {self.parameter.name!r} got no gradient on {', '.join(places) or 'any context'} "
            "since the last step. Call backward() first. If this batch rightly leaves it unused, pass "
            "ignore_stale_grad=True."
        )


def may_be_equal(first: Sequence[int] | None, second: Sequence[int] | None) -> bool:
    """Whether two shapes agree wherever both are known."""
    if first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a == b or 0 in (a, b) for a, b in zip(first, second, strict=True)
    )


def _contents(grad: Tensor) -> list[Array]:
    return [grad._positions, grad._values._array] if isinstance(grad, BaseSparseNDArray) else [grad._array]


def _after_cast(state: Any, old_dtype: str, weight: NDArray, multi_precision: bool) -> Any:
    """The state of a weight that was `old_dtype`, for that weight as it is now."""
    if multi_precision and is_half(as_dtype(old_dtype)):
        state, old_dtype = state[1], "float32"
    needs_wide_copy = multi_precision and is_half(weight.type.dtype)
    dtype = "float32" if needs_wide_copy else weight.dtype
    state = map_arrays(
        lambda array: array.astype(dtype) if array.type.dtype.name == old_dtype else array, state
    )
    return (weight.astype(dtype), state) if needs_wide_copy else state
