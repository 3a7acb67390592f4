"""MXNet's multi-tensor updates, which step several weights in one call, and their helpers.

The inputs are each weight's arrays in turn, in the order of the operator for one weight. The results are
the new weights.
"""

from collections.abc import Sequence
from typing import Any

from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import FLOAT32, Array, ArrayType
from gluonlike.errors import ArgumentError
from gluonlike.ops.checks import require_shape
from gluonlike.ops.elementwise import Elementwise, Math, Number
from gluonlike.ops.math.casting import accumulating
from gluonlike.ops.math.reduction import Norm
from gluonlike.ops.updates import adaptive_steps as adaptive
from gluonlike.ops.updates import steps
from gluonlike.ops.updates.operators import LambPhase2, limit, take_step


class _MultiUpdate(Op):
    inputs = ("*data",)

    def count(self) -> int:
        count: int = self.num_weights  # type: ignore[attr-defined]
        return count

    def states(self) -> tuple[str, ...]:
        """The names of each weight's state, without `weight32`."""
        raise NotImplementedError

    def shared(self) -> tuple[str, ...]:
        """The inputs after those of the last weight."""
        return ()

    def update(self, index: int, arrays: Sequence[Any], wide: Any, *shared: Any) -> Any:
        raise NotImplementedError

    @property
    def is_wide(self) -> bool:
        return "_mp_" in self.name

    @property
    def auxiliary(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._numbered(self._roles()[2:])

    def input_names(self) -> tuple[str, ...]:
        return *self._numbered(self._roles()), *self.shared()

    def output_names(self) -> tuple[str, ...]:
        return tuple(f"output{index}" for index in range(self.count()))

    def expand(self, *arrays: Operand) -> Any:
        if self.count() < 1:
            raise ArgumentError(f"expects at least one weight, but got {self.count()}.")
        for field in self.fields:
            if isinstance(values := getattr(self, field), tuple) and len(values) != self.count():
                raise ArgumentError(f"expects {field} for {self.count()} weights, but got {len(values)}.")
        size, results = len(self._roles()), []
        for index in range(self.count()):
            group = list(arrays[index * size : (index + 1) * size])
            wide = group.pop() if self.is_wide else None
            results.append(self.update(index, group, wide, *arrays[self.count() * size :]))
        return results if len(results) > 1 else results[0]

    def _roles(self) -> tuple[str, ...]:
        return "weight", "grad", *self.states(), *(["weight32"] if self.is_wide else [])

    def _numbered(self, roles: Sequence[str]) -> tuple[str, ...]:
        return tuple(f"{role}_{index}" for index in range(self.count()) for role in roles)


class _MultiDescent(_MultiUpdate):
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0
    num_weights: int = 1

    def states(self) -> tuple[str, ...]:
        return ("mom",) if "momentum" in self.fields else ()

    def descend(self, arrays: Sequence[Any], wide: Any, lr: Any, wd: Any) -> Any:
        momentum = [getattr(self, "momentum")] if self.states() else []  # noqa: B009
        step = (steps.MomentumStep if momentum else steps.SGDStep)(limit(self.clip_gradient))
        return take_step(step, arrays, (lr, wd, self.rescale_grad, *momentum), wide)


class MultiSGD(_MultiDescent, name="multi_sgd_update"):
    """`sgd_update` of `num_weights` weights, each with its own rate and decay."""

    lrs: tuple[float, ...] = REQUIRED
    wds: tuple[float, ...] = REQUIRED

    def update(self, index: int, arrays: Sequence[Any], wide: Any, *shared: Any) -> Any:
        return self.descend(arrays, wide, self.lrs[index], self.wds[index])


class WideMultiSGD(MultiSGD, name="multi_mp_sgd_update"):
    """`mp_sgd_update` of several weights."""


class MultiMomentum(MultiSGD, name="multi_sgd_mom_update"):
    """`sgd_mom_update` of several weights."""

    momentum: float = 0.0


class WideMultiMomentum(MultiMomentum, name="multi_mp_sgd_mom_update"):
    """`mp_sgd_mom_update` of several weights."""


class PreloadedSGD(_MultiDescent, name="preloaded_multi_sgd_update"):
    """`multi_sgd_update`, with the rates and the decays as two last inputs."""

    def shared(self) -> tuple[str, ...]:
        return "lrs", "wds"

    def update(self, index: int, arrays: Sequence[Any], wide: Any, *shared: Any) -> Any:
        for name, factors in zip(self.shared(), shared, strict=True):
            require_shape(name, factors.type, (self.count(),))
        element = operator_named("slice_axis", 0, index, index + 1)
        return self.descend(arrays, wide, *map(element, shared))


class WidePreloadedSGD(PreloadedSGD, name="preloaded_multi_mp_sgd_update"):
    """`multi_mp_sgd_update`, with the rates and the decays as two last inputs."""


class PreloadedMomentum(PreloadedSGD, name="preloaded_multi_sgd_mom_update"):
    """`multi_sgd_mom_update`, with the rates and the decays as two last inputs."""

    momentum: float = 0.0


class WidePreloadedMomentum(PreloadedMomentum, name="preloaded_multi_mp_sgd_mom_update"):
    """`multi_mp_sgd_mom_update`, with the rates and the decays as two last inputs."""


class _MultiAdam(_MultiUpdate):
    beta1: float = 0.9
    beta2: float = 0.999
    wds: tuple[float, ...] = REQUIRED
    clip_gradient: float = -1.0

    def states(self) -> tuple[str, ...]:
        return "mean", "var"


class MultiAdamW(_MultiAdam, name="_multi_adamw_update"):
    """`_adamw_update` of several weights, with one `rescale_grad` as the last input."""

    epsilon: float = 1e-8
    lrs: tuple[float, ...] = REQUIRED
    etas: tuple[float, ...] = REQUIRED
    num_weights: int = 1

    def shared(self) -> tuple[str, ...]:
        return ("rescale_grad",)

    def update(self, index: int, arrays: Sequence[Any], wide: Any, *shared: Any) -> Any:
        step = adaptive.AdamWStep(limit(self.clip_gradient), self.beta1, self.beta2, self.epsilon)
        return take_step(step, arrays, (self.lrs[index], self.wds[index], *shared, self.etas[index]), wide)


class WideMultiAdamW(MultiAdamW, name="_multi_mp_adamw_update"):
    """`_mp_adamw_update` of several weights."""


class MultiLamb(_MultiAdam, name="_multi_lamb_update"):
    """Both phases of LAMB for `num_tensors` weights."""

    epsilon: float = 1e-6
    learning_rates: tuple[float, ...] = REQUIRED
    step_count: tuple[int, ...] = REQUIRED
    rescale_grad: float = 1.0
    lower_bound: float = -1.0
    upper_bound: float = -1.0
    bias_correction: bool = True
    num_tensors: int = 1

    def count(self) -> int:
        return self.num_tensors

    def update(self, index: int, arrays: Sequence[Any], wide: Any, *shared: Any) -> Any:
        step = adaptive.LambDirection(limit(self.clip_gradient), self.beta1, self.beta2, self.epsilon)
        corrections = adaptive.bias_corrections(
            self.beta1, self.beta2, self.step_count[index], self.bias_correction
        )
        direction = take_step(step, arrays, (self.wds[index], self.rescale_grad, *corrections), wide)
        norms = [Norm(out_dtype=accumulating(array.type.dtype))(array) for array in (arrays[0], direction)]
        move = LambPhase2(self.learning_rates[index], self.lower_bound, self.upper_bound)
        return move.expand(arrays[0], direction, *norms, *([] if wide is None else [wide]))


class WideMultiLamb(MultiLamb, name="_multi_mp_lamb_update"):
    """`_multi_lamb_update` through float32 copies of the weights."""


class LayerwiseRates(Elementwise, name="multi_lars"):
    """`lrs * eta * |w| / (|rescale_grad * g| + wds * |w| + eps)`, or `lrs` where either norm is zero."""

    inputs = ("lrs", "weights_sum_sq", "grads_sum_sq", "wds")
    eta: float
    eps: float
    rescale_grad: float = 1.0

    def formula(self, m: Math, lrs: Number, weights: Number, grads: Number, wds: Number) -> Number:
        weight_norm, grad_norm = m.sqrt(weights), m.sqrt(grads) * self.rescale_grad
        scaled = lrs * self.eta * weight_norm / (grad_norm + wds * weight_norm + self.eps)
        return m.where((weights > 0) & (grads > 0), scaled, lrs)


class MultiAllFinite(Op, name="multi_all_finite"):
    """1 if no element of any input is infinite or NaN, else 0, with shape (1,)."""

    inputs = ("*data",)
    num_arrays: int = 1
    init_output: bool = True

    def infer(self, *arrays: ArrayType) -> ArrayType:
        if len(arrays) != self.num_arrays:
            raise ArgumentError(f"expects num_arrays={self.num_arrays} arrays, but got {len(arrays)}.")
        if not self.init_output:
            raise ArgumentError("needs an earlier result as out to go on from, with init_output=False.")
        return ArrayType((1,), FLOAT32)

    def forward(self, xp: Any, *arrays: Array) -> Array:
        return xp.stack([xp.isfinite(array).all() for array in arrays]).all()
