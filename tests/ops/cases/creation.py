from tests.ops.case import case, fixed, normal, values

DATA = fixed(normal(2, 3))
PROBABILITIES = values([0.2, 0.5, 0.3], [0.6, 0.1, 0.3])

CASES = [
    case("_zeros", shape=(2, 3)),
    case("_zeros", shape=(2, -1)).fails("ShapeError", "sizes of zero or more"),
    case("_ones", shape=(2, 3), dtype="int32"),
    case("_full", shape=(2,), value=2.5),
    case("_full", shape=(2,), value=2.5, dtype="uint8"),
    case("_arange", start=4),
    case("_arange", start=1, stop=2, step=0.3, repeat=2),
    case("_arange", start=5, stop=-2, step=-2, dtype="int32"),
    case("_arange", start=0, stop=3, step=0).fails("ArgumentError", "a step other than 0"),
    case("_arange", start=0, infer_range=True).fails("ArgumentError", "Give stop"),
    case("_linspace", start=1, stop=2, num=5),
    case("_linspace", start=1, stop=-2, num=4, endpoint=False, dtype="float64"),
    case("_eye", N=3),
    case("_eye", N=2, M=4, k=1, dtype="int32"),
    case("zeros_like", DATA),
    case("zeros_like", DATA, dtype="float32"),
    case("ones_like", DATA, dtype="int64").fails("DTypeError", "keeps its input's float32"),
    case("ones_like", DATA.astype("int32")),
    case("shape_array", DATA),
    case("size_array", DATA),
    case("_random_uniform", shape=(2, 3)).random(),
    case("_random_uniform", low=-1, high=3, shape=(4,), dtype="float64").random(),
    case("_random_uniform", shape=(4,), dtype="int32").fails("DTypeError", "Use randint"),
    case("_random_normal", loc=1, scale=2, shape=(2, 3)).random(),
    case("_random_normal", shape=(3,), dtype="float16").random(),
    case("_random_normal", scale=-1, shape=(3,)).fails("ArgumentError", "scale of zero or more"),
    case("_random_randint", low=-3, high=4, shape=(5,)).random(),
    case("_random_randint", low=3, high=3, shape=(5,)).fails("ArgumentError", "low < high"),
    case("_sample_multinomial", fixed(values(0.5, 0.5))).random(),
    case("_sample_multinomial", fixed(PROBABILITIES), dtype="float32").random(),
    case("_sample_multinomial", PROBABILITIES, shape=(2, 4), get_prob=True).random(),
    case("_sample_multinomial", fixed(values(2, -1))).fails("ArgumentError", "Apply softmax()"),
]
