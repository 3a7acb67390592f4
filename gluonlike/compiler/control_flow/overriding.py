"""A user's gradient in a graph."""

from collections.abc import Sequence
from typing import Any

from gluonlike.compiler.specialize import specialize
from gluonlike.core.dispatch import as_list
from gluonlike.core.graph import Graph
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.replay import replay
from gluonlike.core.state import override, state
from gluonlike.core.types import Array, ArrayType
from gluonlike.errors import AutogradError, TraceError
from gluonlike.ops.graph_checks import MissingGradient
from gluonlike.ops.primitives import filled


class OverrideGradient(Op, name="_override_gradient", in_mxnet=False):
    """Passes on the results of a function, and sends their gradients through `rule` to its inputs.

    It takes `results` results, the inputs, and the outer values of `rule`.
    """

    inputs = saves = ("*data",)
    rule: Graph
    """From the gradients of the results, and outer values, to the gradients of the inputs."""
    results: int
    title: str

    def output_names(self) -> tuple[str, ...]:
        return ("output",) * self.results

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        return list(inputs[: self.results])

    def forward(self, xp: Any, *arrays: Array) -> list[Array]:
        return list(arrays[: self.results])

    def backward(self, grad: Any, out: Any, *operands: Operand) -> Gradients:
        if state.trace is None:
            require_first_order(self.title)
        like = next(each for each in as_list(grad) if each is not None)
        grads = [
            filled(like, 0, result.type) if each is None else each
            for each, result in zip(as_list(grad), operands, strict=False)
        ]
        first_outer = self.results + len(self.rule.outputs)
        arguments = [*grads, *operands[first_outer:]]
        with override(training=True, recording=False):
            self._require_no_draws(arguments)
            results = replay(self.rule, arguments, type(like), like._ctx)

        def checked(result: Operand, given: Operand) -> Any:
            return lambda: require_fitting(self.title, result, given.type)

        return [None] * self.results + list(map(checked, results, operands[self.results :]))

    def for_export(self, *operands: Operand) -> Any:
        return [MissingGradient(self.title)(result) for result in operands[: self.results]]

    def _require_no_draws(self, arguments: Sequence[Operand]) -> None:
        types = [argument.type for argument in arguments]
        if state.trace is not None and specialize(self.rule, types, state.trace.ctx).seeds:
            raise TraceError(
                f"A graph cannot draw random numbers in {self.title}.backward. Draw them in forward, "
                "and keep them with save_for_backward."
            )

    def __repr__(self) -> str:
        return f"gradient_of[{self.title}]"


def require_first_order(title: str) -> None:
    if state.recording:
        raise AutogradError(
            f"{title} defines a first derivative only, so create_graph cannot pass through it."
        )


def require_fitting(title: str, grad: Operand, expected: ArrayType) -> Operand:
    if grad.type != expected:
        raise AutogradError(f"{title}.backward returned {grad.type} for an input of type {expected}.")
    return grad
