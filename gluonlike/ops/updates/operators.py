"""MXNet's `*_update` operators, which custom optimizers call with `out=weight`.

Each returns the new weight and changes its state in place. An `mp_` operator steps `weight32`, a float32
copy of the weight, and returns that in the weight's type. A negative limit or bound is none, and
`lazy_update` concerns only sparse gradients. The optimizers' docstrings give the formulas.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

from gluonlike.core import effects
from gluonlike.core.dispatch import as_list, create_like
from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import FLOAT32, DType
from gluonlike.errors import DTypeError, ShapeError
from gluonlike.ops.checks import require_float, require_shape
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.primitives import Fill, SumOver, ViewAs
from gluonlike.ops.updates import adaptive_steps as adaptive
from gluonlike.ops.updates import steps

Numbers = Sequence[float | Operand]


def limit(value: float) -> float | None:
    return value if value >= 0 else None


def take_step(step: Op, arrays: Sequence[Operand], numbers: Numbers, wide: Operand | None = None) -> Any:
    """Run `step` on a weight, its gradient and its state. Store the state, and return the first result."""
    weight, _, *states = arrays
    require_float(weight.type)
    for name, array in [
        *zip(step.inputs, arrays, strict=False),
        ("weight32", weight if wide is None else wide),
    ]:
        require_shape(name, array.type, weight.shape)
    if wide is not None and wide.type.dtype != FLOAT32:
        raise DTypeError(f"expects weight32 in float32, but got {wide.type.dtype}.")
    dtype = accumulating(weight.type.dtype) if wide is None else FLOAT32
    operands = [cast(array, dtype) for array in (weight if wide is None else wide, *arrays[1:])]
    first, *results = as_list(step(*operands, *(_as_array(number, dtype, weight) for number in numbers)))
    for state, result in zip(states, results, strict=True):
        effects.assign(state, cast(result, state.type.dtype))
    if wide is not None:
        if step.output_names()[0] != "weight":
            return first
        effects.assign(wide, first)
    return cast(first, weight.type.dtype)


def _as_array(number: float | Operand, dtype: DType, like: Operand) -> Any:
    if not isinstance(number, Operand):
        return create_like(Fill(shape=(1,), dtype=dtype, value=float(number)), like)
    if number.size != 1:
        raise ShapeError(f"expects a factor of one element, but got shape {number.shape}.")
    return cast(ViewAs((1,))(number), dtype)


class _SingleUpdate(Op):
    """The inputs are a weight, its gradient, its state and perhaps `weight32`."""

    @property
    def auxiliary(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.inputs[2:]

    def step(self) -> tuple[Op, Numbers]:
        raise NotImplementedError

    def expand(self, *arrays: Operand) -> Any:
        step, numbers = self.step()
        if self.inputs[-1] == "weight32":
            return take_step(step, arrays[:-1], numbers, arrays[-1])
        return take_step(step, arrays, numbers)


class SGDUpdate(_SingleUpdate, name="sgd_update"):
    """A step of `SGD` without momentum."""

    inputs: ClassVar[tuple[str, ...]] = ("weight", "grad")
    lr: float
    wd: float = 0.0
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0
    lazy_update: bool = True

    def step(self) -> tuple[Op, Numbers]:
        return steps.SGDStep(limit(self.clip_gradient)), (self.lr, self.wd, self.rescale_grad)


class WideSGDUpdate(SGDUpdate, name="mp_sgd_update"):
    """`sgd_update` through a float32 copy of the weight."""

    inputs = (*SGDUpdate.inputs, "weight32")


class _WithMomentum(_SingleUpdate):
    inputs: ClassVar[tuple[str, ...]] = ("weight", "grad", "mom")
    lr: float
    momentum: float = 0.0
    wd: float = 0.0
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0

    def numbers(self) -> Numbers:
        return self.lr, self.wd, self.rescale_grad, self.momentum


class MomentumUpdate(_WithMomentum, name="sgd_mom_update"):
    """A step of `SGD` with momentum."""

    lazy_update: bool = True

    def step(self) -> tuple[Op, Numbers]:
        return steps.MomentumStep(limit(self.clip_gradient)), self.numbers()


class WideMomentumUpdate(MomentumUpdate, name="mp_sgd_mom_update"):
    """`sgd_mom_update` through a float32 copy of the weight."""

    inputs = (*MomentumUpdate.inputs, "weight32")


class NesterovUpdate(_WithMomentum, name="nag_mom_update"):
    """A step of `NAG`."""

    def step(self) -> tuple[Op, Numbers]:
        return steps.NesterovStep(limit(self.clip_gradient)), self.numbers()


class WideNesterovUpdate(NesterovUpdate, name="mp_nag_mom_update"):
    """`nag_mom_update` through a float32 copy of the weight."""

    inputs = (*NesterovUpdate.inputs, "weight32")


class SignumUpdate(_WithMomentum, name="signum_update"):
    """A step of `Signum` with momentum."""

    wd_lh: float = 0.0

    def step(self) -> tuple[Op, Numbers]:
        return steps.SignumStep(limit(self.clip_gradient)), (*self.numbers(), self.wd_lh)


class SignUpdate(_SingleUpdate, name="signsgd_update"):
    """A step of `Signum` without momentum. Only the gradient's sign counts, not its scale or limit."""

    inputs = ("weight", "grad")
    lr: float
    wd: float = 0.0
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0

    def step(self) -> tuple[Op, Numbers]:
        return steps.SignStep(), (self.lr, self.wd, self.rescale_grad)


class _AdamOptions(Op):
    lr: float
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    wd: float = 0.0


class AdamUpdate(_AdamOptions, _SingleUpdate, name="adam_update"):
    """A step of `Adam`. The caller puts the bias correction into `lr`."""

    inputs = ("weight", "grad", "mean", "var")
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0
    lazy_update: bool = True

    def step(self) -> tuple[Op, Numbers]:
        step = steps.AdamStep(limit(self.clip_gradient), self.beta1, self.beta2, self.epsilon)
        return step, (self.lr, self.wd, self.rescale_grad)


class AdamWUpdate(_AdamOptions, name="_adamw_update"):
    """`weight - eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)`, after Adam's change of the moments.

    `rescale_grad` is an array of one element. If it is zero or not finite, nothing changes.
    """

    inputs: ClassVar[tuple[str, ...]] = ("weight", "grad", "mean", "var", "rescale_grad")
    auxiliary: ClassVar[tuple[str, ...]] = ("mean", "var")
    eta: float = REQUIRED
    clip_gradient: float = -1.0

    def expand(self, *arrays: Operand) -> Any:
        step = adaptive.AdamWStep(limit(self.clip_gradient), self.beta1, self.beta2, self.epsilon)
        return take_step(step, arrays[:4], (self.lr, self.wd, arrays[-1], self.eta), *arrays[4:-1])


class WideAdamWUpdate(AdamWUpdate, name="_mp_adamw_update"):
    """`_adamw_update` through a float32 copy of the weight."""

    inputs = ("weight", "grad", "mean", "var", "weight32", "rescale_grad")
    auxiliary = ("mean", "var", "weight32")


class FTMLUpdate(_SingleUpdate, name="ftml_update"):
    """Step number `t` of `FTML`."""

    inputs = ("weight", "grad", "d", "v", "z")
    lr: float
    beta1: float = 0.6
    beta2: float = 0.999
    epsilon: float = 1e-8
    t: int = REQUIRED
    wd: float = 0.0
    rescale_grad: float = 1.0
    clip_grad: float = -1.0

    def step(self) -> tuple[Op, Numbers]:
        step = adaptive.FTMLStep(limit(self.clip_grad), self.beta1, self.beta2, self.epsilon)
        return step, (
            self.lr,
            self.wd,
            self.rescale_grad,
            *adaptive.bias_corrections(self.beta1, self.beta2, self.t),
        )


class FtrlUpdate(_SingleUpdate, name="ftrl_update"):
    """A step of `Ftrl`."""

    inputs = ("weight", "grad", "z", "n")
    lr: float
    lamda1: float = 0.01
    beta: float = 1.0
    wd: float = 0.0
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0

    def step(self) -> tuple[Op, Numbers]:
        step = adaptive.FtrlStep(limit(self.clip_gradient), self.lamda1, self.beta)
        return step, (self.lr, self.wd, self.rescale_grad)


class RMSPropUpdate(_SingleUpdate, name="rmsprop_update"):
    """A step of `RMSProp`."""

    inputs = ("weight", "grad", "n")
    lr: float
    gamma1: float = 0.95
    epsilon: float = 1e-8
    wd: float = 0.0
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0
    clip_weights: float = -1.0

    def step(self) -> tuple[Op, Numbers]:
        step = adaptive.RMSPropStep(
            limit(self.clip_gradient), self.gamma1, self.epsilon, limit(self.clip_weights)
        )
        return step, (self.lr, self.wd, self.rescale_grad)


class CenteredRMSPropUpdate(_SingleUpdate, name="rmspropalex_update"):
    """A step of `RMSProp(centered=True)`."""

    inputs = ("weight", "grad", "n", "g", "delta")
    lr: float
    gamma1: float = 0.95
    gamma2: float = 0.9
    epsilon: float = 1e-8
    wd: float = 0.0
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0
    clip_weights: float = -1.0

    def step(self) -> tuple[Op, Numbers]:
        step = adaptive.CenteredRMSPropStep(
            limit(self.clip_gradient), self.gamma1, self.epsilon, limit(self.clip_weights), self.gamma2
        )
        return step, (self.lr, self.wd, self.rescale_grad)


class LambPhase1(_SingleUpdate, name="lamb_update_phase1"):
    """The direction of step number `t` of `LAMB`."""

    inputs: ClassVar[tuple[str, ...]] = ("weight", "grad", "mean", "var")
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-6
    t: int = REQUIRED
    bias_correction: bool = True
    wd: float = REQUIRED
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0

    def step(self) -> tuple[Op, Numbers]:
        step = adaptive.LambDirection(limit(self.clip_gradient), self.beta1, self.beta2, self.epsilon)
        corrections = adaptive.bias_corrections(self.beta1, self.beta2, self.t, self.bias_correction)
        return step, (self.wd, self.rescale_grad, *corrections)


class WideLambPhase1(LambPhase1, name="mp_lamb_update_phase1"):
    """`lamb_update_phase1` from a float32 copy of the weight, and in float32."""

    inputs = (*LambPhase1.inputs, "weight32")


class LambPhase2(Op, name="lamb_update_phase2"):
    """`weight - lr * r1 / r2 * g`, with `r1` within the bounds. The ratio is 1 where either is 0."""

    inputs: ClassVar[tuple[str, ...]] = ("weight", "g", "r1", "r2")
    lr: float
    lower_bound: float = -1.0
    upper_bound: float = -1.0

    def expand(self, weight: Operand, g: Operand, r1: Operand, r2: Operand, *wide: Operand) -> Any:
        dtype = accumulating(r1.type.dtype)
        trust = adaptive.TrustRatio(limit(self.lower_bound), limit(self.upper_bound))
        rate = trust(cast(r1, dtype), cast(r2, dtype)) * self.lr
        return take_step(steps.SGDStep(), (weight, g), (rate, 0, 1), *wide)


class WideLambPhase2(LambPhase2, name="mp_lamb_update_phase2"):
    """`lamb_update_phase2` through a float32 copy of the weight."""

    inputs = (*LambPhase2.inputs, "weight32")
    auxiliary = ("weight32",)


class GroupAdaGradUpdate(Op, name="_contrib_group_adagrad_update"):
    """A step of `GroupAdaGrad`. `history` has one element for each row of the weight."""

    inputs = ("weight", "grad", "history")
    auxiliary = ("history",)
    lr: float
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0
    epsilon: float = 1e-5

    def expand(self, weight: Operand, grad: Operand, history: Operand) -> Any:
        if weight.ndim != 2:
            raise ShapeError(f"expects a weight with 2 axes, but got shape {weight.shape}.")
        rows, columns = weight.shape
        require_shape("grad", grad.type, weight.shape)
        require_shape("history", history.type, (rows, 1))
        dtype = accumulating(weight.type.dtype)
        scaled = cast(grad, dtype) * self.rescale_grad
        if self.clip_gradient >= 0:
            scaled = operator_named("clip", -self.clip_gradient, self.clip_gradient)(scaled)
        total = cast(history, dtype) + ViewAs((rows, 1))(SumOver((1,))(scaled * scaled)) / columns
        effects.assign(history, cast(total, history.type.dtype))
        change = self.lr * scaled / operator_named("sqrt")(total + self.epsilon)
        return cast(cast(weight, dtype) - change, weight.type.dtype)
