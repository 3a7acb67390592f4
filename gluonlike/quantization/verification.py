"""Checking candidate calibration ranges on sample data, against the outputs of the float layers.

A histogram counts every value alike, so it cannot tell that the few large ones are the ones that matter.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.core.context import Context
from gluonlike.core.graph import Node, Value
from gluonlike.core.types import Array
from gluonlike.quantization.model import Model
from gluonlike.quantization.scales import QuantParams
from gluonlike.quantization.selection import LayerSelection

_TOLERANCE = 1.2
"""A range is kept while its error is within this factor of the least."""


def verify(
    model: Model,
    selection: LayerSelection,
    candidates: Mapping[Value, Sequence[QuantParams]],
    batches: Iterable[Sequence[nd.NDArray]],
    ctx: Context,
) -> tuple[dict[Value, QuantParams], dict[Node, Array]]:
    """Each value's first candidate that does about as well as its best, and each layer's mean input error."""
    trials: dict[Value, list[CandidateErrors]] = {}
    for node in selection.layers:
        trials.setdefault(node.inputs[0], []).append(CandidateErrors(node, selection, candidates, ctx))

    def visit(value: Value, array: Any) -> None:
        for trial in trials.get(value, ()) if array.size else ():
            trial.add(array.asnumpy())

    run = model.needed_for(list(trials)).runner(ctx)
    for inputs in batches:
        run(inputs, visit)
    finished = [trial for each in trials.values() for trial in each if trial.count]
    chosen = {}
    for value, quant_params in candidates.items():
        errors = [trial.relative_errors() for trial in finished if trial.measured == value]
        total = sum(errors, np.zeros(len(quant_params)))
        chosen[value] = int(np.argmax(total <= _TOLERANCE * total.min()))
    return (
        {value: candidates[value][index] for value, index in chosen.items()},
        {trial.node: trial.drifts[chosen[trial.measured]] / trial.count for trial in finished},
    )


class CandidateErrors:
    """The error that each candidate scale and zero point of its input causes in one layer."""

    def __init__(
        self,
        node: Node,
        selection: LayerSelection,
        candidates: Mapping[Value, Sequence[QuantParams]],
        ctx: Context,
    ) -> None:
        self.node, self.measured, self.count = node, selection.measured_for(node), 0
        self._layer, self._candidates, self._ctx = selection.layers[node], candidates[self.measured], ctx
        self._product = self._layer.op.from_attributes(self._layer.op.attributes | {"no_bias": True})
        self._weight = nd.array(self._layer.weight, ctx)
        self.drifts: list[Array] = [0] * len(self._candidates)
        """The mean error of each input channel, summed over the examples."""
        self._errors = np.full((len(self._candidates), 2), np.finfo(np.float64).eps)

    def add(self, values: Array) -> None:
        self.count += len(values)
        # Each example counts alike, so that an outlier cannot claim the range that all the others need.
        sizes = _norms(values).clip(min=np.finfo(np.float64).tiny)
        for index, params in enumerate(self._candidates):
            error = params.rounded(values) - values
            rounding = error.clip(-params.scale, params.scale)  # Clipped outliers must not shift a bias.
            self.drifts[index] = self.drifts[index] + self._layer.input_means(rounding) * len(values)
            if len(self._candidates) > 1:
                output = self._product(nd.array(error, self._ctx), self._weight).asnumpy()
                # The input counts too, because a residual addition reads the same int8 values.
                self._errors[index] += [(_norms(each) / sizes).sum() for each in (output, error)]

    def relative_errors(self) -> Array:
        """For each candidate, in proportion to those of the widest."""
        return (self._errors / self._errors[-1]).sum(1)


def _norms(examples: Array) -> Array:
    return np.sqrt(np.square(examples, dtype=np.float64).reshape(len(examples), -1).sum(1))
