"""What the micro-kernel multiplies: floats, or 8-bit integers in the best way that a target has.

Each 32-bit lane adds up a run of products at once. Registers are typed as floats throughout, and for
integers only their bits count.
"""

from typing import Any, NamedTuple

from llvmlite import ir

from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.target import BYTE_PRODUCTS, Target
from gluonlike.kernels.jit.values import I8, I16, I32, Bits, Pointer, Vector, intrinsic


class Arithmetic(NamedTuple):
    run: int
    """How many consecutive products a lane takes."""
    left: str
    """The element type of the left matrix."""
    right: str
    """A type as large as one lane's run of weights."""

    @property
    def sums(self) -> str:
        return "float32" if self == FLOATS else "int32"

    def load_weights(self, k: Builder, address: Pointer) -> Vector:
        if self != PAIRS:
            return k.load(address)
        narrow = k.code.load(address.ir, typ=ir.VectorType(I8, 2 * k.lanes), align=1)
        return Vector(
            k.code, k.code.bitcast(k.code.sext(narrow, ir.VectorType(I16, 2 * k.lanes)), k.vector_type)
        )

    def multiply_add(self, k: Builder, left: Vector, weights: Vector, total: Vector) -> Vector:
        if self == FLOATS:
            return left.multiply_add(weights, total)
        if self.run == 2:
            return (total.reinterpret() + _pair_products(k, left, weights)).reinterpret()
        return add_quad_products(k, total.reinterpret(), left, weights).reinterpret()

    def add(self, first: Vector, second: Vector) -> Vector:
        return (
            first + second if self == FLOATS else (first.reinterpret() + second.reinterpret()).reinterpret()
        )


FLOATS = Arithmetic(1, "float32", "float32")
UNSIGNED_QUADS = Arithmetic(4, "uint8", "float32")
"""VNNI."""
SIGNED_QUADS = Arithmetic(4, "int8", "float32")
"""Arm's dot product, whose factors must have the same signedness."""
PAIRS = Arithmetic(2, "int16", "int16")
"""In 16 bits, because AVX2's product of bytes saturates. Weights stay bytes until they are loaded."""
WIDE_PAIRS = Arithmetic(2, "int16", "float32")
"""With weights of 16 bits."""


def for_bytes(target: Target) -> Arithmetic:
    if not any(map(target.has, BYTE_PRODUCTS.values())):
        return PAIRS
    return UNSIGNED_QUADS if target.is_x86 else SIGNED_QUADS


def add_quad_products(k: Builder, total: Bits, left: Vector, weights: Vector) -> Bits:
    if k.target.is_x86:
        name, factors = (
            f"llvm.x86.avx512.vpdpbusd.{32 * k.lanes}",
            [_split(k, x, I32) for x in (left, weights)],
        )
    else:
        name, factors = "llvm.aarch64.neon.sdot.v4i32.v16i8", [_split(k, x, I8) for x in (left, weights)]
    return total.wrap(intrinsic(k.code, name, total.ir.type, total.ir, *factors))


def _pair_products(k: Builder, left: Vector, weights: Vector) -> Bits:
    """Written as LLVM recognizes x86's `pmaddwd`."""
    wide = ir.VectorType(I32, 2 * k.lanes)
    products = k.code.mul(*(k.code.sext(_split(k, factor, I16), wide) for factor in (left, weights)))
    picks = (ir.VectorType(I32, k.lanes)(list(range(first, 2 * k.lanes, 2))) for first in (0, 1))
    return Bits(k.code, k.code.add(*(k.code.shuffle_vector(products, products, lanes) for lanes in picks)))


def _split(k: Builder, register: Vector, element: Any) -> Any:
    return k.code.bitcast(register.ir, ir.VectorType(element, k.lanes * 32 // element.width))
