"""MXNet's operators for optimizers."""

import itertools

import numpy as np

from tests.ops.case import between, case, fixed, normal, positive, state, values

ARRAY, HALF = fixed(normal(2, 3)), fixed(normal(2, 3)).astype("float16")
SIGNED, SQUARES, SMALL = state(normal(2, 3)), state(positive(2, 3)), state(between(-0.5, 0.5, 2, 3))
PLAIN, WIDE = (ARRAY, ARRAY), (HALF, HALF)
NUMBER, PAIR = fixed(positive(1)), fixed(between(0.1, 0.5, 2))
SCALED = {"rescale_grad": 2.0, "clip_gradient": 0.75}
OPTIONS = {"lr": 0.25, "wd": 0.125, **SCALED}
BETAS = {"beta1": 0.5, "beta2": 0.75, "epsilon": 0.01}
LISTS = {"lrs": (0.25, 0.5), "wds": (0.125, 0.25), "num_weights": 2}
LAMB = {"learning_rates": (0.25, 0.5), "wds": (0.125, 0.25), "step_count": (1, 3), "num_tensors": 2}
MOMENTS = (SIGNED, SQUARES)


def with_and_without(op, *inputs, required=None, **options):
    required = required or {"lr": 0.25}
    return [case(op, *inputs, **required), case(op, *inputs, **required | options)]


def group_adagrad(weight, grad, history):
    clipped = np.clip(2 * grad, -0.75, 0.75)
    return [weight - 0.25 * clipped / np.sqrt(history + (clipped**2).mean(1, keepdims=True) + 0.1)]


def lamb_move(weight, direction, weight_norm, direction_norm, wide):
    return [wide - 0.25 * weight_norm / direction_norm * direction]


def several(preloaded, wide, momentum):
    """MXNet runs these only with `out`, as tests/training does."""
    group = (*(WIDE if wide else PLAIN), *[SIGNED] * (momentum + wide))

    def outputs(*arrays):
        rates, decays = arrays[-2:] if preloaded else (LISTS["lrs"], LISTS["wds"])
        for index in range(2):
            own = arrays[index * len(group) : (index + 1) * len(group)]
            weight, grad = own[-1 if wide else 0], np.clip(2 * own[1].astype("float32"), -0.75, 0.75)
            yield weight + momentum * own[2 * momentum] / 2 - rates[index] * (grad + decays[index] * weight)

    name = f"{'preloaded_' * preloaded}multi_{'mp_' * wide}sgd_{'mom_' * momentum}update"
    options = ({"num_weights": 2} if preloaded else LISTS) | SCALED | ({"momentum": 0.5} if momentum else {})
    return case(name, *group * 2, *[PAIR, PAIR] * preloaded, **options).expecting(outputs=outputs)


def several_adaptive(kind, wide):
    group = (*WIDE, *MOMENTS, SIGNED) if wide else (*PLAIN, *MOMENTS)

    def outputs(*arrays):
        for index, (rate, decay, count) in enumerate([(0.25, 0.125, 1), (0.5, 0.25, 3)]):
            own = [array.astype("float64") for array in arrays[index * len(group) : (index + 1) * len(group)]]
            weight, grad = own[-1 if wide else 0], own[1] * (arrays[-1] if kind == "adamw" else 1)
            mean, variance = (own[2] + grad) / 2, (3 * own[3] + grad**2) / 4
            if kind == "adamw":
                yield weight - (rate * mean / (variance**0.5 + 0.01) + decay * weight) / 2
            else:
                way = (
                    mean / (1 - 0.5**count) / ((variance / (1 - 0.75**count)) ** 0.5 + 0.01) + decay * weight
                )
                yield weight - rate * np.linalg.norm(own[0]) / np.linalg.norm(way) * way

    shared, options = ([NUMBER], LISTS | {"etas": (0.5, 0.5)}) if kind == "adamw" else ([], LAMB)
    name = f"_multi_{'mp_' * wide}{kind}_update"
    return case(name, *group * 2, *shared, **options, **BETAS).expecting(outputs=outputs)


CASES = [
    *with_and_without("sgd_update", *PLAIN, **OPTIONS),
    case("sgd_update", *PLAIN, lr=1, clip_gradient=0),
    case("mp_sgd_update", *WIDE, SIGNED, **OPTIONS),
    *with_and_without("sgd_mom_update", *PLAIN, SIGNED, momentum=0.5, **OPTIONS),
    case("mp_sgd_mom_update", *WIDE, SIGNED, SIGNED, momentum=0.5, **OPTIONS),
    # With decay, MXNet's velocity depends on whether `out` is the weight. tests/training has that case.
    *with_and_without("nag_mom_update", *PLAIN, SIGNED, momentum=0.5, **SCALED),
    case("mp_nag_mom_update", *WIDE, SIGNED, SIGNED, momentum=0.5, lr=0.25, **SCALED),
    *with_and_without("signsgd_update", *PLAIN, **OPTIONS),
    *with_and_without("signum_update", *PLAIN, SIGNED, momentum=0.5, wd_lh=0.25, **OPTIONS),
    *with_and_without("adam_update", *PLAIN, *MOMENTS, **BETAS, **OPTIONS),
    *with_and_without(
        "ftml_update",
        *PLAIN,
        SQUARES,
        SQUARES,
        SIGNED,
        required={"lr": 0.25, "t": 3},
        wd=0.1,
        rescale_grad=2,
        clip_grad=0.5,
        **BETAS,
    ),
    *with_and_without("ftrl_update", *PLAIN, *MOMENTS, lamda1=0.9, beta=0.5, **OPTIONS),
    *with_and_without(
        "rmsprop_update", *PLAIN, SQUARES, gamma1=0.5, epsilon=0.1, clip_weights=0.5, **OPTIONS
    ),
    *with_and_without(
        "rmspropalex_update",
        *PLAIN,
        SQUARES,
        SMALL,
        SIGNED,
        gamma1=0.5,
        gamma2=0.25,
        clip_weights=0.5,
        **OPTIONS,
    ),
    *with_and_without(
        "lamb_update_phase1",
        *PLAIN,
        *MOMENTS,
        required={"t": 2, "wd": 0.1},
        bias_correction=False,
        **BETAS,
        **SCALED,
    ),
    case("mp_lamb_update_phase1", *WIDE, *MOMENTS, SIGNED, t=2, wd=0.1, **BETAS),
    *with_and_without("lamb_update_phase2", *PLAIN, NUMBER, NUMBER, lower_bound=3),
    case("lamb_update_phase2", *PLAIN, NUMBER, NUMBER, lr=0.25, upper_bound=0.25),
    case("lamb_update_phase2", *PLAIN, NUMBER, fixed(values(0)), lr=0.25),
    # MXNet leaves weight32 behind, so that its next step starts from the old weight.
    case("mp_lamb_update_phase2", HALF, ARRAY, NUMBER, NUMBER, SIGNED, lr=0.25).expecting(
        outputs=lamb_move, state=lamb_move
    ),
    *with_and_without(
        "_adamw_update", *PLAIN, *MOMENTS, NUMBER, required={"lr": 0.25, "eta": 0.5}, wd=0.1, **BETAS
    ),
    case("_mp_adamw_update", *WIDE, *MOMENTS, SIGNED, NUMBER, lr=0.25, eta=0.5, wd=0.1, clip_gradient=0.5),
    # MXNet has this operator only for sparse gradients.
    case(
        "_contrib_group_adagrad_update", *PLAIN, state(positive(2, 1)), lr=0.25, epsilon=0.1, **SCALED
    ).expecting(outputs=group_adagrad),
    *(several(*choice) for choice in itertools.product([False, True], repeat=3)),
    *(several_adaptive(kind, wide) for kind in ("adamw", "lamb") for wide in (False, True)),
    case(
        "multi_lars",
        *map(fixed, [positive(3), values(4, 0, 4), values(9, 9, 0), positive(3)]),
        eta=0.5,
        eps=0.25,
        rescale_grad=2,
    ),
    case("multi_all_finite", ARRAY, fixed(values(1, 2)), num_arrays=2),
    case("multi_all_finite", ARRAY, fixed(values(1, np.inf)), num_arrays=2),
    case("sgd_update", ARRAY, fixed(normal(3)), lr=1).fails("ShapeError", "grad of shape (2, 3)"),
    case("mp_sgd_update", *WIDE, HALF, lr=1).fails("DTypeError", "weight32 in float32"),
    case("lamb_update_phase1", *PLAIN, *MOMENTS, t=0, wd=0).fails("ArgumentError", "from 1"),
    case("multi_sgd_update", *PLAIN, lrs=(1, 2), wds=(0,)).fails("ArgumentError", "lrs for 1 weights"),
]
