from tests.ops.case import case, fixed, normal

DATA = normal(2, 3, 4)
CODES = [(4, 6), (0, -1), (-1, 0, 2), (-3, 0), (0, -2), (-2, 1), (-4, 1, 2, -2), (0, 0, -4, -1, 2), (2, -3)]

CASES = [
    *(case("Reshape", DATA, shape=codes) for codes in CODES),
    case("Reshape", DATA, shape=(-1, 0), reverse=True),
    case("Reshape", DATA, shape=(-2, -3), reverse=True),
    case("Reshape", DATA, target_shape=(0, 4)),
    case("Reshape", DATA, target_shape=(9, 0), keep_highest=True),
    case("Reshape", DATA, shape=(5, -1)).fails("ShapeError", "cannot turn shape (2, 3, 4) into (5, -1)"),
    case("Reshape", DATA, shape=(-1, -1)).fails("ShapeError", "only one size can be -1"),
    case("Reshape", DATA, shape=(0, 0, -3)).fails("ShapeError", "more dimensions than there are"),
    case("Reshape", DATA, shape=(-4, 2)).fails("ShapeError", "-4 needs two sizes"),
    case("Reshape", DATA, shape=(-6, -4, 1, 3)).fails("ShapeError", "-6 is not a size"),
    case("reshape_like", DATA, normal(6, 4)),
    case(
        "reshape_like", normal(6, 2), fixed(normal(3, 2, 5)), lhs_begin=0, lhs_end=1, rhs_begin=0, rhs_end=-1
    ),
    case("reshape_like", DATA, normal(5)).fails("ShapeError", "the sizes differ"),
    case("Flatten", DATA),
    case("Flatten", normal(3)),
    case("expand_dims", DATA, axis=1),
    case("expand_dims", DATA, axis=-1),
    case("squeeze", normal(1, 3, 1)),
    case("squeeze", normal(1, 3, 1), axis=-1),
    case("squeeze", normal(1, 1)),
    case("squeeze", DATA, axis=0).fails("ShapeError", "only axes of size 1"),
    case("transpose", DATA),
    case("transpose", DATA, axes=(1, 2, 0)),
    case("transpose", DATA, axes=(1, 0)).fails("ArgumentError", "expects 3 axes"),
    case("transpose", DATA, axes=(1, 1, 0)).fails("ArgumentError", "distinct axes"),
    case("SwapAxis", DATA, dim1=0, dim2=-1),
    case("reverse", DATA, axis=1),
    case("reverse", normal(259, 131), axis=1).large(),
    case("reverse", DATA, axis=(0, 2)),
    case("Concat", normal(2, 3), normal(2, 1), normal(2, 2)),
    case("Concat", normal(2, 3), normal(1, 3), dim=-2),
    case("Concat", normal(2, 3)),
    case("Concat", normal(2, 3), normal(3, 3)).fails(
        "ShapeError", "Concat cannot join shapes (2, 3) and (3, 3)"
    ),
    case("stack", normal(2, 3), normal(2, 3)),
    case("stack", normal(2, 3), normal(2, 3), axis=-1),
    case("stack", normal(2, 3), normal(3, 2)).fails("ShapeError", "equal shapes"),
    case("SliceChannel", DATA, num_outputs=3),
    case("SliceChannel", DATA, num_outputs=2, axis=-1),
    case("SliceChannel", DATA, num_outputs=2, axis=0, squeeze_axis=True),
    case("SliceChannel", DATA, num_outputs=1),
    # MXNet returns arrays without any axis.
    case("SliceChannel", normal(2), num_outputs=2, axis=0, squeeze_axis=True).expecting(
        outputs=lambda x: [x[:1], x[1:]]
    ),
    case("SliceChannel", DATA, num_outputs=2).fails("ShapeError", "into 2 equal pieces"),
    case("SliceChannel", DATA, num_outputs=2, axis=2, squeeze_axis=True).fails("ShapeError", "length 1"),
    case("slice", DATA, begin=(1,), end=(9,)),
    case("slice", DATA, begin=(None, 1, -3), end=(None, 3, -1)),
    case("slice", DATA, begin=(None, 2, 0), end=(None, None, 4), step=(None, -1, 2)),
    case("slice", DATA, begin=(0, 0), end=(1,)).fails("ArgumentError", "of one length"),
    case("slice", DATA, begin=(0,), end=(1,), step=(0,)).fails("ArgumentError", "steps other than 0"),
    case("slice_axis", DATA, axis=1, begin=1, end=None),
    case("slice_axis", DATA, axis=-1, begin=-3, end=-1),
    case("slice_axis", DATA, axis=0, begin=1, end=2),
    case("slice_axis", DATA, axis=1, begin=0, end=4).fails("ShapeError", "cannot take 0 to 4 from axis 1"),
    case("slice_like", DATA, normal(1, 2, 3)),
    case("slice_like", DATA, fixed(normal(1, 9, 2)), axes=(0, -1)),
    case("slice_like", DATA, normal(2, 4, 4)).fails("ShapeError", "cannot cut shape (2, 3, 4)"),
    case("_slice_assign", *map(fixed, [DATA, normal(1, 2, 4)]), begin=(1, 0), end=(2, 3), step=(1, 2)),
    case("tile", normal(2, 3), reps=(2,)),
    case("tile", normal(2, 3), reps=(2, 3, 1)),
    case("repeat", normal(2, 3), repeats=2),
    case("repeat", DATA, repeats=2, axis=-2),
    case("repeat", DATA, repeats=-1).fails("ArgumentError", "zero or more"),
    case("broadcast_to", normal(2, 1, 1), shape=(0, 3, 2)),
    case("broadcast_to", normal(2, 3), shape=(4, 3)).fails("ShapeError", "shape (2, 3) to (4, 3)"),
    case("broadcast_axis", normal(1, 2, 1), axis=(0, 2), size=(3, 2)),
    case("broadcast_axis", normal(1, 2), axis=0, size=(3, 2)).fails("ArgumentError", "one size per axis"),
    case("broadcast_like", normal(1, 3, 1), DATA),
    case("broadcast_like", normal(1, 5), fixed(DATA), lhs_axes=(0,), rhs_axes=(-1,)),
    *(
        case("Pad", normal(1, 2, 3, 4), mode=mode, pad_width=(0, 0, 0, 0, 2, 1, 0, 3))
        for mode in ["constant", "edge", "reflect"]
    ),
    *(
        case("Pad", normal(*shape), mode=mode, pad_width=widths).large()
        for mode in ["constant", "edge", "reflect"]
        for shape, widths in [
            ((3, 5, 13, 37), (0, 0, 0, 0, 3, 1, 2, 19)),
            ((2, 7, 3, 5, 19), (0, 0, 2, 0, 0, 0, 4, 4, 0, 0)),
            ((35,), (1, 34)),
        ]
    ),
    case("Pad", normal(1, 1, 2, 2, 2), mode="constant", pad_width=(0,) * 4 + (1, 0) * 3, constant_value=1.5),
    case("Pad", normal(2), mode="reflect", pad_width=(2, 0)).fails("ShapeError", "by 2 in mode 'reflect'"),
    case("Pad", DATA, mode="edge", pad_width=(1, 1)).fails("ArgumentError", "two widths"),
]
