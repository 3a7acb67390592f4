"""Expressions that use every function of `np`, and the seeded arrays that they name.

Each is evaluated with NumPy's namespace and with ours. MXNet's environment imports this too.
"""

import re

import numpy


def inputs(seed, dtype):
    """Floats are of `dtype`. They keep clear of ties and steps, so that finite differences hold."""
    random = numpy.random.RandomState(seed)

    def spread(*shape):
        count = int(numpy.prod(shape))
        steps = random.permutation(count) - count / 2 + random.uniform(0.2, 0.8, count)
        return (steps * 4 / max(count, 1)).reshape(shape)

    def with_nan(values):
        values[0, 1] = values[1, 0] = numpy.nan
        return values

    floats = {
        "s": spread(),
        "v": spread(3),
        "w": spread(3),
        "long": spread(7),
        "a": spread(2, 3),
        "b": spread(2, 3),
        "tall": spread(4, 3),
        "t": spread(2, 3, 4),
        "u": spread(2, 4, 3),
        "none": spread(0, 3),
        "p": random.uniform(0.1, 0.9, (2, 3)),
        "q": spread(3, 3) / 2 + numpy.diag([3, 6, 9]),
        "qs": spread(2, 3, 3) / 2 + numpy.diag([3, 6, 9]),
        "n": with_nan(spread(3, 4)),
        "odd": numpy.array([-numpy.inf, -2.5, -1.5, -0.5, -0.0, 0.0, 0.5, 1.5, 2.5, numpy.inf, numpy.nan]),
    }
    return {name: numpy.asarray(values, dtype) for name, values in floats.items()} | {
        "i": random.randint(-9, 10, (2, 3)).astype("int32"),
        "j": random.randint(1, 5, (2, 3)).astype("int64"),
        "k": numpy.array([2, 0, 1, 2], "int64"),
        "bytes": random.randint(0, 256, (2, 3)).astype("uint8"),
        "m": numpy.array([[True, False, True], [False, False, True]]),
    }


NAMES = frozenset(inputs(0, "float32"))


def names_in(expression):
    """The inputs that it uses."""
    code = re.sub(r"'[^']*'", "", expression)
    return sorted(NAMES.intersection(re.findall(r"(?<![\w.])\w+\b(?!=[^=])", code)))


def evaluate(expression, np, arrays):
    """The results, as a flat list."""

    def flat(result):
        return [x for each in result for x in flat(each)] if isinstance(result, (list, tuple)) else [result]

    def assigned(target, key, value):
        target = np.array(target)
        target[key] = value
        return target

    def put_along(target, *arguments):
        np.put_along_axis(target := target * 1, *arguments)
        return target

    helpers = {"np": np, "at": numpy.s_, "assigned": assigned, "put_along": put_along}
    return flat(eval(expression, helpers | arrays))


def _each(names, *forms):
    return [f"np.{name}({form})" for name in names.split() for form in forms]


def _lines(text):
    return [part.strip() for line in text.splitlines() for part in line.split(";") if part.strip()]


ELEMENTWISE = [
    *_each(
        "abs absolute fabs negative positive square sign floor ceil trunc fix rint round around",
        "a",
        "i",
        "odd",
    ),
    *_each("exp exp2 expm1 cbrt sin cos tan arctan atan sinh cosh tanh arcsinh asinh sinc i0", "a", "i"),
    *_each("degrees rad2deg radians deg2rad real modf frexp round_", "a"),
    *_each("sqrt log log1p log2 log10 reciprocal", "p", "j"),
    *_each("arcsin asin arccos acos arctanh atanh", "p"),
    *_each("arccosh acosh", "p + 1"),
    *_each("isnan isinf isfinite isposinf isneginf signbit logical_not nan_to_num", "odd", "i"),
    *_each(
        "add subtract multiply divide floor_divide mod fmod maximum minimum",
        "a, v",
        "a, 0.7",
        "3, b",
        "i, j",
        "i, 0.5",
        "i, a",
        "s, s + 3",
    ),
    *_each(
        "true_divide remainder divmod hypot arctan2 atan2 copysign fmax fmin logaddexp heaviside",
        "a, v",
        "i, j",
        "a, 2",
    ),
    *_each("maximum minimum fmax fmin logaddexp mod floor_divide isclose", "odd[:, None], odd"),
    *_each("power pow float_power", "p, a", "i, j", "2, a", "i, 2", "j, 0.5"),
    *_each(
        "equal not_equal greater greater_equal less less_equal",
        "a, v",
        "i, 2",
        "i, 0.5",
        "0, odd",
        "i, a",
        "bytes, -1",
    ),
    *_each("logical_and logical_or logical_xor", "m, a > 0", "i, a", "m, True"),
    *_each("bitwise_and bitwise_or bitwise_xor gcd lcm left_shift right_shift", "i, j", "i, 3"),
    *_each("invert bitwise_not", "i", "m", "bytes"),
    *_lines("""
    np.ldexp(a, i); np.nextafter(odd, 1); np.spacing(odd); np.frexp(odd); np.heaviside(odd, 0.3); np.modf(odd)
    np.round(a, 1); np.round(a * 100, -1); np.round(i * 7, -1); np.nan_to_num(n, nan=2, posinf=3, neginf=-4)
    np.clip(a, -1, 1); np.clip(a, None, 0.5); np.clip(a, v, None); np.clip(i, -2.5, 2); np.clip(a, 1, -1)
    a.clip(0)
    np.isclose(a, a + 1e-3, atol=1e-2); np.isclose(n, n, equal_nan=True); np.isclose(i, j)
    np.where(m, a, v); np.where(a > 0, a, 0); np.where(i, 1, 2); np.where(m, i, 0.5); np.where(s > 0, s, a)
    np.select([a > 1, a > 0], [a, 2 * b], -1); np.piecewise(a, [a < 0, a > 1], [np.sin, 3, np.exp])
    a + b; a - 1; 1 - a; a * v; a / b; 2 / a; a // b; 7 // j; a % b; 7 % j; p ** a; 2 ** a; -a; +a; abs(a)
    m & (a > 0); m | False; True ^ m; ~m; j << 2; 64 >> j; divmod(i, 3); m + m; m * m; m * 2.5; m + 1; m * a
    a == b; a != 0; a < v; 0 <= a; i / j; i * 0.5; bytes + bytes; bytes / 255; bytes + i; none + v
    a + [1, 2, 3]
    a.astype('int32'); i.astype('float16'); a.astype(bool); m.astype(float); a.round(1); round(a.sum(), 1)
    """),
]

REDUCTIONS = [
    *_each(
        "sum prod mean max min any all var std ptp count_nonzero median",
        "t",
        "t, 1",
        "t, (0, -1), keepdims=True",
        "i, 0",
        "s",
    ),
    *_each("sum prod any all count_nonzero", "none", "none, 0", "m", "a, ()"),
    *_each("amax amin product sometrue alltrue", "a, 0"),
    *_each("argmax argmin", "t", "t, 1", "t, keepdims=True", "m, 1", "v, 0", "n, 1"),
    *_each("cumsum cumprod", "t", "a, 1", "i, 0", "m", "none, 0", "a * (a > 0), -1"),
    *_each(
        "nansum nanprod nanmean nanvar nanstd nanmax nanmin nanmedian nanargmax nanargmin",
        "n",
        "n, 1",
        "i, 0",
    ),
    *_each("nancumsum nancumprod", "n", "n, 0"),
    *_each("quantile nanquantile", "t, 0.3", "t, [0.1, 1], 1", "n, 0.4, 1, keepdims=True", "t, 0.6, (0, 2)"),
    *_each("percentile nanpercentile", "n, 35, 0", "j, [[10], [90]]"),
    *[
        f"np.quantile(long, [0.25, 0.4], method='{name}')"
        for name in ("lower", "higher", "nearest", "midpoint")
    ],
    *_lines("""
    np.sum(bytes); np.sum(a, dtype='float64'); np.sum(a, initial=2, where=m); np.prod(a, initial=2)
    np.mean(m)
    np.var(t, 1, ddof=1); np.std(a, ddof=1, keepdims=True); np.nanvar(n, 1, ddof=1); np.nanmax(n[:1, 1:2], 0)
    a.sum(); a.mean(0); a.max(1); a.argmin(); a.std(); m.any(); m.all(0); a.cumsum(1); a / a.sum()
    np.average(a); np.average(a, 1, v + 3); np.average(a, weights=p, returned=True)
    np.average(t, (1, 0), p.T)
    np.allclose(a, a + 1e-9); np.allclose(a, b); np.array_equal(a, a); np.array_equal(a, v)
    np.array_equal(n, n, True)
    np.array_equiv(v, np.stack([v, v])); np.array_equiv(a, long)
    np.cov(a); np.cov(v, w); np.cov(tall, rowvar=False, bias=True); np.cov(a, fweights=j[0], aweights=p[0])
    np.cov(v)
    np.corrcoef(tall); np.corrcoef(v, w)
    np.bincount(k); np.bincount(k, long[:4], 6); np.bincount(k[:0])
    np.histogram(t); np.histogram(t, 3, (-1, 1)); np.histogram(t, [-3, 0, 1, 3], density=True)
    np.histogram(j, 3)
    np.histogram(a, 2, weights=p); np.histogram_bin_edges(t, 4); np.histogram(none)
    np.histogram2d(long, long ** 2, 3); np.histogramdd(tall, [2, 1, 2], density=True)
    np.apply_along_axis(np.sum, 1, t); np.apply_along_axis(np.diag, 0, a)
    np.apply_over_axes(np.sum, t, [0, 2])
    """),
]

SHAPES = [
    *_each("ravel transpose squeeze flip atleast_1d atleast_2d atleast_3d copy", "t", "v", "s", "none"),
    *_each(
        "concatenate concat stack vstack row_stack hstack dstack column_stack", "[a, b]", "[v, w]", "[i, a]"
    ),
    *_each("split array_split", "t, 2", "t, [1, 3], -1", "long, [5, 2, 9]", "a, 1"),
    *[
        f"np.pad(a, ((1, 2), (4, 0)), '{mode}')"
        for mode in [
            "constant",
            "edge",
            "wrap",
            "reflect",
            "symmetric",
            "maximum",
            "minimum",
            "mean",
            "median",
        ]
    ],
    *_lines("""
    np.reshape(t, (4, -1)); np.reshape(t, (6, 4), order='F'); a.reshape(3, 2); a[:1, :1].reshape(())
    none.reshape(3, 0)
    a.flatten(); a.T; t.mT; t.transpose(1, 0, 2); t.transpose((2, 0, 1)); np.squeeze(t[:1, :, :1], 0)
    np.squeeze(a[:1, :1])
    np.expand_dims(a, 1); np.expand_dims(a, (0, -1)); np.expand_dims(s, 0); np.swapaxes(t, 0, -1)
    np.moveaxis(t, 0, -1); np.moveaxis(t, [0, 1], [-1, 0]); np.rollaxis(t, 2); np.rollaxis(t, 0, 3)
    np.broadcast_to(v, (2, 3)); np.broadcast_to(s, 3); np.broadcast_to(v, (0, 3))
    np.broadcast_arrays(v, a[:, :1], 2.0)
    np.flip(t, (0, 2)); np.flipud(a); np.fliplr(a); np.rot90(a); np.rot90(t, 2); np.rot90(t, -1, (2, 0))
    np.rot90(a, 4)
    np.roll(a, 2); np.roll(t, -1, 1); np.roll(t, (1, 2), (0, 2)); np.roll(t, 5, (1, 2)); np.roll(none, 1, 0)
    np.tile(a, 2); np.tile(v, (2, 1, 2)); np.tile(s, 0); np.repeat(a, 2); a.repeat(2, 0)
    np.repeat(a, [1, 0, 2], 1)
    np.repeat(a, j[0], 1); np.repeat(v, j[0, :1]); np.resize(a, (4, 4)); np.resize(none, 2)
    np.concatenate([a, b], 1); np.concatenate([a, v], None); np.concatenate([none, a]); np.concatenate(t)
    np.stack([s, s])
    np.stack([a, b], -1); np.append(a, v); np.append(a, b, 0); np.append(v, 1)
    np.array_split(long, 3); np.vsplit(tall, 2); np.hsplit(a, 3); np.hsplit(long, [2]); np.dsplit(t, 2)
    np.delete(a, 1, 1); np.delete(a, [0, -1]); np.delete(long, at[::2]); np.delete(long, k)
    np.delete(a, m[0], 1)
    np.insert(a, 1, 5); np.insert(a, 1, v, 0); np.insert(a, 1, w[:2], 1); np.insert(a, [1], b[:, :2], 1)
    np.insert(long, k, long[:4] * 2); np.insert(long, at[1:5:2], 0); np.insert(v, [-1, 3], [7, 8])
    np.insert(v, 1, w)
    np.pad(v, 2); np.pad(a, (1, 0), constant_values=(4, 5)); np.pad(j, 1, 'mean'); np.pad(a[:1], 2, 'reflect')
    np.shape(t); np.ndim(a); np.size(t); np.size(t, 1); np.broadcast_shapes((2, 1), 3)
    """),
]

INDEXING = _lines("""
    a[0]; a[-1, 1]; v[1]; a[:, 1]; t[::-1, 1:, ::2]; t[..., 0]; t[None, 1, :, None]; s[()]; s[None]; s[...]
    a[5:]; a[:, 3:]
    a[:, k]; t[1, k]; t[k % 2, :, k]; a[[1, 0]]; a[[[0], [1]], [0, 2]]; a[k[1]]; a[k[1], k[0]]; v[k[0]]; a[[]]
    v[j - 2]
    a[m]; a[a > 0]; t[m]; a[:, m[0]]; t[m[:, 0], 1:]; a[a > 9]; s[s < 9]; a[True]; a[m].sum(); list(a)
    list(v)
    assigned(a, 0, v); assigned(a, at[:, 1], 2); assigned(t, at[..., ::2], s); assigned(a, (0, 1), s)
    assigned(s, ..., 3)
    assigned(a, m, 0); assigned(a, m, v); assigned(a, a > 0, s); assigned(long, k[:3], v)
    assigned(a, at[:, k[:2]], b[:, :1])
    assigned(i, 0, 2.7); assigned(a, at[:], [1, 2, 3]); assigned(s, s < 9, 1); assigned(v, at[:2], [s, 2 * s])
    np.take(a, k); np.take(a, k, 1); np.take(a, -1, 0); np.take(a, [[5, -9]], mode='clip')
    a.take(j, 1, mode='wrap'); np.take(v, 1)
    np.take_along_axis(a, np.argsort(b), 1); np.take_along_axis(a, k[None], 1); np.take_along_axis(a, k, None)
    put_along(a, np.argmax(b, 1, keepdims=True), 0, 1); np.choose(j % 2, [a, v])
    np.choose(j, [a, b, 0], mode='wrap')
    np.nonzero(m); np.nonzero(i[0]); np.where(m); np.flatnonzero(a > 0); np.argwhere(t > 1); m.nonzero()
    np.compress(m[0], a, 1); np.compress([0, 1], a); np.extract(m, a); a[np.ix_([1, 0], m[0])]
    np.trim_zeros(np.pad(k, 2)); np.trim_zeros(np.pad(k, 2), 'b'); np.trim_zeros(k * 0)
    np.unravel_index(k * 3, (2, 4)); np.unravel_index(5, (2, 3), 'F')
    np.diag(v); np.diag(v, -1); np.diag(a, 1); np.diagflat(a); np.diagonal(t, 1, 2, 1); np.diagonal(a, 5)
    np.trace(q); np.trace(t, -1, 1, 2)
    np.tril(a); np.tril(t, -1); np.triu(n, 1); np.triu(v); np.triu(m); np.diag_indices_from(q)
    np.tril_indices(3, -1); np.triu_indices(2, 0, 3); np.tril_indices_from(a); np.triu_indices_from(q, 1)
    np.sort(t); np.sort(a, None); np.sort(n, 0); np.argsort(a, 0); np.argsort(k, kind='stable'); np.msort(a)
    np.partition(long, 3)[3]; long[np.argpartition(long, 2)[2]]; np.lexsort((a, j))
    np.lexsort([k[::-1], k % 2])
    np.searchsorted(np.sort(long), a); np.searchsorted(np.sort(k), 2, 'right')
    np.searchsorted(long, v, sorter=np.argsort(long))
    np.digitize(a, [-1, 0, 1]); np.digitize(j, [3, 2, 1], True); np.digitize(j, [3, 2, 1])
    np.unique(j); np.unique(j, True, True, True); np.unique(a); np.unique(none)
    np.unique(m[:, k], True, True, True, 1)
    np.isin(j, k); np.isin(n, n[0], invert=True); np.isin(a, none); np.in1d(j, [1, 2])
    np.union1d(i, j); np.intersect1d(j, k, return_indices=True); np.setdiff1d(j, k); np.setxor1d(j, k)
    np.intersect1d(a, a[0])
""")

CREATION = _lines("""
    np.zeros((2, 0)); np.ones(()); np.ones(3, 'int32'); np.full(2, 0.5); np.full((2, 3), v); np.full(2, True)
    np.empty(3).shape
    np.zeros_like(a); np.ones_like(i); np.ones_like(m); np.full_like(i, 2.7); np.full_like(a, np.nan)
    np.full_like(a, v)
    np.zeros_like(s, 'int64'); np.empty_like(a).shape; np.full(1, 2 ** 60 + 1, 'int64')
    np.array([1.5, 2]); np.array(a); np.array([True]); np.array([s, 2 * s]); np.array([v, w], 'float64')
    np.array(2.0)
    np.asarray(i); np.asarray(a, 'float64'); np.ascontiguousarray(a)
    np.arange(4.0); np.arange(1, 2, 0.25); np.arange(5, 0, -2, 'int64'); np.arange(0.0)
    np.linspace(0, 1, 5); np.linspace(v, 3, 4, False, True, axis=1); np.linspace(1, 2, 1)
    np.linspace(-3, 3, 5, dtype='int32')
    np.linspace(0, 1, 0); np.logspace(0, 2, 3); np.logspace(s, 2, 3, base=2)
    np.eye(3); np.eye(2, 3, 1, 'int32'); np.eye(2, 0); np.identity(2); np.tri(3, 2, -1)
    np.meshgrid(v, long); np.meshgrid(v, long, k, indexing='ij'); np.meshgrid(v, w, sparse=True)
    np.indices((2, 3), 'int32')
    np.hanning(5); np.hamming(4); np.blackman(6); np.hanning(1); np.hamming(0)
""")

PRODUCTS = [
    *_each(
        "dot matmul",
        "v, w",
        "a, v",
        "v, tall.T",
        "a, q",
        "t, tall",
        "a, t",
        "i, j.T",
        "none, q",
        "none.T, none",
        "i, q",
    ),
    *_each("inner outer kron", "v, w", "a, tall", "s, a"),
    *_each(
        "convolve correlate",
        "long, v",
        "v, long, 'same'",
        "long, long[:4], 'same'",
        "long[:4], long, 'same'",
        "v, long, 'full'",
        "k, j[0], 'valid'",
    ),
    *_lines("""
    t @ u; t[:1] @ u; t[:, None] @ u; a.dot(v); np.dot(t, u); np.dot(s, a); np.dot(2, a); [1, 2] @ a; m @ m.T
    np.vdot(a, b)
    np.tensordot(t, u, ([1, 2], [2, 1])); np.tensordot(a, t, 2); np.tensordot(t, tall, 1)
    np.tensordot(v, w, 0); np.tensordot(a, t, (0, 0))
    np.einsum('ij,jk', a, q); np.einsum('bij,bjk->bik', t, u); np.einsum('bij,bji->b', t, u)
    np.einsum('ji', a); np.einsum('ii', q)
    np.einsum('bii->bi', qs); np.einsum('ij->', a); np.einsum('i,j', v, w); np.einsum('...j,j', a, v)
    np.einsum('i...,i...->...', a, b[:, :1])
    np.einsum('ij,jk,kl->li', a, q, tall.T); np.einsum('i,i,i', v, w, v); np.einsum(',ij', s, a)
    np.einsum('ij,ij->ij', a, b)
    np.einsum(t, [0, 1, 2], u, [0, 2, 3], [3, 1]); np.einsum(a, [..., 1], v, [1])
    np.einsum('ij,kj->ik', none, a); np.einsum('ij,ij', i, j)
    np.cross(v, w); np.cross(a, v); np.cross(a.T, b.T, axis=0)
    np.diff(long); np.diff(t, 2, 1); np.diff(a, prepend=0, append=b); np.diff(m); np.ediff1d(a, v, 0.5)
    np.trapezoid(a); np.trapz(a, v); np.trapezoid(a, b, axis=0); np.trapezoid(long, dx=0.5)
    np.unwrap(long * 4); np.unwrap(t, axis=1, period=2)
    np.interp(a, np.sort(long), long ** 2); np.interp(t, [-1, 0, 1], v, -5, 5)
    np.interp(a * 3, v, w, period=2); np.interp(odd, [0, 1], [2, 3])
    np.packbits(m); np.packbits(t > 0, 1, bitorder='little'); np.unpackbits(bytes)
    np.unpackbits(bytes, 0, 19); np.unpackbits(bytes, 1, -3, 'little')
    np.polyval(v, a); np.polyval([1, 2], j); np.polyadd(v, long); np.polysub(v, 1); np.polymul(v, long)
    [x[-2:] for x in np.polydiv(long, v + 3)]; np.polydiv(v, long)
    np.polyint(v); np.polyint(v, 2, [1, 2]); np.poly(v); np.poly(q); np.sort(np.roots(np.poly(v)))
    np.vander(v); np.vander(k, 3, True)
    np.polyfit(long, np.sin(long), 2); np.polyfit(long[:4], tall, 1, w=long[3:] + 3)
    """),
]

LINEAR_ALGEBRA = [
    *_each("linalg.det linalg.slogdet linalg.inv linalg.eigvalsh linalg.cond", "q", "qs"),
    *_each("linalg.pinv linalg.qr linalg.matrix_rank", "a", "tall", "t", "q"),
    *[f"np.linalg.norm(q, {order})" for order in ("'fro'", "'nuc'", 1, -1, 2, -2, "np.inf", "-np.inf")],
    *[f"np.linalg.norm(a, {order}, 1)" for order in (None, 0, 1, 2, 3, -1, "np.inf", "-np.inf")],
    *[f"np.linalg.matrix_power(qs / 6, {power})" for power in (0, 1, 5, -2)],
    *_lines("""
    np.linalg.norm(t); np.linalg.norm(i); np.linalg.norm(t, 1, (2, 0), True); np.linalg.norm(s)
    np.linalg.cond(q, 1); np.linalg.cond(q, -2)
    np.linalg.solve(q, v); np.linalg.solve(q, a.T); np.linalg.solve(qs, t); np.linalg.solve(qs, v)
    np.linalg.solve(q, t)
    np.linalg.cholesky(q @ q.T); np.linalg.qr(tall, 'r'); np.linalg.qr(tall, 'complete')[1]
    np.linalg.qr(tall, 'complete')[0][:, :3]
    [abs(x) for x in np.linalg.svd(a, False)]; [abs(x) for x in np.linalg.svd(u, False)]
    np.linalg.svd(t, compute_uv=False)
    [x.shape for x in np.linalg.svd(tall, True)]; [x @ x.T for x in np.linalg.svd(a, True)[::2]]
    [abs(x) for x in np.linalg.eigh(q)]; np.linalg.eigvalsh(q, 'U'); [abs(x) for x in np.linalg.eig(qs)]
    np.sort(np.linalg.eigvals(q))
    np.linalg.pinv(q, 0.5); np.linalg.pinv(q + q.T, hermitian=True)
    np.linalg.matrix_rank(np.outer(j[0], j[1])); np.linalg.matrix_rank(q, 4.5)
    np.linalg.matrix_rank(v); np.linalg.lstsq(tall, long[:4]); np.linalg.lstsq(a, b)
    np.linalg.multi_dot([a, q, tall.T]); np.linalg.multi_dot([v, q, q, w])
    np.linalg.matrix_power(j[:, :2], 3)
    np.linalg.tensorinv(np.kron(q, q).reshape(9, 3, 3), 1)
    np.linalg.tensorsolve(np.kron(q, q).reshape(3, 3, 9), q)
    """),
]

EXPRESSIONS = [*ELEMENTWISE, *REDUCTIONS, *SHAPES, *INDEXING, *CREATION, *PRODUCTS, *LINEAR_ALGEBRA]

ONLY_IN_MXNET = _lines("""
    npx.relu(a); npx.sigmoid(s); npx.softmax(t, axis=1); npx.log_softmax(a); npx.erf(a); npx.gammaln(p)
    npx.smooth_l1(a, scalar=2)
    npx.batch_dot(t, u); npx.batch_flatten(t); npx.one_hot(k, 3); npx.topk(a, k=2); npx.pick(a, k[:2])
    npx.cast(a, 'int32')
    npx.reshape(t, (-2, -5)); npx.reshape(t[:1], (-3, -4)); npx.reshape(t, (-2, -2, -6, 2, -1))
    npx.reshape(t, (-1, -2), reverse=True)
    npx.reshape_like(a, a.T); npx.slice(t, (0, 1), (1, 3)); npx.shape_array(t); npx.arange_like(a, axis=1)
    npx.nonzero(m)
    npx.sequence_mask(t, v[:2] * 0 + 2, True, axis=1); npx.gather_nd(a, np.stack([k[1:3], k[:2]]))
    npx.embedding(k, q, input_dim=3, output_dim=3)
    npx.fully_connected(a, q, v, num_hidden=3, no_bias=False); npx.activation(a, act_type='tanh')
    npx.leaky_relu(a); npx.layer_norm(a, v, w)
    npx.pooling(t, kernel=(2,), pool_type='avg'); npx.constraint_check(p > 0) * a; npx.dropout(a)
    np.linalg.svd(a)[1]; np.linalg.eigh(q + q.T, 'L')[0]; np.linalg.pinv(q, s * 0 + 0.5)
    np.linalg.solve(qs, t[:, :, 0]); np.linalg.norm(a, axis=1)
    np.linalg.tensorinv(q, 1); np.linalg.tensorsolve(q, v); np.linalg.norm(a, 2, 0)
    np.linalg.norm(q, 'fro', (0, 1)); np.linalg.norm(q, np.inf, (0, 1))
    a + np.zeros((2, 1)); a + np.ones(()); a + np.full(3, 2.5); a + np.arange(3); a + np.linspace(0, 1, 3)
    a + np.logspace(0, 1, 3); a + np.eye(2, 3, 1)
    q + np.identity(3); v + np.hanning(3); v + np.hamming(3); v + np.blackman(3); np.indices((2, 3)) + i
    np.full_like(a, 2, 'float64')
    np.pad(a, ((1, 1), (0, 2)), 'constant', constant_values=3); np.pad(a, ((1, 1), (2, 0)), 'symmetric')
    np.quantile(t, p[0], 1); np.percentile(t, 30)
    np.arctan2(2, a); np.copysign(2, a); np.hypot(a, 2); np.ldexp(a, b); np.ldexp(a, 2); np.ldexp(2, a)
    np.where(m, 1.5, a); np.where(m, 1.5, 2.5)
    np.insert(long, 2, v); np.insert(long, at[1:5:2], v[:2]); np.insert(long, k, 0.5); np.delete(long, 2)
    np.ediff1d(a); np.ediff1d(a, 1, v)
    np.unique(j, True, True, True); np.average(a, 1, v + 3, True); np.histogram(t, np.sort(long))
    np.bincount(k, long[:4]); np.repeat(a, 2, 1)
    np.tensordot(a, q, 1); np.around(a, 1); np.nan_to_num(odd, posinf=9); np.var(a, 0, ddof=1)
    np.roll(t, (1, 2), (0, 2)); np.hsplit(tall, [1])
    np.random.uniform(a, a); np.random.normal(a, 0); a + np.random.uniform(2, 2, 3)
    a + np.random.normal(1, 0, (2, 3)); npx.random.normal_n(v, 0, 2)
    npx.random.uniform_n(v, v, 2); npx.random.bernoulli(p * 0); j + np.random.randint(3, 4, (3,))
    k + np.random.choice(1, 4); np.random.choice(3, 4, p=np.eye(3)[1] + 0 * v)
    np.random.multinomial(5, np.eye(3)[1] + 0 * v); 0 * np.random.gamma(p, 2); 0 * np.random.exponential(p)
    0 * np.random.gumbel(a, 2); 0 * np.random.logistic(1, p)
    0 * np.random.rayleigh(p); 0 * np.random.pareto(p + 2); 0 * np.random.weibull(p + 1)
    0 * np.random.power(p); a + 0 * np.random.exponential(2, 3); a + 0 * np.random.weibull(2, 3)
""")
"""Further expressions whose graphs MXNet exports. The random ones have certain results."""
