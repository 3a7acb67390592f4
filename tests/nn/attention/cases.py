"""The inputs of the attention tests. This also runs in PyTorch's environment, so it needs only NumPy."""

from pathlib import Path

import numpy as np

from tests.rnn.recording import seeded

RECORDED = Path(__file__).parent / "torch.npz"

BATCH, HEADS, WIDTH, VALUE_WIDTH = 2, 3, 7, 70
QUERIES, KEYS = 67, 101
"""Just past a block and a tile on every instruction set."""
UNITS = HEADS * WIDTH

SEPARATE = {
    "query": (BATCH * HEADS, QUERIES, WIDTH),
    "key": (BATCH * HEADS, KEYS, WIDTH),
    "value": (BATCH * HEADS, KEYS, VALUE_WIDTH),
}
BY_HEAD = {name: (BATCH, HEADS, *shape[1:]) for name, shape in SEPARATE.items()}
JOINT = {"projection": (BATCH, KEYS, 3 * UNITS)}

SHAPES = {
    "added_causal_mask": JOINT,
    "multiplied_mask": JOINT,
    "where_then_multiply": SEPARATE,
    "lengths": SEPARATE,
    "learned_bias": BY_HEAD | {"bias": (1, HEADS, QUERIES, KEYS)},
    "interleaved": {"projection": (QUERIES, BATCH, 3 * UNITS)},
    "interleaved_memory": {"query": (QUERIES, BATCH, UNITS), "memory": (KEYS, BATCH, 2 * UNITS)},
    "function": BY_HEAD | {"bias": (HEADS, 1, KEYS)},
    "self_attention_layer": {"x": (BATCH, QUERIES, UNITS)},
    "cross_attention_layer": {"x": (BATCH, QUERIES, UNITS), "memory": (BATCH, KEYS, 5)},
    "rms_norm": {"x": (BATCH, 5, UNITS)},
}

MASK = (seeded("mask", (BATCH, QUERIES, KEYS)) > 0).astype(np.float32)
MASK[0, :, 40:] = 0
MASK[1, 5] = 0
"""Padding in the first sample, and in the second a query that sees nothing."""
LENGTHS = (np.arange(BATCH * HEADS * QUERIES).reshape(-1, QUERIES) // 3 % (KEYS + 1)).astype(np.int32)

ADAMW = {"learning_rate": 0.05, "beta1": 0.8, "beta2": 0.95, "epsilon": 0.01, "wd": 0.3}
ADAMW_START, ADAMW_GRADS = seeded("start", (37,)), seeded("grads", (5, 37))


def inputs(case):
    return {name: seeded(f"{case} {name}", shape, 2) for name, shape in SHAPES[case].items()}
