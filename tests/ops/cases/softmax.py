import numpy as np

from tests.ops.case import case, fixed, indices, normal, values


def cross_entropy(logits, labels):
    rows = logits.reshape(labels.size, -1).astype(np.float64)
    chosen = rows[np.arange(labels.size), np.maximum(labels.ravel().astype(int), 0)]
    return [((np.log(np.exp(rows).sum(1)) - chosen) * (labels.ravel() >= 0)).reshape(*logits.shape[:-1], 1)]


OPTIONS = [{}, {"axis": 0}, {"axis": 1, "temperature": 2.5}]
LENGTHS = values([1, 3, 4], [0, 2, 4]).astype("int32")

CASES = [
    *(case(name, normal(2, 3, 4), **options) for name in ["softmax", "log_softmax"] for options in OPTIONS),
    *(case(name, fixed(values([1000, 999, -1000]))) for name in ["softmax", "log_softmax"]),
    *(case(name, normal(37, 1001)).large() for name in ["softmax", "log_softmax"]),
    case("softmax", fixed(values([0, -float("inf"), 1]))),
    case("softmax", normal(2, 3), dtype="float64"),
    case("softmax", normal(2, 3).astype("float16")),
    case("softmax", normal(2, 3, 4), LENGTHS, use_length=True),
    case("softmax", normal(2, 4, 3), LENGTHS, use_length=True, axis=1),
    case("softmax", normal(3, 4), LENGTHS, use_length=True).fails("ShapeError", "length of shape (3,)"),
    case("softmax", normal(3).astype("int32")).fails("DTypeError", "floating-point"),
    case("softmax", normal(3), temperature=0).fails("ArgumentError", "temperature other than 0"),
    case("log_softmax", normal(3), use_length=True).fails("ArgumentError", "takes no lengths"),
    case("SoftmaxActivation", normal(2, 3)),
    # On the CPU, MXNet's forward spans only the last axis, although its backward spans all but the first.
    case("SoftmaxActivation", normal(2, 3, 2)).expecting(
        outputs=lambda x: [np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)]
    ),
    case("SoftmaxActivation", normal(2, 3, 2), mode="channel"),
    case("_sparse_cross_entropy", normal(2, 3, 5), indices(5, 2, 3)).expecting(outputs=cross_entropy),
    case("_sparse_cross_entropy", normal(2, 3, 5), indices(5, 2, 3, 1).astype("int32")).expecting(
        outputs=cross_entropy
    ),
    case("_sparse_cross_entropy", normal(2, 5), fixed(values(-1, 4))).expecting(outputs=cross_entropy),
    case(
        "_sparse_cross_entropy",
        normal(3, 5),
        fixed(values(9, 4, 1)),
        fixed(values([0], [2], [0])),
        is_weighted=True,
    ).expecting(outputs=lambda logits, labels, weights: [cross_entropy(logits, labels % 5)[0] * weights]),
    case(
        "_sparse_cross_entropy", normal(2, 5, 3), indices(5, 2, 3), normal(2, 1, 3), axis=1, is_weighted=True
    ).expecting(
        outputs=lambda logits, labels, weights: [
            cross_entropy(logits.swapaxes(1, 2), labels)[0].swapaxes(1, 2) * weights
        ]
    ),
    case("_sparse_cross_entropy", normal(2, 5), fixed(values(5, 4))).fails("ArgumentError", "Class label 5"),
    case("_sparse_cross_entropy", normal(37, 101), indices(101, 37), normal(37, 1), is_weighted=True).large(),
    case("_sparse_cross_entropy", normal(37, 1001), indices(1001, 37)).large(),
    case("_sparse_cross_entropy", normal(2, 5), indices(5, 3)).fails("ShapeError", "one label per row"),
    case("_sparse_cross_entropy", normal(2, 3, 5), indices(5, 3, 2)).fails("ShapeError", "one label per row"),
    case("softmin", normal(2, 3)),
    case("softmin", normal(2, 3), axis=0, temperature=2),
]
