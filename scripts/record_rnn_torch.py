"""Record what PyTorch computes, in float64, for the fused layers' cases in tests/rnn.

Run it after changing a case, in an environment with `torch` and `numpy`:

    python scripts/record_rnn_torch.py
"""

import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from tests.rnn import recording
from tests.rnn.layer_cases import CASES, LayerCase

KINDS = {
    "weight_ih": "i2h_weight",
    "weight_hh": "h2h_weight",
    "bias_ih": "i2h_bias",
    "bias_hh": "h2h_bias",
    "weight_hr": "h2r_weight",
}


def build(case: LayerCase) -> tuple[Any, dict[str, Any]]:
    """The module, and its parameters by Gluon's checkpoint keys."""
    sizes = case.sizes.features, case.sizes.units, case.layers
    if "lstm" in case.kind:
        module = torch.nn.LSTM(*sizes, bidirectional=case.bidirectional, proj_size=case.projection or 0)
    elif case.kind == "gru":
        module = torch.nn.GRU(*sizes, bidirectional=case.bidirectional)
    else:
        module = torch.nn.RNN(*sizes, bidirectional=case.bidirectional, nonlinearity=case.kind)
    parameters = {}
    for name, parameter in module.named_parameters():
        kind, layer = name.removesuffix("_reverse").rsplit("_l", 1)
        side = ("r_cell." if name.endswith("_reverse") else "l_cell.") if case.bidirectional else ""
        key = f"_unfused.{layer}.{side}{KINDS[kind]}"
        parameter.data = torch.tensor(recording.weight(key, tuple(parameter.shape))).double()
        parameters[key] = parameter
    return module, parameters


def fused(case: LayerCase, module: Any, data: Any, states: list[Any]) -> tuple[Any, list[Any]]:
    if case.has_lengths:
        data = pack_padded_sequence(data, case.lengths().tolist(), enforce_sorted=False)
    output, last = module(data, (tuple(states) if len(states) == 2 else states[0]) if states else None)
    if case.has_lengths:
        output, _ = pad_packed_sequence(output, total_length=case.sizes.steps)
    return output, list(last) if isinstance(last, tuple) else [last]


def clipped(case: LayerCase, module: Any, data: Any, states: list[Any]) -> tuple[Any, list[Any]]:
    """PyTorch's LSTM cannot clip, so this runs each sequence alone, step by step."""
    steps, batch, _, units, _ = case.sizes
    sweeps = len(module.all_weights)
    states = states or [data.new_zeros(sweeps, batch, size) for size in (case.projection or units, units)]
    rows = []
    for row in range(batch):
        sequence = data[: case.lengths()[row] if case.has_lengths else steps, row]
        output, *last = clipped_sequence(case, module, sequence, [state[:, row] for state in states])
        rows.append([torch.nn.functional.pad(output, (0, 0, 0, steps - len(output))), *last])
    output, *last = (torch.stack(parts, 1) for parts in zip(*rows, strict=True))
    return output, last


def clipped_sequence(case: LayerCase, module: Any, sequence: Any, states: list[Any]) -> list[Any]:
    hiddens, memories = [], []
    for _ in range(case.layers):
        sides = []
        for direction in (1, -1)[: 1 + case.bidirectional]:
            sweep = len(hiddens)
            i2h, h2h, i2h_bias, h2h_bias, *projection = module.all_weights[sweep]
            hidden, memory, outputs = states[0][sweep], states[1][sweep], []
            for x in list(sequence)[::direction]:
                write, keep, candidate, read = (i2h @ x + i2h_bias + h2h @ hidden + h2h_bias).chunk(4)
                memory = (keep.sigmoid() * memory + write.sigmoid() * candidate.tanh()).clamp(*case.clip)
                hidden = read.sigmoid() * memory.tanh()
                hidden = projection[0] @ hidden if projection else hidden
                outputs.append(hidden)
            sides.append(torch.stack(outputs[::direction]))
            hiddens.append(hidden)
            memories.append(memory)
        sequence = torch.cat(sides, 1)
    return [sequence, torch.stack(hiddens), torch.stack(memories)]


def run(case: LayerCase) -> dict[str, Any]:
    module, parameters = build(case)
    inputs = {name: torch.tensor(values).double().requires_grad_() for name, values in case.inputs().items()}
    data, *states = inputs.values()
    time_axis = case.layout.index("T")
    output, last = (clipped if case.clip else fused)(case, module, data.movedim(time_axis, 0), states)
    results = {"output": output.movedim(0, time_axis)}
    if states:
        results |= {f"state{index}": state for index, state in enumerate(last)}
    weighted = [each * torch.tensor(recording.seeded(name, each.shape)) for name, each in results.items()]
    sum(each.sum() for each in weighted).backward()
    results |= {f"d_{name}": each.grad for name, each in (inputs | parameters).items()}
    return {name: each.detach().numpy() for name, each in results.items()}


if __name__ == "__main__":
    recording.save("torch_layers", {case.id: recording.digest(run(case)) for case in CASES})
