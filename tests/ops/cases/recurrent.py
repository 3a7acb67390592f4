from tests.ops.case import between, case, fixed, normal, values

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


def rnn(mode, steps=3, batch=2, features=3, units=2, layers=1, lengths=None, **options):
    sides, width = 1 + options.get("bidirectional", False), options.get("projection_size", units)
    size = sum(
        sides * GATES[mode] * units * ((sides * width if layer else features) + width + 2)
        + sides * width * units * ("projection_size" in options)
        for layer in range(layers)
    )
    bound = round(units**-0.5, 2)
    inputs = [
        normal(steps, batch, features),
        between(-bound, bound, size),
        normal(layers * sides, batch, width),
    ]
    inputs += [normal(layers * sides, batch, units)] * (mode == "lstm")
    if lengths:
        inputs.append(fixed(values(*lengths)))
        options["use_sequence_length"] = True
    options = {"state_size": units, "num_layers": layers, "mode": mode, **options}
    return case("RNN", *inputs, **options).in_training()


ODD = {"steps": 5, "batch": 7, "features": 37, "units": 67, "state_outputs": True}

CASES = [
    # MXNet cannot differentiate an LSTM that does not return its states.
    *(rnn(mode, state_outputs=mode == "lstm") for mode in GATES),
    *(rnn(mode, layers=2, bidirectional=True, state_outputs=True) for mode in ["rnn_tanh", "lstm"]),
    rnn("gru", layers=2, state_outputs=True),
    *(rnn(mode, **ODD).large() for mode in GATES),
    rnn("gru", **ODD, layers=2, p=0.25, bidirectional=True, lengths=[5, 1, 2, 5, 3, 4, 1]).large(),
    rnn("lstm", **ODD, projection_size=19, lstm_state_clip_min=-0.5, lstm_state_clip_max=0.5).large(),
    rnn("lstm", **ODD | {"batch": 1}).large(),
    rnn("gru", projection_size=1).fails("ArgumentError", "for an LSTM, but not for gru"),
    rnn("lstm", lstm_state_clip_min=0.0).fails("ArgumentError", "between a minimum and a maximum"),
    case("RNN", normal(3, 2, 3), normal(5), normal(1, 2, 2), state_size=2, num_layers=1, mode="gru").fails(
        "ShapeError", "(42,)"
    ),
    case("RNN", normal(2, 3), normal(42), normal(1, 2, 2), state_size=2, num_layers=1, mode="gru").fails(
        "ShapeError", "axes for time, batch and features"
    ),
    case("_rnn_param_concat", normal(6), normal(4), normal(2), dim=0),
    case("_rnn_param_concat", normal(2, 3), normal(2, 1)),
]
