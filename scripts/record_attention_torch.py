"""Record what PyTorch gives in float64 for attention, RMSNorm and AdamW.

Run it with PyTorch's Python: python -m scripts.record_attention_torch
"""

import numpy as np
import torch
from torch.nn.functional import multi_head_attention_forward, rms_norm, scaled_dot_product_attention

from tests.nn.attention import cases
from tests.nn.attention.cases import BATCH, HEADS, KEYS, QUERIES, UNITS, WIDTH
from tests.rnn.recording import digest, seeded, weight

MASK = torch.tensor(cases.MASK) > 0
PROJECTIONS = "query", "key", "value", "output"


def added_causal_mask(projection):
    heads = projection.view(BATCH, KEYS, 3, HEADS, WIDTH).permute(2, 0, 3, 1, 4)
    return scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2)


multiplied_mask = added_causal_mask


def where_then_multiply(query, key, value):
    return scaled_dot_product_attention(query, key, value, MASK.repeat_interleave(HEADS, 0))


def lengths(query, key, value):
    mask = torch.arange(KEYS) < torch.tensor(cases.LENGTHS)[..., None]
    return scaled_dot_product_attention(query, key, value, mask, scale=0.5)


def learned_bias(query, key, value, bias):
    return scaled_dot_product_attention(query, key, value, bias)


def interleaved(projection):
    heads = projection.view(QUERIES, BATCH, HEADS, 3, WIDTH).permute(3, 1, 2, 0, 4)
    return scaled_dot_product_attention(*heads).permute(2, 0, 1, 3).flatten(2)


def interleaved_memory(query, memory):
    query = query.view(QUERIES, BATCH, HEADS, WIDTH).permute(1, 2, 0, 3)
    key, value = memory.view(KEYS, BATCH, HEADS, 2, WIDTH).permute(3, 1, 2, 0, 4)
    return scaled_dot_product_attention(query, key, value).permute(2, 0, 1, 3).flatten(2)


def function(query, key, value, bias):
    visible = MASK[:, None] & torch.ones(QUERIES, KEYS, dtype=torch.bool).tril(KEYS - QUERIES)
    return scaled_dot_product_attention(query, key, value, torch.where(visible, bias, -torch.inf), scale=0.3)


def layer(x, memory, hidden, parameters):
    weights, biases = ([parameters[f"{name}.{kind}"] for name in PROJECTIONS] for kind in ("weight", "bias"))
    output, _ = multi_head_attention_forward(
        *(each.transpose(0, 1) for each in (x, memory, memory)),
        *(UNITS, HEADS, None, torch.cat(biases[:3]), None, None, False, 0, weights[3], biases[3]),
        need_weights=False,
        attn_mask=hidden,
        use_separate_proj_weight=True,
        **dict(zip(("q_proj_weight", "k_proj_weight", "v_proj_weight"), weights, strict=False)),
    )
    return output.transpose(0, 1)


def self_attention_layer(x, **parameters):
    return layer(x, x, torch.ones(QUERIES, QUERIES, dtype=torch.bool).triu(1), parameters)


def cross_attention_layer(x, memory, **parameters):
    return layer(x, memory, ~MASK.repeat_interleave(HEADS, 0), parameters)


def parameter_shapes(case):
    if not case.endswith("layer"):
        return {"gamma": (UNITS,)} if case == "rms_norm" else {}
    source = cases.SHAPES[case].get("memory", [UNITS])[-1]
    return {
        f"{name}.{kind}": shape
        for name, width in zip(PROJECTIONS, (UNITS, source, source, UNITS), strict=True)
        for kind, shape in (("weight", (UNITS, width)), ("bias", (UNITS,)))
    }


def differentiate(case):
    arrays = cases.inputs(case) | {
        name: weight(name, shape) for name, shape in parameter_shapes(case).items()
    }
    tensors = {name: torch.tensor(x, dtype=torch.float64, requires_grad=True) for name, x in arrays.items()}
    compute = (lambda x, gamma: rms_norm(x, [UNITS], gamma, 0.1)) if case == "rms_norm" else globals()[case]
    output = compute(**tensors)
    output.backward(torch.tensor(seeded("output", tuple(output.shape))))
    results = {"output": output.detach()} | {name: tensor.grad for name, tensor in tensors.items()}
    return digest({name: result.numpy() for name, result in results.items()})


def adamw():
    options, parameter = cases.ADAMW, torch.tensor(cases.ADAMW_START, dtype=torch.float64)
    betas = options["beta1"], options["beta2"]
    optimizer = torch.optim.AdamW(
        [parameter], options["learning_rate"], betas, options["epsilon"], options["wd"]
    )
    for grad in cases.ADAMW_GRADS:
        parameter.grad = torch.tensor(grad, dtype=torch.float64)
        optimizer.step()
    return parameter.numpy()


if __name__ == "__main__":
    np.savez_compressed(cases.RECORDED, adamw=adamw(), **{case: differentiate(case) for case in cases.SHAPES})
