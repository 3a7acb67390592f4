"""Attention as people write it. `scripts/record_attention_torch.py` has PyTorch's form of each."""

import math

from gluonlike import nd
from tests.nn.attention import cases
from tests.nn.attention.cases import HEADS, UNITS, WIDTH

MASK, LENGTHS = nd.array(cases.MASK), nd.array(cases.LENGTHS, dtype="int32")


def added_causal_mask(F, projection, dropout=0):
    query, key, value = (
        part.reshape((0, 0, HEADS, -1)).transpose((0, 2, 1, 3)).reshape((-3, 0, 0))
        for part in F.split(projection, num_outputs=3, axis=2)
    )
    steps = F.contrib.arange_like(projection, axis=1)
    mask = F.broadcast_lesser(steps.reshape((-1, 1)), steps.reshape((1, -1))) * -1e9
    weights = F.softmax(F.batch_dot(query, key, transpose_b=True) / math.sqrt(WIDTH) + mask.expand_dims(0))
    mixed = F.batch_dot(F.Dropout(weights, p=dropout), value)
    return mixed.reshape((-4, -1, HEADS, 0, 0)).transpose((0, 2, 1, 3)).reshape((0, 0, -3))


def multiplied_mask(F, projection):
    heads = projection.reshape((0, 0, 3, HEADS, WIDTH)).transpose((2, 0, 3, 1, 4))
    steps = F.arange(projection.shape[1], dtype="int32")
    visible = (steps.reshape((-1, 1)) >= steps.reshape((1, -1))).astype("float32")
    scores = F.batch_dot(heads[0], heads[1].swapaxes(2, 3)) * WIDTH**-0.5
    weights = F.softmax(scores * visible - 1e10 * (1 - visible))
    return F.batch_dot(weights, heads[2]).swapaxes(1, 2).reshape((0, 0, UNITS))


def where_then_multiply(F, query, key, value):
    mask = F.broadcast_axis(F.expand_dims(MASK, 1), axis=1, size=HEADS).reshape((-3, 0, 0))
    scores = F.batch_dot(F.contrib.div_sqrt_dim(query), key, transpose_b=True)
    return F.batch_dot(F.softmax(F.where(mask, scores, -1e18 * F.ones_like(scores))) * mask, value)


def lengths(F, query, key, value):
    scores = F.batch_dot(query, key, transpose_b=True)
    return F.batch_dot(F.softmax(scores, LENGTHS, use_length=True, temperature=2), value)


def learned_bias(F, query, key, value, bias):
    return F.batch_dot(F.softmax(bias + F.batch_dot(query, key, transpose_b=True) * WIDTH**-0.5), value)


def interleaved(F, projection):
    weights = F.softmax(F.contrib.interleaved_matmul_selfatt_qk(projection, heads=HEADS))
    return F.contrib.interleaved_matmul_selfatt_valatt(projection, weights, heads=HEADS)


def interleaved_memory(F, query, memory):
    weights = F.softmax(F.contrib.interleaved_matmul_encdec_qk(query, memory, heads=HEADS))
    return F.contrib.interleaved_matmul_encdec_valatt(memory, weights, heads=HEADS)
