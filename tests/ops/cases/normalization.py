from tests.ops.case import case, fixed, normal, positive, state


def batch_norm(data, channels=3, **attributes):
    vectors = normal(channels), normal(channels), state(normal(channels)), state(positive(channels))
    return case("BatchNorm", data, *vectors, **attributes)


CASES = [
    batch_norm(normal(4, 3)).in_training(),
    batch_norm(normal(2, 3, 2, 2), fix_gamma=False, eps=1e-5, momentum=0.7).in_training(),
    batch_norm(normal(2, 4, 3), fix_gamma=False, axis=-1).in_training(),
    batch_norm(normal(4, 3, 2), fix_gamma=False, use_global_stats=True).in_training(),
    batch_norm(normal(4, 3, 2), fix_gamma=False),
    batch_norm(normal(4, 3), fix_gamma=False, output_mean_var=True).in_training().not_smooth(),
    batch_norm(normal(4, 3).astype("float16"), fix_gamma=False).in_training().within(4e-3),
    batch_norm(normal(4, 5)).fails("ShapeError", "BatchNorm expects gamma of shape (5,), but got (3,)"),
    batch_norm(normal(4, 3).astype("float64")).fails("DTypeError", "gamma in float64"),
    batch_norm(normal(19, 3, 7, 5), fix_gamma=False).in_training().large(),
    batch_norm(normal(19, 3, 5), fix_gamma=False).in_training().large(),
    case("LayerNorm", normal(2, 3, 4), normal(4), normal(4)),
    case("LayerNorm", normal(2, 3, 4), normal(3), normal(3), axis=1, eps=0.1),
    case("LayerNorm", *map(fixed, [normal(2, 4), normal(4), normal(4)]), output_mean_var=True),
    case("LayerNorm", normal(2, 4), normal(4), normal(2)).fails("ShapeError", "beta of shape (4,)"),
    case("LayerNorm", normal(37, 131), normal(131), normal(131)).large(),
]
