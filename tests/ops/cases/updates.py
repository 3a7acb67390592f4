"""Optimizer steps, against the formulas of their papers with MXNet's order of clipping and decay."""

import numpy as np

from tests.ops.case import case, fixed, normal, positive, values

RATE, DECAY, SCALE, MOMENTUM = 0.1, 0.01, 0.5, 0.9
NUMBERS = [fixed(values(number)) for number in (RATE, DECAY, SCALE)]


def steps(shape, clip):
    limit, options = (clip, {"clip_gradient": clip}) if clip else (np.inf, {})
    array = fixed(normal(*shape))

    def slope(weight, grad):
        return np.clip(SCALE * grad, -limit, limit) + DECAY * weight

    def momentum(weight, grad, velocity, *_):
        change = MOMENTUM * velocity - RATE * slope(weight, grad)
        return [weight + change, change]

    def adam(weight, grad, mean, variance, *_):
        decayed = np.clip(SCALE * grad + DECAY * weight, -limit, limit)
        first, second = 0.9 * mean + 0.1 * decayed, 0.999 * variance + 0.001 * decayed**2
        return [weight - RATE * first / (second**0.5 + 1e-8), first, second]

    return [
        case("_sgd_step", array, array, *NUMBERS, **options).expecting(
            outputs=lambda weight, grad, *_: [weight - RATE * slope(weight, grad)]
        ),
        case("_momentum_step", *[array] * 3, *NUMBERS, fixed(values(MOMENTUM)), **options).expecting(
            outputs=momentum
        ),
        case("_adam_step", *[array] * 3, fixed(positive(*shape)), *NUMBERS, **options).expecting(
            outputs=adam
        ),
    ]


CASES = [
    *steps((2, 3), clip=None),
    *steps((2, 3), clip=0.25),
    *(step.large() for step in steps((181, 187), clip=0.25)),
    case("_rescale_step", fixed(normal(2, 3)), fixed(values(0.25))).expecting(outputs=lambda x, _: [x / 4]),
    case("_sum_of_squares", normal(2, 3)).expecting(outputs=lambda x: [[(x * x).sum()]]),
    case("_sum_of_squares", normal(181, 187)).large(),
    case("multi_sum_sq", fixed(normal(2, 3)), fixed(normal(4)), num_arrays=2),
    case("multi_sum_sq", normal(2, 3), normal(5), num_arrays=2).expecting(
        gradients=lambda x, y: [2 * x, 2 * y]
    ),
    # MXNet squares in half precision, and overflows.
    case("multi_sum_sq", fixed(values(300, 400).astype("float16")), num_arrays=1).expecting(
        outputs=[[250_000]]
    ),
    case("multi_sum_sq", normal(3), num_arrays=2).fails("ArgumentError", "num_arrays=2"),
]
