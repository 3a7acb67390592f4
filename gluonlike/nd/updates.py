"""The functions for optimizers that do more than call one operator with its own arguments."""

from collections.abc import Sequence
from typing import Any

from gluonlike.array.functions import operator_function
from gluonlike.array.ndarray import NDArray
from gluonlike.core.operand import Operand
from gluonlike.errors import ArgumentError
from gluonlike.nd.creation import full

Arrays = Sequence[NDArray]
Numbers = Sequence[float]


def reset_arrays(*data: NDArray, num_arrays: int, name: str | None = None) -> list[NDArray]:
    """Fill each array with zeros. There are no results."""
    if len(data) != num_arrays:
        raise ArgumentError(f"reset_arrays expects num_arrays={num_arrays} arrays, but got {len(data)}.")
    for array in data:
        array[:] = 0
    return []


def multi_all_finite(
    *data: NDArray, num_arrays: int = 1, init_output: bool = True, out: Any = None, name: str | None = None
) -> Any:
    """1 if no element is infinite or NaN, else 0. Without `init_output`, a 0 already in `out` stays."""
    if init_output or out is None:
        return _call(
            "multi_all_finite", *data, num_arrays=num_arrays, init_output=init_output, out=out, name=name
        )
    out *= _call("multi_all_finite", *data, num_arrays=num_arrays, name=name)
    return out


def adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    rescale_grad: NDArray | float,
    lr: float,
    eta: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    clip_gradient: float = -1,
    out: Any = None,
    name: str | None = None,
    **kwargs: Any,
) -> Any:
    """`weight - eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)`, after Adam's change of the moments.

    If `rescale_grad` is zero or not finite, nothing changes.
    """
    arrays = weight, grad, mean, var, _beside(weight, rescale_grad)
    options = lr, beta1, beta2, epsilon, wd, eta, clip_gradient
    return _call("_adamw_update", *arrays, *options, out=out, name=name, **kwargs)


def mp_adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    weight32: NDArray,
    rescale_grad: NDArray | float,
    lr: float,
    eta: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    clip_gradient: float = -1,
    out: Any = None,
    name: str | None = None,
    **kwargs: Any,
) -> Any:
    """`adamw_update` through `weight32`, a float32 copy of the weight."""
    arrays = weight, grad, mean, var, weight32, _beside(weight, rescale_grad)
    options = lr, beta1, beta2, epsilon, wd, eta, clip_gradient
    return _call("_mp_adamw_update", *arrays, *options, out=out, name=name, **kwargs)


def multi_adamw_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    rescale_grad: NDArray | float,
    lrs: Numbers,
    wds: Numbers,
    etas: Numbers,
    out: Any = None,
    name: str | None = None,
    size: int = 0,
    **kwargs: Any,
) -> Any:
    """`adamw_update` of lists of arrays."""
    arrays = *_interleaved(weights, grads, mean, var), _beside(weights[0], rescale_grad)
    kwargs.update(lrs=lrs, wds=wds, etas=etas, num_weights=size or len(weights))
    return _call("_multi_adamw_update", *arrays, out=out, name=name, **kwargs)


def multi_mp_adamw_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    weights32: Arrays,
    rescale_grad: NDArray | float,
    lrs: Numbers,
    wds: Numbers,
    etas: Numbers,
    out: Any = None,
    name: str | None = None,
    size: int = 0,
    **kwargs: Any,
) -> Any:
    """`mp_adamw_update` of lists of arrays."""
    arrays = *_interleaved(weights, grads, mean, var, weights32), _beside(weights[0], rescale_grad)
    kwargs.update(lrs=lrs, wds=wds, etas=etas, num_weights=size or len(weights))
    return _call("_multi_mp_adamw_update", *arrays, out=out, name=name, **kwargs)


def multi_lamb_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    step_count: Sequence[int],
    lrs: Numbers,
    wds: Numbers,
    out: Any = None,
    num_tensors: int = 0,
    **kwargs: Any,
) -> Any:
    """A step of `LAMB` for lists of arrays. Further keywords are its options."""
    kwargs.update(step_count=step_count, learning_rates=lrs, wds=wds, num_tensors=num_tensors or len(weights))
    return _call("_multi_lamb_update", *_interleaved(weights, grads, mean, var), out=out, **kwargs)


def multi_mp_lamb_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    weights32: Arrays,
    step_count: Sequence[int],
    lrs: Numbers,
    wds: Numbers,
    out: Any = None,
    num_tensors: int = 0,
    **kwargs: Any,
) -> Any:
    """`multi_lamb_update` through float32 copies of the weights."""
    kwargs.update(step_count=step_count, learning_rates=lrs, wds=wds, num_tensors=num_tensors or len(weights))
    return _call(
        "_multi_mp_lamb_update", *_interleaved(weights, grads, mean, var, weights32), out=out, **kwargs
    )


def _call(operator: str, /, *positional: Any, **named: Any) -> Any:
    return operator_function(operator, NDArray)(*positional, **named)


def _beside(weight: Any, factor: Any) -> Any:
    if not isinstance(weight, NDArray):  # A symbol is on its graph's device.
        kind: type = type(weight)
        return factor if isinstance(factor, Operand) else operator_function("_full", kind)(1, value=factor)
    if isinstance(factor, NDArray):
        return factor.as_in_context(weight.context)
    return full((1,), factor, weight.context)


def _interleaved(*lists: Arrays) -> list[NDArray]:
    lengths = [len(each) for each in lists]
    if len(set(lengths)) > 1 or not lengths[0]:
        raise ArgumentError(f"Expected lists with one array for each weight, but got the lengths {lengths}.")
    return [array for group in zip(*lists, strict=True) for array in group]
