import numpy as np

from tests.ops.case import case, normal, positive, state


def normalized(name, data, **attributes):
    vectors = normal(3), normal(3), state(normal(3)), state(positive(3))
    return case(f"_contrib_{name}", data, *vectors, **attributes)


def rectified(data, gamma, beta, mean, variance):
    return [np.maximum(gamma * (data - mean) / np.sqrt(variance + 1e-3) + beta, 0)]


CASES = [
    # MXNet has it only in oneDNN.
    normalized("BatchNormWithReLU", normal(4, 3), fix_gamma=False).expecting(outputs=rectified),
    normalized("SyncBatchNorm", normal(2, 3, 2, 2), key="a", fix_gamma=False, ndev=2),
    normalized("SyncBatchNorm", normal(2, 3, 2, 2), key="b", fix_gamma=False, eps=0.1).in_training(),
    normalized("SyncBatchNorm", normal(4, 3), key="c", momentum=0.5).in_training(),
    # The statistics that it puts out have no gradient.
    normalized("SyncBatchNorm", normal(4, 3), key="d", output_mean_var=True).in_training().not_smooth(),
]
