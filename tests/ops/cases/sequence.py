from tests.ops.case import case, fixed, normal, values

NAMES = ["SequenceMask", "SequenceLast", "SequenceReverse"]
DATA = normal(4, 3, 2)
LENGTHS = fixed(values(2, 4, 1))


def with_lengths(name, data, lengths, **attributes):
    return case(name, data, lengths, use_sequence_length=True, **attributes)


def reversed_rows(data, lengths):
    for row, length in zip(data, lengths.astype(int), strict=True):
        row[:length] = row[:length][::-1]
    return [data]


CASES = [
    case("SequenceMask", DATA),
    case("SequenceReverse", DATA),
    # MXNet crashes on this one.
    case("SequenceLast", DATA).expecting(outputs=lambda data: [data[-1]]),
    *(with_lengths(name, DATA, LENGTHS) for name in NAMES),
    with_lengths("SequenceMask", normal(3, 4), values(0, 4, 1).astype("int32"), axis=1, value=-2.5),
    with_lengths("SequenceMask", values([1], [float("nan")]), fixed(values(1))).not_smooth(),
    with_lengths("SequenceMask", values([2**60 + 1], [3]).astype("int64"), fixed(values(1))),
    with_lengths("SequenceLast", normal(3, 4, 2), LENGTHS, axis=1),
    # MXNet reverses only along axis 0.
    with_lengths("SequenceReverse", normal(3, 4, 2), LENGTHS, axis=1).expecting(outputs=reversed_rows),
    *(
        with_lengths(name, DATA, fixed(values(1, length, 2))).fails(
            "ShapeError", f"4 steps of the time axis, but got {length}"
        )
        for name in NAMES
        for length in [5, -1, float("nan")]
    ),
    with_lengths("SequenceLast", DATA, fixed(values(1, 0, 2))).fails("ShapeError", "from 1 to"),
    with_lengths("SequenceMask", DATA, LENGTHS, axis=1).fails("ShapeError", "sequence_length of shape (4,)"),
    case("SequenceMask", DATA, axis=2).fails("ArgumentError", "axis 0 or 1"),
    case("SequenceLast", normal(4)).fails("ShapeError", "a time axis and a batch axis"),
]
