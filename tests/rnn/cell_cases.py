"""Every cell, and the ways to unroll it."""

from typing import NamedTuple

from tests.rnn.recording import differentiate, seeded, set_weights

STEPS, BATCH, FEATURES = 4, 3, 5
LENGTHS = [2, 4, 1]


def stack(container, *cells):
    for cell in cells:
        container.add(cell)
    return container


DENSE = {
    "rnn": lambda g: g.rnn.RNNCell(7),
    "rnn_relu": lambda g: g.rnn.RNNCell(7, "relu"),
    "lstm": lambda g: g.rnn.LSTMCell(7),
    "lstm_activations": lambda g: g.rnn.LSTMCell(7, activation="softsign", recurrent_activation="softrelu"),
    "gru": lambda g: g.rnn.GRUCell(7),
    "lstmp": lambda g: g.contrib.rnn.LSTMPCell(7, 3),
    "sequential": lambda g: stack(
        g.rnn.SequentialRNNCell(), g.rnn.LSTMCell(7), g.rnn.DropoutCell(0.5), g.rnn.GRUCell(7)
    ),
    "hybrid_sequential": lambda g: stack(
        g.rnn.HybridSequentialRNNCell(), g.rnn.GRUCell(7), g.rnn.LSTMCell(7)
    ),
    "residual": lambda g: g.rnn.ResidualCell(g.rnn.GRUCell(FEATURES)),
    "zoneout": lambda g: g.rnn.ZoneoutCell(g.rnn.LSTMCell(7), 0.3, 0.4),
    "variational": lambda g: g.contrib.rnn.VariationalDropoutCell(g.rnn.LSTMCell(7), 0.2, 0.3, 0.4),
    "bidirectional": lambda g: g.rnn.BidirectionalCell(g.rnn.LSTMCell(7), g.rnn.GRUCell(5)),
    "variational_bidirectional": lambda g: g.contrib.rnn.VariationalDropoutCell(
        g.rnn.BidirectionalCell(g.rnn.RNNCell(7), g.rnn.RNNCell(7)), 0.2, 0, 0.4
    ),
}
CONVOLUTIONS = {
    "1D": ((2, 9), {"i2h_kernel": 3, "h2h_kernel": 3, "i2h_dilate": 2, "h2h_dilate": 2}),
    "2D": ((2, 5, 4), {"i2h_kernel": (3, 2), "h2h_kernel": (1, 3), "i2h_pad": (1, 0)}),
    "3D": ((2, 3, 4, 3), {"i2h_kernel": 2, "h2h_kernel": 3, "activation": "softsign"}),
}
NAMES = [*DENSE, *(f"Conv{axes}{formula}Cell" for axes in CONVOLUTIONS for formula in ("RNN", "LSTM", "GRU"))]


def sample_shape(name):
    return (FEATURES,) if name in DENSE else CONVOLUTIONS[name[4:6]][0]


def build(mx, name):
    """A cell with seeded weights, in `mx`, which is MXNet or gluonlike."""
    with mx.name.NameManager():
        if name in DENSE:
            cell = DENSE[name](mx.gluon)
        else:
            shape, options = CONVOLUTIONS[name[4:6]]
            cell = getattr(mx.gluon.contrib.rnn, name)(shape, 3, **options)
    cell.initialize("zeros")
    cell.unroll(1, mx.nd.zeros((BATCH, 1, *sample_shape(name))))
    set_weights(mx, cell)
    return cell


def describe(cell):
    """What programs and checkpoints can see of a cell."""
    parameters = [(key, each.name, each.shape) for key, each in cell._collect_params_with_prefix().items()]
    return repr([cell, cell.prefix, parameters, cell.state_info(2)])


def step_node_names(mx, cell):
    """The names that have a step's number, such as `lstm0_t0_i2h`."""
    outputs, _ = cell.unroll(2, mx.sym.var("data"), merge_outputs=True)
    names = (name.rpartition("_output")[0] for name in outputs.get_internals().list_outputs())
    return sorted({name for name in names if "_t0" in name or "_t1" in name})


class CellCase(NamedTuple):
    name: str
    layout: str
    is_list: bool
    merge: bool | None
    has_lengths: bool
    has_states: bool

    @property
    def id(self):
        flags = [name for name in ("is_list", "has_lengths", "has_states") if getattr(self, name)]
        return "-".join([self.name, self.layout, f"merge_{self.merge}", *flags])

    def unroll(self, F, cell, data, states, lengths):
        if self.is_list:
            data = list(F.split(data, num_outputs=STEPS, axis=self.layout.index("T"), squeeze_axis=True))
        return cell.unroll(STEPS, data, states, self.layout, self.merge, lengths)

    def run(self, mx, cell, unroll=None):
        """Values and gradients. `unroll(data, states, lengths)` stands in for the eager call."""
        shape = (STEPS, BATCH) if self.layout == "TNC" else (BATCH, STEPS)
        shapes = {"data": shape + sample_shape(self.name)}
        if self.has_states:
            shapes |= {f"begin{index}": info["shape"] for index, info in enumerate(cell.state_info(BATCH))}
        inputs = {name: mx.nd.array(seeded(name, shape)) for name, shape in shapes.items()}
        data, *states = inputs.values()
        arguments = data, states or None, mx.nd.array(LENGTHS) if self.has_lengths else None

        def compute():
            outputs, last = unroll(*arguments) if unroll else self.unroll(mx.nd, cell, *arguments)
            outputs = outputs if isinstance(outputs, list) else [outputs]
            named = {f"output{index}": output for index, output in enumerate(outputs)}
            return named | {f"state{index}": state for index, state in enumerate(last)}

        return differentiate(mx, cell, compute, inputs)


WAYS = [
    ("NTC", False, None, False, False),
    ("TNC", False, None, True, True),
    ("TNC", True, True, False, True),
    ("NTC", True, False, True, False),
    ("NTC", False, True, True, True),
]
CASES = [CellCase(name, *way) for name in NAMES for way in (WAYS if name in DENSE else WAYS[:2])]
