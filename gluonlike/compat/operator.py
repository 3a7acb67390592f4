"""`mx.operator`: `CustomOp`, and the older ways to write an operator in Python, which build on it."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike import sym
from gluonlike.core.context import Context
from gluonlike.symbolic.custom_op import CustomOp, CustomOpProp, register

__all__ = ["CustomOp", "CustomOpProp", "NDArrayOp", "NumpyOp", "PythonOp", "register"]

_serials = itertools.count()


class PythonOp:
    """An operator as one object, which serves every call. Its graphs run only in the process that made them.

    Derive from `NumpyOp` or `NDArrayOp`, and write results in place, as in `out_data[0][:] = ...`.
    """

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.get_symbol(*args, **kwargs)

    def get_symbol(self, *args: Any, **kwargs: Any) -> Any:
        """The operator applied to symbols, by position or by name."""
        if "_op_type" not in vars(self):
            self._op_type = f"{type(self).__name__}_{next(_serials)}"
            register(self._op_type)(type(type(self).__name__, (_Description,), {"op": self}))
        return sym.Custom(*args, op_type=self._op_type, **kwargs)

    def forward(self, in_data: Any, out_data: Any) -> None:
        """Fill `out_data` from `in_data`."""
        out_data[0][:] = in_data[0]

    def backward(self, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any) -> None:
        """Fill `in_grad` from `out_grad`."""
        in_grad[0][:] = 1.0

    def infer_shape(self, in_shape: Any) -> Any:
        """The shapes of the arguments and of the outputs. An unknown one comes as `[]`."""
        return in_shape, [in_shape[0]]

    def list_arguments(self) -> list[str]:
        return ["data"]

    def list_outputs(self) -> list[str]:
        return ["output"]

    def need_top_grad(self) -> bool:
        """Whether `backward` reads `out_grad`. A loss does not."""
        return self.need_top_grad_


class NumpyOp(PythonOp):
    """An operator whose `forward` and `backward` get NumPy arrays."""


class NDArrayOp(PythonOp):
    """An operator whose `forward` and `backward` get NDArrays."""

    def declare_backward_dependency(self, out_grad: Any, in_data: Any, out_data: Any) -> list[Any]:
        """What `backward` reads. This is only a hint: it is given everything."""
        return [*(out_grad if self.need_top_grad() else ()), *in_data, *out_data]


class _Description(CustomOpProp):
    op: PythonOp

    def list_arguments(self) -> list[str]:
        return self.op.list_arguments()

    def list_outputs(self) -> list[str]:
        return self.op.list_outputs()

    def infer_shape(self, in_shape: Sequence[Any]) -> Any:
        return self.op.infer_shape(in_shape)

    def create_operator(self, ctx: Context, in_shapes: Any, in_dtypes: Any) -> CustomOp:
        return _Call(self.op)


class _Call(CustomOp):
    def __init__(self, op: PythonOp) -> None:
        self._op = op

    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        self._fill(out_data, self._op.forward, in_data)

    def backward(self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any) -> None:
        self._fill(in_grad, self._op.backward, out_grad, in_data, out_data)

    def _fill(self, results: Any, method: Any, *given: Any) -> None:
        if not isinstance(self._op, NumpyOp):
            method(*given, results)
            return
        filled = [np.zeros(result.shape, result.dtype) for result in results]
        method(*([array.asnumpy() for array in arrays] for arrays in given), filled)
        for result, values in zip(results, filled, strict=True):
            result[:] = values
