import numpy as np

from tests.ops.case import between, case, fixed, normal, positive, values

OPTIONS = {
    "uniform": {"low": -1, "high": 2},
    "normal": {"loc": 1, "scale": 2},
    "gamma": {"alpha": 2, "beta": 3},
    "exponential": {"lam": 2},
    "poisson": {"lam": 4},
    "negative_binomial": {"k": 3, "p": 0.4},
    "generalized_negative_binomial": {"mu": 2, "alpha": 0.3},
}
FRACTIONS = between(0.2, 0.9, 2)
COUNTS = fixed(values([0, 1, 5], [2, 0, 3]))
SHARES = values([[0.2, 0.3, 0.5], [0.6, 0.1, 0.3]], [[0.1, 0.1, 0.8], [0.3, 0.3, 0.4]])

DRAWS = [
    *(case(f"_random_{name}", shape=(2, 3), **OPTIONS[name]) for name in list(OPTIONS)[2:]),
    *(case(f"_random_{name}_like", fixed(normal(2, 3)), **options) for name, options in OPTIONS.items()),
    *(case(f"_sample_{name}", *[fixed(FRACTIONS)] * len(OPTIONS[name]), shape=(3, 2)) for name in OPTIONS),
    case("_random_gamma", shape=(3,), dtype="float64"),
    case("_random_normal_like", fixed(normal(3).astype("float16"))),
    case("_sample_normal", fixed(normal(2, 3)), fixed(positive(2, 3)), dtype="float64"),
    case("_shuffle", fixed(normal(4, 2).astype("int32"))),
    case("_sample_unique_zipfian", range_max=20, shape=(2, 5)),
]

CASES = [
    *(each.random() for each in DRAWS),
    case("_random_gamma", alpha=0, shape=(2,)).fails("ArgumentError", "alpha > 0 and beta > 0, but got 0.0"),
    case("_random_poisson", lam=float("nan")).fails("ArgumentError", "finite parameters"),
    case("_random_poisson", lam=1e30).fails("ArgumentError", "mean above 1e+15"),
    case("_random_uniform_like", normal(2).astype("int32")).fails("DTypeError", "floating-point"),
    case("_sample_normal", normal(2), normal(3)).fails("ShapeError", "sigma of shape (2,)"),
    case("_sample_normal", normal(2), values(1, -1)).fails("ArgumentError", "sigma >= 0"),
    case("_sample_unique_zipfian", range_max=4, shape=(1, 5)).fails("ArgumentError", "count from 1 to 4"),
    *(
        each
        for is_log in [False, True]
        for each in [
            case("random_pdf_uniform", between(1, 2, 2, 3), FRACTIONS, between(2, 3, 2), is_log=is_log),
            case("random_pdf_normal", normal(2, 3), normal(2), positive(2), is_log=is_log),
            case("random_pdf_exponential", positive(2, 3), positive(2), is_log=is_log),
            case("random_pdf_poisson", COUNTS, positive(2), is_log=is_log),
            case("random_pdf_negative_binomial", COUNTS, positive(2), FRACTIONS, is_log=is_log),
            case("random_pdf_generalized_negative_binomial", COUNTS, positive(2), FRACTIONS, is_log=is_log),
            case("random_pdf_gamma", positive(2, 3), positive(2), positive(2), is_log=is_log),
            case("random_pdf_dirichlet", SHARES, positive(2, 3), is_log=is_log),
        ]
    ),
    case("random_pdf_normal", normal(3), normal(3), positive(3)),
    case("random_pdf_dirichlet", values(0.2, 0.8), positive(2)),
    # MXNet goes on with the formula outside the support, and gives NaN for 0 ** 0.
    case("random_pdf_uniform", values([-1, 1, 3]), values(0), values(2)).expecting(outputs=[[[0, 0.5, 0]]]),
    case("random_pdf_gamma", values([-1, 0]), values(1), values(2))
    .not_smooth()
    .expecting(outputs=[[[0, 2]]]),
    case("random_pdf_exponential", values([-1]), values(2)).expecting(
        outputs=[np.zeros((1, 1))], gradients=[[[0]], [0]]
    ),
    case("random_pdf_poisson", fixed(values([0, 1])), fixed(values(0))).expecting(outputs=[[[1, 0]]]),
    case("random_pdf_poisson", COUNTS, positive(3)).fails("ShapeError", "samples of shape (3,)"),
    case("random_pdf_dirichlet", SHARES, positive(2, 2)).fails("ShapeError", "samples of shape (2, 2)"),
]
