"""Scaled dot-product attention and RMS normalization, which MXNet lacks."""

import numpy as np

from tests.ops.case import case, indices, normal


def attention(batch, queries, keys, width, value_width, *masks, **options):
    def expected(query, key, value, *given):
        logits = query.astype(np.float64) @ key.swapaxes(-1, -2) * options.get("scale", width**-0.5)
        weights = np.exp(logits + given[-1] if options.get("has_bias") else logits)
        weights = weights * (given[0] != 0) if options.get("has_mask") else weights
        weights = np.tril(weights, keys - queries) if options.get("causal") else weights
        return [weights @ value / np.maximum(weights.sum(-1, keepdims=True), 1e-300)]

    arrays = normal(*batch, queries, width), normal(*batch, keys, width), normal(*batch, keys, value_width)
    return case("_attention", *arrays, *masks, **options).expecting(outputs=expected)


BOTH = {"has_mask": True, "has_bias": True}

CASES = [
    attention((2,), 3, 4, 2, 3),
    attention((2,), 1, 4, 2, 3, causal=True),
    attention((2, 2), 3, 4, 2, 3, indices(2, 2, 1, 3, 4), normal(2, 1, 4), causal=True, scale=0.3, **BOTH),
    attention((3,), 67, 131, 19, 5).large(),
    attention((2, 2), 35, 41, 3, 67, indices(2, 2, 1, 35, 41), normal(2, 1, 41), causal=True, **BOTH).large(),
    case("_attention", *[normal(3, 37, 11)] * 3, dropout=0.3).in_training().large(),
    case("_attention", *[normal(3, 4)] * 3).fails("ShapeError", "(*batch, queries, width)"),
    case("_attention", normal(1, 3, 4), normal(1, 5, 4), normal(1, 6, 4)).fails("ShapeError", "(1, 6, 4)"),
    case("_attention", normal(1, 3, 4), *[normal(1, 2, 4)] * 2, causal=True).fails(
        "ShapeError", "3 queries and 2 keys"
    ),
    case("_attention", *[normal(2, 3, 4)] * 3, normal(2, 3), has_mask=True).fails(
        "ShapeError", "a mask that broadcasts to the scores' shape (2, 3, 3)"
    ),
    case("_attention", *[normal(2, 3, 4)] * 3, dropout=2).fails("ArgumentError", "between 0 and 1"),
    case("_rms_norm", normal(2, 3, 4), normal(4), eps=0.1).expecting(
        outputs=lambda x, gamma: [gamma * x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.1)]
    ),
    case("_rms_norm", normal(2, 3), normal(2)).fails("ShapeError", "gamma of shape (3,)"),
]
