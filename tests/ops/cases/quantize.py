from tests.ops.case import between, case, fixed, values

SAMPLE = fixed(values(0.1392, 0.5928, 0.6027, 0.8579))
SIGNED, UNSIGNED = fixed(between(-2, 1.5, 3, 4)), fixed(between(0, 1.5, 3, 4))
SUMS = between(-2e9, 1e9, 30).astype("int32")


def bounds(low, high):
    return fixed(values(low)), fixed(values(high))


CASES = [
    case("_contrib_quantize", SAMPLE, *bounds(0, 1), out_type="int8").expecting(
        outputs=[[18, 75, 77, 109], [-1], [1]]
    ),
    case("_contrib_quantize", SAMPLE, *bounds(0, 1)).expecting(outputs=[[35, 151, 154, 219], [0], [1]]),
    case("_contrib_quantize", SIGNED, *bounds(-2, 1.5), out_type="int8"),
    case("_contrib_quantize", SIGNED, *bounds(-2, 1.5)),
    case("_contrib_quantize", UNSIGNED, *bounds(0, 1.5)),
    case("_contrib_quantize", fixed(values(0, 0)), *bounds(0, 0)).expecting(outputs=[[0, 0], [0], [0]]),
    case("_contrib_quantize", SAMPLE, SAMPLE, SAMPLE).fails("ShapeError", "one number for each end"),
    case("_contrib_quantize_v2", SIGNED),
    case("_contrib_quantize_v2", SIGNED, out_type="auto", min_calib_range=-1, max_calib_range=0.5),
    case("_contrib_quantize_v2", UNSIGNED, out_type="auto", min_calib_range=0, max_calib_range=1.5),
    case("_contrib_quantize_v2", UNSIGNED, out_type="uint8"),
    case("_contrib_quantize_v2", SIGNED, min_calib_range=-1).fails("ArgumentError", "or neither"),
    case("_contrib_dequantize", values(-127, -3, 0, 109).astype("int8"), *bounds(-2, 1)),
    case("_contrib_dequantize", values(0, 35, 255).astype("uint8"), *bounds(0, 2)),
    case("_contrib_dequantize", values(0, 35, 255).astype("uint8"), *bounds(-1, 2)),
    case("_contrib_dequantize", SAMPLE, *bounds(0, 1)).fails("DTypeError", "expects data in int8 or uint8"),
    case("_contrib_requantize", SUMS, *bounds(-10, 10)),
    case("_contrib_requantize", SUMS, *bounds(-10, 10), min_calib_range=-5, max_calib_range=4),
]
