"""Automatic mixed precision: GEMMs and convolutions in 16 bits, the rest in float32, and loss scaling."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from gluonlike import nd
from gluonlike.core.attributes import coerce, to_text
from gluonlike.core.context import Context
from gluonlike.core.graph import Value, ancestors
from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY
from gluonlike.core.precision import Exemption, Policy, set_default_policy
from gluonlike.core.state import override
from gluonlike.core.tree import arrays_in, map_arrays
from gluonlike.core.types import DType, as_dtype, is_half
from gluonlike.errors import ArgumentError, DTypeError
from gluonlike.nn import HybridBlock, SymbolBlock
from gluonlike.nn.hybrid.tracing import Call, device_of
from gluonlike.sym import Symbol
from gluonlike.symbolic.mixed_precision import with_casts
from gluonlike.training.loss_scaler import LossScaler
from gluonlike.training.trainer import Trainer

Names = Sequence[str] | None
Conditions = Sequence[tuple[str, str, Sequence[Any]]] | None
"""Each an operator, one of its options, and some values of that."""

_amp_initialized = False


def list_lp16_ops(target_dtype: Any) -> list[str]:
    """The operators that move to `target_dtype` by default."""
    _half_type(target_dtype)
    return ["Convolution", "Deconvolution", "FullyConnected", "RNN"]


def init(
    target_dtype: Any = "float16",
    target_precision_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    fp32_ops: Names = None,
) -> None:
    """From now on, in all threads, have `target_precision_ops` compute in `target_dtype` and return float32.

    Those in `fp32_ops` are exempt, and so are calls that match `conditional_fp32_ops`.
    """
    global _amp_initialized
    set_default_policy(policy_for(target_dtype, target_precision_ops, fp32_ops, conditional_fp32_ops))
    _amp_initialized = True


def policy_for(
    target_dtype: Any, operators: Names = None, fp32_ops: Names = None, conditions: Conditions = None
) -> Policy:
    """The policy that `init`'s options describe."""
    chosen = {
        _operator(name).name for name in (list_lp16_ops(target_dtype) if operators is None else operators)
    }
    # MXNet's lists of exempt operators name some that do not exist here, and so never run in 16 bits.
    chosen -= {REGISTRY[name].name for name in fp32_ops or () if name in REGISTRY}
    exemptions = set()
    for name, option, values in conditions or ():
        if option not in (operator := _operator(name)).fields:
            raise ArgumentError(f"conditional_fp32_ops names the option {option!r}, which {name} lacks.")
        kind = operator.annotations()[option]
        try:
            exemptions |= {Exemption(operator.name, option, to_text(coerce(each, kind))) for each in values}
        except ValueError as wanted:
            raise ArgumentError(f"{name} expects {option} to be {wanted}, but got {values!r}.") from None
    return Policy(_half_type(target_dtype), frozenset(chosen), frozenset(exemptions))


def convert_model(
    sym: Symbol,
    arg_params: Mapping[str, Any],
    aux_params: Mapping[str, Any],
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> tuple[Symbol, dict[str, Any], dict[str, Any]]:
    """A symbol with the casts of mixed precision in it, and its parameters. The arguments stay as they are.

    Operators are chosen as by `init`, less the nodes in `excluded_sym_names`. With `cast_optional_params`,
    weights that only those operators read are stored in `target_dtype`.
    """
    if not isinstance(sym, Symbol):
        raise ArgumentError(f"convert_model expects a Symbol, but got {type(sym).__name__}.")
    policy = policy_for(target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops)
    outputs, narrow = _converted(
        sym._outputs, policy, excluded_sym_names, arg_params if cast_optional_params else ()
    )
    arguments = {
        name: each.astype(policy.dtype) if name in narrow else each for name, each in arg_params.items()
    }
    return Symbol.from_values(outputs), arguments, dict(aux_params)


def convert_hybrid_block(
    block: HybridBlock,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    ctx: Context | None = None,
    cast_optional_params: bool = False,
) -> SymbolBlock:
    """`convert_model` for the graph of a block's latest hybridized call, as a new block.

    It has copies of the parameters, on `ctx` or else where that call ran.
    """
    if not isinstance(block, HybridBlock):
        raise ArgumentError(f"convert_hybrid_block expects a HybridBlock, but got {type(block).__name__}.")
    if (example := block._captures.example) is None:
        raise ArgumentError(f"To convert {block._title()}, first call hybridize() and run it on a batch.")
    policy = policy_for(target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops)
    inputs, outputs, arrays, result = block._record(example)
    outputs, narrow = _converted(outputs, policy, excluded_sym_names, arrays if cast_optional_params else ())
    remaining = iter(outputs)
    symbols = map_arrays(lambda _: Symbol.from_values([next(remaining)]), result)
    converted = SymbolBlock(symbols, [Symbol.from_values([Value(node)]) for node in inputs])
    ctx = ctx or next((each.list_ctx()[0] for each in block.collect_params().values()), device_of(example))
    copies = {
        name: nd.array(each, ctx, policy.dtype if name in narrow else each.dtype)
        for name, each in arrays.items()
    }
    converted.params.load_dict(copies, ctx, cast_dtype=True, dtype_source="saved")
    converted._captures.latest = (
        Call(tuple(arrays_in(example)), {}),
        None,
    )  # So that it can be exported at once.
    return converted


def init_trainer(optimizer_or_trainer: Trainer) -> None:
    """Have this trainer undo `scale_loss`, and skip each step whose gradients overflowed."""
    if not isinstance(optimizer_or_trainer, Trainer):
        raise ArgumentError(f"init_trainer expects a Trainer, but got {type(optimizer_or_trainer).__name__}.")
    optimizer_or_trainer._amp_loss_scaler = optimizer_or_trainer._amp_loss_scaler or LossScaler()


@contextlib.contextmanager
def scale_loss(loss: Any, optimizer_or_trainer: Trainer) -> Iterator[Any]:
    """Gives `loss`, or each of a list, times the trainer's scale. Call `backward` on that."""
    scaler = _scaler_of(optimizer_or_trainer)
    yield list(map(scaler.scaled, loss)) if isinstance(loss, list | tuple) else scaler.scaled(loss)


def unscale(optimizer_or_trainer: Trainer) -> None:
    """Bring the gradients back to their true size now rather than in `step`, as clipping them requires."""
    scaler = _scaler_of(optimizer_or_trainer)
    trained = [parameter for parameter in optimizer_or_trainer._params if parameter.grad_req != "null"]
    with override(recording=False):
        scaler.unscale([gradient for parameter in trained for gradient in parameter.list_grad()])


def _scaler_of(trainer: Trainer) -> LossScaler:
    scaler: LossScaler | None = getattr(trainer, "_amp_loss_scaler", None)
    if scaler is None:
        raise ArgumentError("This trainer has no loss scale. Call amp.init_trainer(trainer) first.")
    return scaler


def _half_type(target_dtype: Any) -> DType:
    with contextlib.suppress(DTypeError):
        if is_half(dtype := as_dtype(target_dtype)):
            return dtype
    raise ArgumentError(
        f"Mixed precision expects 'float16' or 'bfloat16' as target_dtype, but got {target_dtype!r}."
    )


def _operator(name: str) -> type[Op]:
    if name not in REGISTRY:
        raise ArgumentError(f"Mixed precision knows no operator {name!r}.")
    return REGISTRY[name]


def _converted(
    outputs: Sequence[Value], policy: Policy, excluded: Names, weights: Collection[str]
) -> tuple[list[Value], set[str]]:
    if unknown := set(excluded or ()) - set(_node_names(outputs)):
        raise ArgumentError(f"excluded_sym_names has {sorted(unknown)}, but the graph has no such nodes.")
    return with_casts(outputs, policy, excluded or (), weights)


def _node_names(outputs: Sequence[Value]) -> Iterator[str]:
    for node in ancestors(value.node for value in outputs):
        yield node.name
        for body in getattr(node.op, "bodies", ()):
            yield from _node_names(body.outputs)
