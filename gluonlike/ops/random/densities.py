"""Probability densities, differentiable in their parameters and in continuous samples."""

import math
from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.errors import ShapeError
from gluonlike.ops.checks import require_float, require_shape, same_dtype
from gluonlike.ops.math.selection import Keep
from gluonlike.ops.math.unary import exp, gammaln, log, square, stop_gradient
from gluonlike.ops.primitives import SumOver, view


class Density(Op):
    """`sample` has the shape of the parameters, or one more axis at the end. `is_log` gives the logarithm."""

    is_log: bool = False

    def supports(self, x: Any, *parameters: Any) -> Any:
        """Nonzero where the density can be above zero. A NaN counts, so that it shows in the result."""
        return 1 - (x < 0)

    def log_density(self, *operands: Any) -> Any:
        """`log_density(x, *parameters)`, for `x` in the support."""
        raise NotImplementedError

    def expand(self, sample: Operand, *parameters: Operand) -> Any:
        require_float(sample.type)
        same_dtype(sample.type, *(parameter.type for parameter in parameters))
        for name, parameter in zip(self.inputs[1:], parameters, strict=True):
            require_shape(name, parameter.type, parameters[0].shape)
        logarithm = self.logarithm(sample, *parameters)
        return logarithm if self.is_log else exp(logarithm)

    def logarithm(self, sample: Operand, *parameters: Operand) -> Any:
        shape = parameters[0].shape
        if shape not in (sample.shape, sample.shape[:-1]):
            raise ShapeError(f"expects samples of shape {shape}, or one axis more, but got {sample.shape}.")
        spread = [view(parameter, shape + (1,) * (sample.ndim - len(shape))) for parameter in parameters]
        is_inside = self.supports(sample, *spread)
        # A harmless value outside keeps NaN out of the gradients.
        return Keep(-math.inf)(is_inside, self.log_density(Keep(1)(is_inside, sample), *spread))


class CountDensity(Density):
    def logarithm(self, sample: Operand, *parameters: Operand) -> Any:
        return super().logarithm(stop_gradient(sample), *parameters)


class UniformDensity(Density, name="_random_pdf_uniform", aliases=["random_pdf_uniform"]):
    """The density of `sample_uniform`: `1 / (high - low)` between the bounds."""

    inputs = ("sample", "low", "high")

    def supports(self, x: Any, *bounds: Any) -> Any:
        return (1 - (x < bounds[0])) * (1 - (x > bounds[1]))

    def log_density(self, x: Any, low: Any, high: Any) -> Any:
        return 0 * x - log(high - low)


class NormalDensity(Density, name="_random_pdf_normal", aliases=["random_pdf_normal"]):
    """The density of `sample_normal`."""

    inputs = ("sample", "mu", "sigma")

    def supports(self, x: Any, *parameters: Any) -> Any:
        return abs(x) != math.inf

    def log_density(self, x: Any, mu: Any, sigma: Any) -> Any:
        return square((x - mu) / sigma) / -2 - log(sigma * math.sqrt(math.tau))


class GammaDensity(Density, name="_random_pdf_gamma", aliases=["random_pdf_gamma"]):
    """The gamma density with shape `alpha` and rate `beta`. In `sample_gamma`, `beta` is the scale."""

    inputs = ("sample", "alpha", "beta")

    def log_density(self, x: Any, alpha: Any, beta: Any) -> Any:
        return alpha * log(beta) + _log_power(x, alpha - 1) - beta * x - gammaln(alpha)


class ExponentialDensity(Density, name="_random_pdf_exponential", aliases=["random_pdf_exponential"]):
    """The density of `sample_exponential`: `lam * exp(-lam * sample)`."""

    inputs = ("sample", "lam")

    def log_density(self, x: Any, lam: Any) -> Any:
        return log(lam) - lam * x


class PoissonDensity(CountDensity, name="_random_pdf_poisson", aliases=["random_pdf_poisson"]):
    """The probability of each count under `sample_poisson`."""

    inputs = ("sample", "lam")

    def log_density(self, x: Any, lam: Any) -> Any:
        return _log_power(lam, x) - lam - gammaln(x + 1)


class NegativeBinomialDensity(
    CountDensity, name="_random_pdf_negative_binomial", aliases=["random_pdf_negative_binomial"]
):
    """The probability of each count under `sample_negative_binomial`."""

    inputs = ("sample", "k", "p")

    def log_density(self, x: Any, k: Any, p: Any) -> Any:
        return gammaln(x + k) - gammaln(x + 1) - gammaln(k) + k * log(p) + _log_power(1 - p, x)


class OverdispersedDensity(
    NegativeBinomialDensity,
    name="_random_pdf_generalized_negative_binomial",
    aliases=["random_pdf_generalized_negative_binomial"],
):
    """The probability of each count under `sample_generalized_negative_binomial`, for `alpha` above 0."""

    inputs = ("sample", "mu", "alpha")

    def log_density(self, x: Any, mu: Any, alpha: Any) -> Any:
        return super().log_density(x, 1 / alpha, 1 / (1 + mu * alpha))


class DirichletDensity(Density, name="_random_pdf_dirichlet", aliases=["random_pdf_dirichlet"]):
    """The Dirichlet density of each line of `sample`, which may have one more axis before the last."""

    inputs = ("sample", "alpha")

    def logarithm(self, sample: Operand, *parameters: Operand) -> Any:
        (alpha,) = parameters
        if alpha.shape not in (sample.shape, sample.shape[:-2] + sample.shape[-1:]):
            raise ShapeError(
                f"expects samples of shape {alpha.shape}, or one axis more before the last, "
                f"but got {sample.shape}."
            )
        spread = view(alpha, alpha.shape[:-1] + (1,) * (sample.ndim - alpha.ndim) + alpha.shape[-1:])
        total = SumOver((sample.ndim - 1,))
        logarithm = total(_log_power(sample, spread - 1) - gammaln(spread)) + gammaln(total(spread))
        return view(logarithm, sample.shape[:-1] or (1,))


def _log_power(base: Any, exponent: Any) -> Any:
    """`log(base ** exponent)`, where `0 ** 0` is 1."""
    return exponent * log(Keep(1)((base != 0) + (exponent != 0), base))
