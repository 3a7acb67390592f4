import numpy as np

from tests.ops.case import between, case, normal, values


def selu_slope(x):
    return [1.050701 * np.where(x > 0, 1, 1.673263 * np.exp(x))]


CASES = [
    *(
        case("Activation", normal(3, 4), act_type=name)
        for name in ["relu", "sigmoid", "softrelu", "softsign", "tanh"]
    ),
    case("Activation", values(-200, 0, 200), act_type="softrelu"),
    case("Activation", normal(2), act_type="swish").fails("ArgumentError", "one of 'relu'"),
    case("Activation", normal(2).astype("int32"), act_type="tanh").fails("DTypeError", "floating-point"),
    *(case("LeakyReLU", normal(3, 4), act_type=name) for name in ["leaky", "elu", "gelu"]),
    # MXNet's gradient below zero does not match its own values.
    case("LeakyReLU", normal(3, 4), act_type="selu").expecting(gradients=selu_slope),
    case("LeakyReLU", normal(3, 4), slope=0.1),
    case("LeakyReLU", normal(3, 4), act_type="elu", slope=1.5),
    case("LeakyReLU", values([-1, 0, 1])).not_smooth(),
    case("LeakyReLU", normal(2, 3, 4), normal(3), act_type="prelu"),
    case("LeakyReLU", normal(2, 3), normal(1), act_type="prelu"),
    case("LeakyReLU", normal(2, 3), normal(2), act_type="prelu").fails("ShapeError", "(1,) or (3,)"),
    # MXNet also returns its uninitialized mask.
    case("LeakyReLU", values([-2, 3]), act_type="rrelu", lower_bound=0.1, upper_bound=0.3).expecting(
        outputs=[[[-0.4, 3]]], gradients=[[[0.2, 1]]]
    ),
    case("LeakyReLU", normal(3, 4), act_type="rrelu").in_training().random().expecting(outputs=lambda x: [x]),
    case("hard_sigmoid", between(-4, 4, 3, 4)),
    case("hard_sigmoid", values(-2, -1, 0, 1, 2), alpha=0.5, beta=0.5).not_smooth(),
    case("Dropout", normal(3, 4)),
    case("Dropout", normal(3, 4), p=0).in_training(),
    case("Dropout", normal(3, 4), p=0.3).in_training().random(),
    case("Dropout", normal(3, 4), mode="always").random(),
    case("Dropout", normal(3, 4, 2), axes=(1,)).in_training().random(),
    case("Dropout", normal(3), p=1.5).fails("ArgumentError", "between 0 and 1"),
    case("smooth_l1", normal(3, 4)),
    case("smooth_l1", normal(3, 4), scalar=2),
]
