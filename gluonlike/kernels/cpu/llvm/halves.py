"""Converting vectors of float16 and bfloat16, held as 16-bit integers, to and from float32.

Narrowing rounds to the nearest, and ties to even, as NumPy and ml_dtypes do.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

HALVES = "float16", "bfloat16"

_SIGN, _INFINITY = 1 << 31, 0xFF << 23
_REBIAS = (127 - 15) << 23
"""The difference between the exponents of one number in float32 and in float16."""


class _BFloatType(ir.Type):  # type: ignore[misc]
    """llvmlite has no class for it."""

    width = 16

    def _to_string(self) -> str:
        return "bfloat"


BFLOAT = _BFloatType()


def flush_subnormals(code: Any) -> None:
    """Let this function always round with AVX512-BF16's instruction, which flushes subnormal numbers."""
    code.module.flushes_bfloat16 = code.module.target.has("avx512bf16")


def _flushes(code: Any) -> bool:
    return getattr(code.module, "flushes_bfloat16", False)


def widen(code: Any, element: str, halves: Any) -> Any:
    words, floats = _like(halves, ir.IntType(32)), _like(halves, ir.FloatType())
    if element == "bfloat16":
        return code.bitcast(code.shl(code.zext(halves, words), words(16)), floats)
    if code.module.target.converts_float16:
        return code.fpext(code.bitcast(halves, _like(halves, ir.HalfType())), floats)
    bits = code.zext(halves, words)
    magnitude = code.and_(bits, words(0x7FFF))
    normal = code.add(code.shl(magnitude, words(13)), words(_REBIAS))
    subnormal = code.bitcast(code.fmul(code.sitofp(magnitude, floats), floats(2.0**-24)), words)
    below = _comparing(code, magnitude)
    result = code.select(
        below(0x0400), subnormal, code.select(below(0x7C00), normal, code.or_(normal, words(_INFINITY)))
    )
    sign = code.and_(code.shl(bits, words(16)), words(_SIGN))
    return code.bitcast(code.or_(result, sign), floats)


def narrow(code: Any, element: str, values: Any) -> Any:
    words, halves = _like(values, ir.IntType(32)), _like(values, ir.IntType(16))
    if element == "bfloat16":
        return _narrow_to_bfloat16(code, values)
    if code.module.target.converts_float16:
        return code.bitcast(code.fptrunc(values, _like(values, ir.HalfType())), halves)
    bits = code.bitcast(values, words)
    magnitude = code.and_(bits, words(_SIGN - 1))
    normal = code.lshr(_carried(code, code.sub(magnitude, words(_REBIAS)), 13), words(13))
    # The last bit of 0.5 is worth the smallest float16, so the addition does the rounding.
    subnormal = code.bitcast(code.fadd(code.bitcast(magnitude, values.type), values.type(0.5)), words)
    below = _comparing(code, magnitude)
    beyond = code.select(below(_INFINITY + 1), words(0x7C00), words(0x7E00))
    result = code.select(
        below((127 - 14) << 23), subnormal, code.select(below((127 + 16) << 23), normal, beyond)
    )
    sign = code.lshr(code.and_(bits, words(_SIGN)), words(16))
    return code.trunc(code.or_(result, sign), halves)


def _narrow_to_bfloat16(code: Any, values: Any) -> Any:
    """With the CPU's instruction if there is one, and no subnormal number that it must not flush."""
    words, halves = _like(values, ir.IntType(32)), _like(values, ir.IntType(16))

    def by_integers() -> Any:
        return code.trunc(code.lshr(_nearest_bfloat16(code, values), words(16)), halves)

    if not code.module.target.has("avx512bf16"):
        return by_integers()
    flushed, start = code.bitcast(code.fptrunc(values, _like(values, BFLOAT)), halves), code.block
    if _flushes(code):
        return flushed
    magnitude = code.and_(code.bitcast(values, words), words(_SIGN - 1))
    subnormal = code.icmp_unsigned("<", code.sub(magnitude, words(1)), words((1 << 23) - 1))
    lanes = ir.IntType(values.type.count)
    with code.if_then(code.icmp_unsigned("!=", code.bitcast(subnormal, lanes), lanes(0)), likely=False):
        exact, branch = by_integers(), code.block
    result = code.phi(halves)
    result.add_incoming(flushed, start)
    result.add_incoming(exact, branch)
    return result


def rounded(code: Any, element: str, values: Any) -> Any:
    """The floats that storing `values` as `element` and loading them again would give."""
    if element == "float16" or code.module.target.has("avx512bf16"):
        return widen(code, element, narrow(code, element, values))
    bits = _nearest_bfloat16(code, values)
    return code.bitcast(code.and_(bits, bits.type(0xFFFF0000)), values.type)


def _nearest_bfloat16(code: Any, values: Any) -> Any:
    """In the upper halves."""
    words = _like(values, ir.IntType(32))
    is_nan = code.fcmp_unordered("!=", values, values)  # A carry could make it infinity, or zero.
    return code.select(is_nan, words(0x7FC00000), _carried(code, code.bitcast(values, words), 16))


def _carried(code: Any, bits: Any, dropped: int) -> Any:
    """Adds what makes dropping the lowest bits round to the nearest, and ties to even."""
    is_odd = code.and_(code.lshr(bits, bits.type(dropped)), bits.type(1))
    return code.add(code.add(bits, bits.type((1 << dropped - 1) - 1)), is_odd)


def _comparing(code: Any, magnitude: Any) -> Callable[[int], Any]:
    return lambda limit: code.icmp_signed("<", magnitude, magnitude.type(limit))


def _like(vector: Any, element: Any) -> Any:
    return ir.VectorType(element, vector.type.count)
