import numpy as np

from tests.ops.case import case, fixed, indices, normal, values

DATA = normal(6, 3, 4)
PADDED_WITH_ZERO = fixed(values([1, 2, 2], [3, 0, 0], [2, 1, 0]))
PADDED_BELOW_ZERO = fixed(values([0, 0, 2], [1, -1, -1], [2, 0, -1]))
STEPS, LENGTHS = fixed(values(5, 1, 4)), fixed(values(2, 1, 1))


def all_blank(data, label):
    return [(np.log(np.exp(data).sum(2)) - data[..., 0]).sum(0)]


CASES = [
    case("CTCLoss", DATA, PADDED_WITH_ZERO),
    case("ctc_loss", DATA, PADDED_BELOW_ZERO.astype("int32"), blank_label="last"),
    case("_contrib_ctc_loss", DATA, PADDED_WITH_ZERO, STEPS, use_data_lengths=True),
    case("CTCLoss", DATA, PADDED_WITH_ZERO, LENGTHS, use_label_lengths=True),
    case(
        "CTCLoss",
        DATA,
        PADDED_BELOW_ZERO,
        STEPS,
        LENGTHS,
        use_data_lengths=True,
        use_label_lengths=True,
        blank_label="last",
    ),
    # MXNet reads stray memory for an empty transcript.
    case("CTCLoss", normal(3, 2, 4), fixed(values([0, 0], [0, 0]))).expecting(outputs=all_blank),
    case("CTCLoss", normal(6, 4), PADDED_WITH_ZERO).fails("ShapeError", "(time, batch, classes)"),
    case("CTCLoss", normal(3, 6, 4), PADDED_WITH_ZERO).fails("ShapeError", "label of shape (6, width)"),
    case("CTCLoss", DATA, PADDED_WITH_ZERO, fixed(values(7, 6, 6)), use_data_lengths=True).fails(
        "ShapeError", "6 steps of the time axis, but got 7"
    ),
    case("CTCLoss", DATA, PADDED_WITH_ZERO, fixed(values(4, 1, 1)), use_label_lengths=True).fails(
        "ShapeError", "3 columns of label, but got 4"
    ),
    case("CTCLoss", normal(61, 3, 29), indices(29, 3, 19)).large(),
]
