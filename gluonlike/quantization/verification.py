"""Trying the chosen codings on sample data, against what the float layers give.

A histogram counts every value alike, so it cannot tell that the few large ones are the ones that matter.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.core.context import Context
from gluonlike.core.graph import Node, Value
from gluonlike.core.types import Array
from gluonlike.quantization.codings import Coding
from gluonlike.quantization.model import Model
from gluonlike.quantization.selection import LayerSelection

_TOLERANCE = 1.2
"""A range is kept while its error is within this factor of the least."""


def verify(
    model: Model,
    selection: LayerSelection,
    candidates: Mapping[Value, Sequence[Coding]],
    batches: Iterable[Sequence[nd.NDArray]],
    ctx: Context,
) -> tuple[dict[Value, Coding], dict[Node, Array]]:
    """Each value's first candidate that does about as well as its best, and each layer's mean input error."""
    trials: dict[Value, list[Trial]] = {}
    for node in selection.layers:
        trials.setdefault(node.inputs[0], []).append(Trial(node, selection, candidates, ctx))

    def visit(value: Value, array: Any) -> None:
        for trial in trials.get(value, ()) if array.size else ():
            trial.add(array.asnumpy())

    run = model.needed_for(list(trials)).runner(ctx)
    for inputs in batches:
        run(inputs, visit)
    finished = [trial for each in trials.values() for trial in each if trial.count]
    chosen = {}
    for value, codings in candidates.items():
        errors = [trial.relative_errors() for trial in finished if trial.measured == value]
        total = sum(errors, np.zeros(len(codings)))
        chosen[value] = int(np.argmax(total <= _TOLERANCE * total.min()))
    return (
        {value: candidates[value][index] for value, index in chosen.items()},
        {trial.node: trial.drifts[chosen[trial.measured]] / trial.count for trial in finished},
    )


class Trial:
    """What each candidate coding of its input does to one layer."""

    def __init__(
        self,
        node: Node,
        selection: LayerSelection,
        candidates: Mapping[Value, Sequence[Coding]],
        ctx: Context,
    ) -> None:
        self.node, self.measured, self.count = node, selection.measured_for(node), 0
        self._layer, self._codings, self._ctx = selection.layers[node], candidates[self.measured], ctx
        self._product = self._layer.op.from_attributes(self._layer.op.attributes | {"no_bias": True})
        self._weight = nd.array(self._layer.weight, ctx)
        self.drifts: list[Array] = [0] * len(self._codings)
        """The mean error of each input channel, summed over the examples."""
        self._errors = np.full((len(self._codings), 2), np.finfo(np.float64).eps)

    def add(self, values: Array) -> None:
        self.count += len(values)
        # Each example counts alike, so that a freak cannot claim the range that all the others need.
        sizes = _norms(values).clip(min=np.finfo(np.float64).tiny)
        for index, coding in enumerate(self._codings):
            error = coding.rounded(values) - values
            rounding = error.clip(-coding.scale, coding.scale)  # One clipped freak must not shift a bias.
            self.drifts[index] = self.drifts[index] + self._layer.input_means(rounding) * len(values)
            if len(self._codings) > 1:
                output = self._product(nd.array(error, self._ctx), self._weight).asnumpy()
                # The input counts too, because a residual addition reads the same codes.
                self._errors[index] += [(_norms(each) / sizes).sum() for each in (output, error)]

    def relative_errors(self) -> Array:
        """For each coding, in proportion to those of the widest."""
        return (self._errors / self._errors[-1]).sum(1)


def _norms(examples: Array) -> Array:
    return np.sqrt(np.square(examples, dtype=np.float64).reshape(len(examples), -1).sum(1))
