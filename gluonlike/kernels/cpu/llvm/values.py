"""Run-time values of a kernel. Python's operators on them emit instructions."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self, TypeVar, overload

import numpy as np
from llvmlite import ir

from gluonlike.kernels.cpu.llvm import halves

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()
POINTER = ir.PointerType()

ELEMENTS = {"float32": F32, "int32": I32, "int16": I16, "int8": I8, "uint8": I8} | dict.fromkeys(
    halves.HALVES, I16
)
"""What a pointer can step over."""

CACHE_LINE = 64

V = TypeVar("V", bound="Value")


def intrinsic(code: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call a function that is defined elsewhere, declaring it on first use."""
    function = code.module.globals.get(name)
    if function is None:
        function = ir.Function(code.module, ir.FunctionType(result, [a.type for a in arguments]), name)
    return code.call(function, arguments)


def splat(code: Any, scalar: Any, lanes: int) -> Any:
    first = code.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, I32(0))
    return code.shuffle_vector(first, first, ir.VectorType(I32, lanes)(None))


def _binary(instruction: str, reflected: bool = False) -> Callable[[V, Any], V]:
    def method(self: V, other: Any) -> V:
        operands = self.ir, self.lift(other).ir
        return self.wrap(getattr(self.code, instruction)(*(operands[::-1] if reflected else operands)))

    return method


def _comparison(instruction: str, relation: str) -> Callable[[Any, Any], "Bool"]:
    def method(self: "Value", other: Any) -> "Bool":
        return Bool(self.code, getattr(self.code, instruction)(relation, self.ir, self.lift(other).ir))

    return method


class Value:
    def __init__(self, code: Any, value: Any) -> None:
        self.code = code
        self.ir = value

    def wrap(self, value: Any) -> Self:
        return type(self)(self.code, value)

    def lift(self, other: Any) -> Self:
        """`other`, with a Python number made a constant of this type."""
        if isinstance(other, Value):
            return other  # type: ignore[return-value]
        kind = self.ir.type
        return self.wrap(
            kind([kind.element(other)] * kind.count if isinstance(kind, ir.VectorType) else other)
        )

    def repeated(self, lanes: int) -> Self:
        """This vector, over and over, to fill so many lanes."""
        own = self.ir.type.count
        picks = ir.VectorType(I32, lanes)([lane % own for lane in range(lanes)])
        return self if lanes == own else self.wrap(self.code.shuffle_vector(self.ir, self.ir, picks))

    def __bool__(self) -> NoReturn:
        raise TypeError("This value exists only when the kernel runs. Use `when` or `select`.")


class Bool(Value):
    """A condition, or a vector of them."""

    __and__, __or__ = _binary("and_"), _binary("or_")

    def __invert__(self) -> "Bool":
        return self.wrap(self.code.not_(self.ir))

    @overload
    def select(self, if_true: V, if_false: V | float) -> V: ...
    @overload
    def select(self, if_true: float, if_false: V) -> V: ...
    def select(self, if_true: Any, if_false: Any) -> Any:
        like = if_true if isinstance(if_true, Value) else if_false
        return like.wrap(self.code.select(self.ir, like.lift(if_true).ir, like.lift(if_false).ir))

    def any(self) -> "Bool":
        return self.wrap(intrinsic(self.code, f"llvm.vector.reduce.or.v{self.ir.type.count}i1", I1, self.ir))


class Int(Value):
    """A signed 64-bit integer. Division is for operands that are not negative."""

    __add__ = __radd__ = _binary("add")
    __mul__ = __rmul__ = _binary("mul")
    __sub__, __rsub__ = _binary("sub"), _binary("sub", reflected=True)
    __floordiv__, __mod__ = _binary("udiv"), _binary("urem")
    __and__, __or__ = _binary("and_"), _binary("or_")
    __lshift__, __rshift__ = _binary("shl"), _binary("lshr")
    __lt__, __le__ = _comparison("icmp_signed", "<"), _comparison("icmp_signed", "<=")
    __gt__, __ge__ = _comparison("icmp_signed", ">"), _comparison("icmp_signed", ">=")
    __eq__, __ne__ = _comparison("icmp_signed", "=="), _comparison("icmp_signed", "!=")  # type: ignore[assignment]

    def at_most(self, limit: "Int | int") -> "Int":
        return (self < limit).select(self, limit)

    def at_least(self, limit: "Int | int") -> "Int":
        return (self > limit).select(self, limit)

    def is_within(self, size: "Int") -> Bool:
        """`0 <= self < size`."""
        return Bool(self.code, self.code.icmp_unsigned("<", self.ir, size.ir))

    def to_bits(self, lanes: int) -> "Bits":
        """The low 32 bits, in every lane."""
        return Bits(self.code, splat(self.code, self.code.trunc(self.ir, I32), lanes))

    def to_vector(self, lanes: int) -> "Vector":
        """The nearest float, in every lane."""
        return Vector(self.code, splat(self.code, self.code.sitofp(self.ir, F32), lanes))

    def to_pointer(self) -> "Pointer":
        return Pointer(self.code, self.code.inttoptr(self.ir, POINTER))


class Bits(Value):
    """A vector of 32-bit integers. They wrap, shift as unsigned, and compare and convert as signed."""

    __add__, __sub__, __mul__ = _binary("add"), _binary("sub"), _binary("mul")
    __and__, __or__, __xor__ = _binary("and_"), _binary("or_"), _binary("xor")
    __lshift__, __rshift__ = _binary("shl"), _binary("lshr")
    __lt__, __ge__ = _comparison("icmp_signed", "<"), _comparison("icmp_signed", ">=")

    def reinterpret(self) -> "Vector":
        return Vector(self.code, self.code.bitcast(self.ir, ir.VectorType(F32, self.ir.type.count)))

    def to_float(self) -> "Vector":
        return Vector(self.code, self.code.sitofp(self.ir, ir.VectorType(F32, self.ir.type.count)))


class Vector(Value):
    """A register of float32 values. Arithmetic follows IEEE 754, and is never reordered."""

    __add__ = __radd__ = _binary("fadd")
    __mul__ = __rmul__ = _binary("fmul")
    __sub__, __rsub__ = _binary("fsub"), _binary("fsub", reflected=True)
    __truediv__, __rtruediv__ = _binary("fdiv"), _binary("fdiv", reflected=True)
    __lt__, __le__ = _comparison("fcmp_ordered", "<"), _comparison("fcmp_ordered", "<=")
    __gt__, __ge__ = _comparison("fcmp_ordered", ">"), _comparison("fcmp_ordered", ">=")
    __eq__, __ne__ = _comparison("fcmp_ordered", "=="), _comparison("fcmp_unordered", "!=")  # type: ignore[assignment]

    def __neg__(self) -> "Vector":
        return self.wrap(self.code.fneg(self.ir))

    @property
    def lanes(self) -> int:
        return int(self.ir.type.count)

    def call(self, name: str, *others: "Vector | float") -> "Vector":
        """One of LLVM's elementwise intrinsics, such as "sqrt"."""
        kind = f"v{self.lanes}{self.ir.type.element.intrinsic_name}"
        arguments = [self.ir, *(self.lift(other).ir for other in others)]
        return self.wrap(intrinsic(self.code, f"llvm.{name}.{kind}", self.ir.type, *arguments))

    def multiply_add(self, factor: "Vector | float", addend: "Vector | float") -> "Vector":
        return self.call("fmuladd", factor, addend)

    def shuffle(self, other: "Vector", picks: Sequence[int]) -> "Vector":
        """Lanes picked from this vector followed by `other`."""
        return self.wrap(
            self.code.shuffle_vector(self.ir, other.ir, ir.VectorType(I32, len(picks))(list(picks)))
        )

    def split(self, lanes: int) -> list["Vector"]:
        return [self.shuffle(self, range(first, first + lanes)) for first in range(0, self.lanes, lanes)]

    @staticmethod
    def gathered(vectors: Sequence["Vector"], picks: Sequence[int]) -> "Vector":
        """`shuffle` for any number of vectors."""
        result, lanes = vectors[0], vectors[0].lanes
        for number, vector in enumerate(vectors):
            own = (lanes + pick % lanes if pick // lanes == number else at for at, pick in enumerate(picks))
            result = result.shuffle(vector, list(own))
        return result

    def fold(self, combine: Callable[["Vector", "Vector"], "Vector"]) -> "Vector":
        """All lanes combined, in every lane."""
        result, distance = self, self.lanes
        while distance := distance // 2:
            result = combine(result, result.shuffle(result, [lane ^ distance for lane in range(self.lanes)]))
        return result

    def reinterpret(self) -> Bits:
        return Bits(self.code, self.code.bitcast(self.ir, ir.VectorType(I32, self.lanes)))

    def to_bits(self) -> Bits:
        """Each lane, truncated. It must be in range."""
        return Bits(self.code, self.code.fptosi(self.ir, ir.VectorType(I32, self.lanes)))

    def to_double(self) -> "Vector":
        """The lanes in float64, which can be computed with, but not stored or reinterpreted."""
        return self.wrap(self.code.fpext(self.ir, ir.VectorType(F64, self.lanes)))

    def to_single(self) -> "Vector":
        """The reverse of `to_double`."""
        return self.wrap(self.code.fptrunc(self.ir, ir.VectorType(F32, self.lanes)))

    def to_int(self) -> Int:
        """The first lane, truncated and held within range. NaN gives 0."""
        first = self.code.extract_element(self.ir, I32(0))
        return Int(self.code, intrinsic(self.code, "llvm.fptosi.sat.i64.f32", I64, first))


class Pointer(Value):
    """An address. Adding to it steps over its elements, which loads and stores convert to and from floats."""

    element = "float32"

    def of(self, element: str) -> "Pointer":
        """The same address, of another of the `ELEMENTS`."""
        pointer = Pointer(self.code, self.ir)
        pointer.element = element
        return pointer

    def wrap(self, value: Any) -> "Pointer":
        return Pointer(self.code, value).of(self.element)

    def __add__(self, elements: Int | int) -> "Pointer":
        return self._step(elements, ELEMENTS[self.element])

    def widened(self, elements: Any) -> Vector:
        """A vector of this pointer's elements, as floats."""
        if self.element == "float32":
            return Vector(self.code, elements)
        if self.element in halves.HALVES:
            return Vector(self.code, halves.widen(self.code, self.element, elements))
        convert = self.code.uitofp if self.element == "uint8" else self.code.sitofp
        return Vector(self.code, convert(elements, ir.VectorType(F32, elements.type.count)))

    def narrowed(self, values: Vector) -> Any:
        """The reverse, for values that the elements can hold."""
        if self.element == "float32":
            return values.ir
        if self.element in halves.HALVES:
            return halves.narrow(self.code, self.element, values.ir)
        convert = self.code.fptoui if self.element == "uint8" else self.code.fptosi
        return convert(values.ir, ir.VectorType(ELEMENTS[self.element], values.lanes))

    def to_int(self) -> Int:
        return Int(self.code, self.code.ptrtoint(self.ir, I64))

    def word(self, index: Int | int) -> "Pointer":
        """The address `index` 64-bit words further on."""
        return self._step(index, I64)

    def load_int(self) -> Int:
        return Int(self.code, self.code.load(self.ir, typ=I64))

    def store_int(self, value: Int) -> None:
        self.code.store(value.ir, self.ir)

    def store_float(self, value: Vector) -> None:
        """Store the first lane."""
        self.code.store(self.code.extract_element(self.narrowed(value), I32(0)), self.ir, align=1)

    def load_index(self, position: Int, dtype: np.dtype[Any]) -> Int:
        """Element `position` of an array of `dtype`, truncated. NaN counts as the lowest integer."""
        kind = {"float32": F32, "float64": F64, "int32": I32, "int64": I64}[dtype.name]
        element = self.code.load(self._step(position, kind).ir, typ=kind, align=1)
        if dtype.kind != "f":
            return Int(self.code, self.code.sext(element, I64))
        whole = intrinsic(self.code, f"llvm.fptosi.sat.i64.f{dtype.itemsize * 8}", I64, element)
        return Int(
            self.code, self.code.select(self.code.fcmp_ordered("==", element, element), whole, I64(-(2**63)))
        )

    def prefetch(self, level: int = 1, elements: int = 1) -> None:
        """Start loading so many elements into a level of the cache. A wild address does no harm."""
        for offset in range(0, elements, CACHE_LINE // np.dtype(self.element).itemsize):
            line = (self + offset if offset else self).ir
            intrinsic(self.code, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(4 - level), I32(1))

    def _step(self, count: Int | int, element: Any) -> "Pointer":
        offset = count.ir if isinstance(count, Int) else I64(count)
        return self.wrap(self.code.gep(self.ir, [offset], source_etype=element))
