"""Emitting an expression as CUDA C. Every value is a float, and a condition is 0 or 1."""

from collections.abc import Collection, Sequence

from gluonlike.kernels.cuda.source import CudaKernel
from gluonlike.kernels.expression import Formula

_TEMPLATES = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "square": "{0} * {0}",
    "abs": "fabsf({})",
    "sqrt": "sqrtf({})",
    "copysign": "copysignf({}, {})",
    "sign": "{0} > 0 ? 1.0f : {0} < 0 ? -1.0f : fabsf({0})",
    "maximum": "maximum({}, {})",
    "minimum": "minimum({}, {})",
    "at_least": "{1} > {0} ? {1} : {0}",
    "at_most": "{1} < {0} ? {1} : {0}",
    "exp": "expf({})",
    "expm1": "expm1f({})",
    "log": "logf({})",
    "log1p": "log1pf({})",
    "sigmoid": "1.0f / (1.0f + expf(-{}))",
    "tanh": "tanhf({})",
    **{name: name + "f({})" for name in ("floor", "ceil", "trunc", "log2", "log10", "erf", "sin", "cos")},
    "power": "powf({}, {})",
    "isnan": "{0} != {0}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "greater": "{} > {}",
    "greater_equal": "{} >= {}",
    "equal": "{} == {}",
    "not_equal": "{} != {}",
    "logical_and": "{} != 0 && {} != 0",
    "logical_or": "{} != 0 || {} != 0",
    "logical_xor": "({} != 0) != ({} != 0)",
    "logical_not": "{} == 0",
    "where": "{} != 0 ? {} : {}",
    "column": "(float)column",
}


class Emitter:
    """The statements of a formula. Instruction n becomes the variable `vn`."""

    def __init__(self, kernel: CudaKernel, formula: Formula, inputs: Sequence[str]) -> None:
        """`inputs` holds the C expression that reads each input."""
        self.expression = formula.expression
        constants = [
            kernel.number(f"constant{index}", value) for index, value in enumerate(formula.constants)
        ]
        self._leaves = {"input": inputs, "constant": constants}
        self.results = [f"v{position}" for position in self.expression.results]

    def statements(self, targets: Sequence[int] | None = None, known: Collection[int] = ()) -> str:
        """Compute `targets`, by default the results, and what they need that is not `known`."""
        lines = []
        for position in self.expression.needed_for(
            self.expression.results if targets is None else targets, known
        ):
            function, operands = self.expression.instructions[position]
            if function in self._leaves:
                value = self._leaves[function][operands[0]]
            else:
                value = _TEMPLATES[function].format(*(f"v{operand}" for operand in operands))
            lines.append(f"const float v{position} = {value};")
        return "\n".join(lines)
