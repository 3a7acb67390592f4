"""Operators as methods: `x.sum(axis=1)` is `F.sum(x, axis=1)`."""

from gluonlike.core.operand import REGISTRY, Operand
from gluonlike.frontend.functions import Function, operator_function


class Fluent(Operand):
    """The operators that MXNet offers as methods. Each is one here if gluonlike has the operator."""

    __slots__ = ()

    abs: Function
    arccos: Function
    arccosh: Function
    arcsin: Function
    arcsinh: Function
    arctan: Function
    arctanh: Function
    argmax: Function
    argmax_channel: Function
    argmin: Function
    argsort: Function
    broadcast_axes: Function
    cbrt: Function
    ceil: Function
    clip: Function
    cos: Function
    cosh: Function
    degrees: Function
    depth_to_space: Function
    diag: Function
    exp: Function
    expm1: Function
    fix: Function
    flip: Function
    floor: Function
    log: Function
    log10: Function
    log1p: Function
    log2: Function
    log_softmax: Function
    max: Function
    mean: Function
    min: Function
    nanprod: Function
    nansum: Function
    norm: Function
    one_hot: Function
    ones_like: Function
    pad: Function
    pick: Function
    prod: Function
    radians: Function
    rcbrt: Function
    reciprocal: Function
    relu: Function
    repeat: Function
    reshape_like: Function
    rint: Function
    round: Function
    rsqrt: Function
    shape_array: Function
    sigmoid: Function
    sign: Function
    sin: Function
    sinh: Function
    size_array: Function
    slice: Function
    slice_axis: Function
    slice_like: Function
    softmax: Function
    softmin: Function
    sort: Function
    space_to_depth: Function
    split: Function
    sqrt: Function
    square: Function
    sum: Function
    swapaxes: Function
    take: Function
    tan: Function
    tanh: Function
    tile: Function
    topk: Function
    trunc: Function
    zeros_like: Function


for _name in Fluent.__annotations__.keys() & REGISTRY.keys():
    setattr(Fluent, _name, operator_function(_name))
