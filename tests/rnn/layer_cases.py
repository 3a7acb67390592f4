"""Every combination of the fused layers' options."""

import itertools
from typing import NamedTuple

import numpy as np

from tests.rnn.recording import differentiate, seeded, set_weights

CLIP = (-0.3, 0.4)
KINDS = ("relu", "tanh", "gru", "lstm", "lstm_projected", "lstm_clipped", "lstm_projected_clipped")


class Sizes(NamedTuple):
    steps: int
    batch: int
    features: int
    units: int
    projection: int


SIZES = (Sizes(5, 3, 5, 7, 3), Sizes(4, 13, 19, 67, 21), Sizes(6, 1, 9, 35, 17))


class LayerCase(NamedTuple):
    kind: str
    layers: int
    bidirectional: bool
    layout: str
    has_lengths: bool
    has_states: bool

    @property
    def id(self):
        flags = [name for name in ("bidirectional", "has_lengths", "has_states") if getattr(self, name)]
        return "-".join([self.kind, str(self.layers), self.layout, *flags])

    @property
    def sizes(self):
        """Each kind meets each size with and without lengths, and in both directions."""
        return SIZES[(self.layers + self.bidirectional + (self.layout == "NTC") + self.has_states) % 3]

    @property
    def projection(self):
        return self.sizes.projection if "projected" in self.kind else None

    @property
    def clip(self):
        return CLIP if "clipped" in self.kind else None

    @property
    def mxnet_is_right(self):
        """On a CPU, MXNet ignores lengths and clipping. With a projection it has values only."""
        return not self.has_lengths and not self.clip

    def lengths(self):
        steps, batch = self.sizes[:2]
        return ((np.arange(batch) * 3 + 2) % steps + 1).astype(np.int32)

    def inputs(self):
        steps, batch, features, units, _ = self.sizes
        shapes = {"data": (steps, batch, features) if self.layout == "TNC" else (batch, steps, features)}
        sweeps = self.layers * (1 + self.bidirectional)
        if self.has_states:
            shapes["hidden"] = sweeps, batch, self.projection or units
            if "lstm" in self.kind:
                shapes["memory"] = sweeps, batch, units
        return {name: seeded(name, shape) for name, shape in shapes.items()}

    def build(self, mx, **options):
        """The layer, in `mx`, which is MXNet or gluonlike."""
        if "lstm" in self.kind:
            low, high = self.clip or (None, None)
            options |= {"projection_size": self.projection, "state_clip_min": low, "state_clip_max": high}
        elif self.kind != "gru":
            options["activation"] = self.kind
        layer = getattr(mx.gluon.rnn, "RNN" if "activation" in options else self.kind.split("_")[0].upper())(
            self.sizes.units,
            self.layers,
            layout=self.layout,
            bidirectional=self.bidirectional,
            input_size=self.sizes.features,
            use_sequence_length=self.has_lengths,
            **options,
        )
        layer.initialize("zeros")
        set_weights(mx, layer)
        return layer

    def run(self, mx, layer, gradients=True, inputs=None):
        inputs = {name: mx.nd.array(values) for name, values in (inputs or self.inputs()).items()}
        data, *states = inputs.values()
        options = {"sequence_length": mx.nd.array(self.lengths(), dtype="int32")} if self.has_lengths else {}

        def compute():
            output, last = layer(data, states, **options) if states else (layer(data, **options), [])
            return {"output": output} | {f"state{index}": state for index, state in enumerate(last)}

        return differentiate(mx, layer, compute, inputs, gradients)


BOTH = (False, True)
CASES = [LayerCase(*each) for each in itertools.product(KINDS, (1, 2), BOTH, ("TNC", "NTC"), BOTH, BOTH)]
SAVED_CASES = [
    LayerCase("lstm", 2, True, "TNC", False, False),
    LayerCase("lstm_projected", 2, True, "TNC", False, False),
    LayerCase("gru", 1, False, "NTC", False, True),
    LayerCase("relu", 2, False, "NTC", False, False),
]
"""Those whose checkpoint and export are recorded, as MXNet wrote them."""
