"""CuPy's linear algebra. It reports no failure, which would need a wait."""

import numpy as np

from tests.support.standin.array import compute, unwrap, wrap


def _without_errors(routine, a):
    try:
        return compute(routine, a)
    except np.linalg.LinAlgError:
        return a * np.nan


def _parts(routine, a):
    return tuple(map(wrap, routine(unwrap(a, []))))


def cholesky(a):
    return _without_errors(np.linalg.cholesky, a)


def inv(a):
    return _without_errors(np.linalg.inv, a)


def det(a):
    return compute(np.linalg.det, a)


def slogdet(a):
    return _parts(np.linalg.slogdet, a)


def qr(a):
    return _parts(np.linalg.qr, a)


def eigh(a):
    return _parts(np.linalg.eigh, a)


def eig(a):
    return tuple(part.astype(np.result_type(a.dtype, np.complex64)) for part in _parts(np.linalg.eig, a))


def svd(a, full_matrices=True):
    return _parts(lambda a: np.linalg.svd(a, full_matrices), a)


def solve(a, b):
    try:
        return compute(np.linalg.solve, a, b)
    except np.linalg.LinAlgError:
        return b * np.nan


def solve_triangular(a, b, *, lower=False):
    return compute(lambda a, b: np.linalg.solve(np.tril(a) if lower else np.triu(a), b), a, b)
