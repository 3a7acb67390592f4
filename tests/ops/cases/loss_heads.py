import numpy as np

from tests.ops.case import between, case, fixed, indices, normal, state, values

LABELS = fixed(values(2, -1, 0, 3))
PIXEL_LABELS = fixed(values([[0, 255], [2, 1]], [[255, 255], [1, 0]]))


def smoothed(data, label):
    target = np.where(np.arange(3)[:, None] == label[:, None], 0.8, 0.1)
    return [(np.exp(data) / np.exp(data).sum(1, keepdims=True) - target) / 2]


VALID = [
    *(
        each
        for mode in ["null", "batch", "valid"]
        for each in [
            case("SoftmaxOutput", normal(4, 5), indices(5, 4), normalization=mode, grad_scale=3),
            case("SoftmaxOutput", normal(4, 5), LABELS, normalization=mode, use_ignore=True),
            case("SoftmaxOutput", normal(2, 3, 4), indices(4, 2, 3), normalization=mode, preserve_shape=True),
            case(
                "SoftmaxOutput",
                normal(2, 3, 2, 2),
                PIXEL_LABELS,
                normalization=mode,
                multi_output=True,
                use_ignore=True,
                ignore_label=255,
            ),
            case("MakeLoss", normal(4, 3), normalization=mode, grad_scale=2, valid_thresh=0.3),
        ]
    ),
    case("Softmax", normal(4, 5), indices(5, 4), smooth_alpha=0.2),
    case("SoftmaxOutput", normal(2, 3), fixed(between(0, 1, 2, 3)), grad_scale=2, normalization="batch"),
    case("SoftmaxOutput", normal(2, 3), fixed(values(-1, -1)), normalization="valid", use_ignore=True),
    # MXNet ignores the smoothing here.
    case("SoftmaxOutput", normal(2, 3, 2), indices(3, 2, 2), multi_output=True, smooth_alpha=0.2).expecting(
        gradients=smoothed
    ),
    *(
        case(f"{kind}RegressionOutput", normal(*data), fixed(normal(*label)), grad_scale=2)
        for kind in ["Linear", "Logistic", "MAE"]
        for data, label in [((2, 3, 2), (2, 6)), ((3, 1), (3,))]
    ),
    case("SVMOutput", normal(4, 5), indices(5, 4)),
    case("SVMOutput", normal(4, 5), indices(5, 4), use_linear=True, margin=0.5, regularization_coefficient=3),
    case("make_loss", normal(2, 3)),
    case("MAERegressionOutput", values(0, 1), fixed(values(0, 0))),
    # MXNet runs this one only as a symbol. The averages are 0.4 and 0.45.
    case(
        "IdentityAttachKLSparseReg",
        values([0.2, 0.4], [0.4, 0.4]),
        state(values(0.5, 0.5)),
        momentum=0.5,
        penalty=2,
    )
    .in_training()
    .expecting(
        outputs=lambda data, average: [data],
        gradients=[[[1 + 2 * (0.9 / 0.6 - 0.1 / 0.4), 1 + 2 * (0.9 / 0.55 - 0.1 / 0.45)]] * 2],
        state=[[0.4, 0.45]],
    ),
]

CASES = [
    *(each.not_smooth() for each in VALID),
    case("softmax_cross_entropy", normal(4, 5), indices(5, 4)),
    case("softmax_cross_entropy", normal(4, 5, 2), indices(5, 4)).fails("ShapeError", "(batch, classes)"),
    case("SoftmaxOutput", normal(4, 5), indices(5, 3)).fails(
        "ShapeError", "label of shape (4,), but got (3,)"
    ),
    case("SoftmaxOutput", normal(4, 5), LABELS, smooth_alpha=2).fails("ArgumentError", "from 0 to 1"),
    case("LinearRegressionOutput", normal(2, 3), normal(3, 2)).fails("ShapeError", "label of shape (2, 3)"),
    case("MakeLoss", normal(2).astype("int32")).fails("DTypeError", "floating-point"),
]
