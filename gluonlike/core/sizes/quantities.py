"""Numbers that are functions of the sizes that vary, and the guards that code leaves by branching on them.

A quantity acts as its value in one example. Arithmetic gives new quantities. A comparison gives a plain
bool, and adds a guard that it comes out the same. Whatever needs the very number, as `range` does, pins it:
the guard is then that it equals the example. So code that knows nothing of all this stays right.
"""

import functools
import math
import numbers
import operator
import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gluonlike.core.sizes import polynomials
from gluonlike.core.sizes.polynomials import Polynomial

_CONVERSIONS: list[Any] = [int, float, str, format, round]
_BITWISE = [getattr(operator, name) for name in ("index", "invert", "and_", "or_", "xor", "lshift", "rshift")]


@dataclass
class Allowed:
    """The values of one size for which all comparisons so far come out as in the example."""

    low: float = -math.inf
    high: float = math.inf
    excluded: set[int] = field(default_factory=set)


class SizeScope:
    """The variables of one compilation, every quantity made from them, and their guards."""

    def __init__(self, is_shown_to_users: bool = False) -> None:
        self.quantities: list[Quantity] = []
        """By their numbers, each after its operands. The variables come first."""
        self.variables = 0
        self.guards: dict[Size, Allowed] = {}
        self.revision = 0
        """Changes whenever the guards become stricter."""
        self.pinned_by: str | None = None
        """The code that first needed a size's very number."""
        self.is_shown_to_users = is_shown_to_users
        self._known: dict[Hashable, Quantity] = {}

    def variable(self, example: int) -> Any:
        self.variables += 1
        return Size(self, example, f"n{len(self.quantities)}", ())

    def call(self, kind: type["Quantity"], form: str, *operands: Any) -> Any:
        """The quantity for the Python expression `form`, which has `{0}`, `{1}`, ... for its operands."""
        key = form, *[(each.number,) if isinstance(each, Quantity) else repr(each) for each in operands]
        if key not in self._known:
            examples = [each.example if isinstance(each, Quantity) else each for each in operands]
            self._known[key] = kind(self, _evaluator(form, len(operands))(*examples), form, operands)
        return self._known[key]

    def polynomial(self, terms: Polynomial) -> Any:
        """One object for each normal form, or an int if it is constant."""
        if not any(terms):
            return terms.get((), 0)
        key = frozenset(terms.items())
        if (size := self._known.get(key)) is None:
            factors = [self.quantities[number] for monomial in terms for number in monomial]
            if len(terms) == len(factors) == 1 and 1 in terms.values():
                return factors[0]
            example = sum(
                coefficient * math.prod([self.quantities[number].example for number in monomial])
                for monomial, coefficient in terms.items()
            )
            size = self._known[key] = Size(self, example, _form_of(terms), tuple(factors), terms)
        return size

    def restrict(self, size: "Size", low: float = -math.inf, high: float = math.inf) -> None:
        allowed = self.guards.setdefault(size, Allowed())
        if low > allowed.low or high < allowed.high:
            allowed.low, allowed.high = max(low, allowed.low), min(high, allowed.high)
            self.revision += 1

    def exclude(self, size: "Size", value: int) -> None:
        allowed = self.guards.setdefault(size, Allowed())
        if allowed.low <= value <= allowed.high and value not in allowed.excluded:
            allowed.excluded.add(value)
            self.revision += 1


def _arithmetic(form: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: "Quantity", other: Any) -> Any:
        if self.scope.is_shown_to_users and isinstance(other, np.generic):  # Its type decides the result's.
            return _evaluator(form, 2)(*((other, self.pin()) if reflected else (self.pin(), other)))
        if (other := self._operand(other)) is None:
            return NotImplemented
        return self.scope.call(Real, form, *((other, self) if reflected else (self, other)))

    return method


def _comparison(symbol: str) -> Callable[[Any, Any], Any]:
    def method(self: "Quantity", other: Any) -> Any:
        if (other := self._operand(other)) is None:
            return NotImplemented
        if type(self) is Size and isinstance(other, int):
            return _compare_with_zero(self - other, symbol)
        return bool(self.scope.call(Size, f"int({{0}} {symbol} {{1}})", self, other))

    return method


def _pinning(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: "Quantity", *others: Any) -> Any:
        return function(*others, self.pin()) if reflected else function(self.pin(), *others)

    return method


class Quantity:
    """A `Size` or a `Real`. `isinstance` takes it for an int or a float, but C code must ask for it."""

    __slots__ = ("example", "form", "number", "operands", "scope")
    __array_priority__ = 100.0

    def __init__(self, scope: SizeScope, example: Any, form: str, operands: tuple[Any, ...]) -> None:
        self.scope, self.example, self.form, self.operands = scope, example, form, operands
        self.number = len(scope.quantities)
        scope.quantities.append(self)

    def pin(self) -> Any:
        """The example's value, which this quantity must have from now on."""
        self.scope.pinned_by = self.scope.pinned_by or _caller()
        return self.example if self == self.example else math.nan

    def _operand(self, other: Any) -> Any:
        if isinstance(other, Quantity):
            return other if other.scope is self.scope else other.pin()
        if isinstance(other, numbers.Real | np.bool_):
            return int(other) if isinstance(other, numbers.Integral | np.bool_) else float(other)
        return None

    def _is_used_by_users(self) -> bool:
        """Their tables and texts need the number. Ours hold sizes only to find the same ones again."""
        return self.scope.is_shown_to_users and not _is_ours(sys._getframe(2))

    def __hash__(self) -> int:
        return hash(self.pin()) if self._is_used_by_users() else id(self) >> 4

    def __repr__(self) -> str:
        if self.scope.is_shown_to_users:
            return repr(self.pin() if self._is_used_by_users() else self.example)
        nested = (isinstance(each, Quantity) and " " in each.form for each in self.operands)
        return self.form.format(
            *(f"({x!r})" if n else repr(x) for x, n in zip(self.operands, nested, strict=True))
        )

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self.example), (self.pin(),)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.pin(), dtype)

    def __getattr__(self, name: str) -> Any:
        getattr(self.example, name)  # NumPy probes for attributes that no number has.
        return getattr(self.pin(), name)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __neg__(self) -> Any:
        return self * -1

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    __add__, __radd__ = _arithmetic("{0} + {1}"), _arithmetic("{0} + {1}", reflected=True)
    __sub__, __rsub__ = _arithmetic("{0} - {1}"), _arithmetic("{0} - {1}", reflected=True)
    __mul__, __rmul__ = _arithmetic("{0} * {1}"), _arithmetic("{0} * {1}", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("{0} / {1}"), _arithmetic("{0} / {1}", reflected=True)
    __floordiv__, __rfloordiv__ = _arithmetic("{0} // {1}"), _arithmetic("{0} // {1}", reflected=True)
    __mod__, __rmod__ = _arithmetic("{0} % {1}"), _arithmetic("{0} % {1}", reflected=True)
    __pow__ = _arithmetic("pow({0}, {1})")
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(_comparison, ["<", "<=", ">", ">=", "==", "!="])
    __int__, __float__, __str__, __format__, __round__ = map(_pinning, _CONVERSIONS)
    __rpow__ = _pinning(pow, reflected=True)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self


class Real(Quantity):
    __slots__ = ()
    __class__ = float  # type: ignore[assignment]

    def __floor__(self) -> Any:
        return self.scope.call(Size, "floor({0})", self)

    def __ceil__(self) -> Any:
        return -math.floor(-self)


def _exact(function: Callable[[SizeScope, Any, Any], Any], name: str) -> tuple[Any, Any]:
    """The method `name` and its reflection, which use `function` where both operands are integers."""

    def method(spelling: str, is_reflected: bool) -> Callable[[Any, Any], Any]:
        def apply(self: "Size", other: Any) -> Any:
            if type(other) is not int:
                is_numpys = self.scope.is_shown_to_users and isinstance(other, np.generic)
                if is_numpys or not isinstance(operand := self._operand(other), int):
                    return getattr(Quantity, spelling)(self, other)
                other = operand
            return function(self.scope, other, self) if is_reflected else function(self.scope, self, other)

        return apply

    return method(f"__{name}__", False), method(f"__r{name}__", True)


def _sum(scope: SizeScope, first: Any, second: Any, factor: int = 1) -> Any:
    return scope.polynomial(polynomials.add(_terms(first), _terms(second), factor))


def _product(scope: SizeScope, first: Any, second: Any) -> Any:
    if type(first) is int:
        first, second = second, first
    if type(second) is int:
        return first if second == 1 else _sum(scope, 0, first, second)
    return scope.polynomial(polynomials.multiply(first.terms, second.terms))


def _quotient(scope: SizeScope, dividend: Any, divisor: Any) -> Any:
    if type(divisor) is not int or divisor <= 0:
        exact = polynomials.exact_quotient(_terms(dividend), _terms(divisor)) if example_of(divisor) else None
        if exact is not None and divisor:
            return scope.polynomial(exact)
        return scope.call(Size, "{0} // {1}", dividend, divisor)
    # What the divisor goes into comes out of the bracket, so that (n + 2) // 2 is n // 2 + 1.
    terms = dividend.terms.items()
    whole = {m: c // divisor for m, c in terms if c // divisor and (not m or c % divisor == 0)}
    rest = polynomials.add(dividend.terms, whole, -divisor)
    if not any(rest):
        return scope.polynomial(whole)
    common = math.gcd(divisor, *(coefficient for monomial, coefficient in rest.items() if monomial))
    inside = scope.polynomial({m: c // common for m, c in rest.items() if c // common})
    return scope.polynomial(whole) + scope.call(Size, "{0} // {1}", inside, divisor // common)


class Size(Quantity):
    __slots__ = ("terms",)
    __class__ = int  # type: ignore[assignment]

    def __init__(
        self,
        scope: SizeScope,
        example: int,
        form: str,
        operands: tuple[Any, ...],
        terms: Polynomial | None = None,
    ) -> None:
        super().__init__(scope, example, form, operands)
        self.terms = terms or {(self.number,): 1}

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is int and exponent >= 0:
            return math.prod([self] * exponent)
        return Quantity.__pow__(self, exponent) if isinstance(exponent, float) else self.pin() ** exponent

    def __floor__(self) -> Any:
        return self

    __ceil__ = __trunc__ = __floor__
    __add__, __radd__ = _exact(_sum, "add")
    __sub__, __rsub__ = _exact(functools.partial(_sum, factor=-1), "sub")
    __mul__, __rmul__ = _exact(_product, "mul")
    __floordiv__, __rfloordiv__ = _exact(_quotient, "floordiv")
    __mod__, __rmod__ = _exact(lambda scope, first, second: first - first // second * second, "mod")
    __index__, __invert__, __and__, __or__, __xor__, __lshift__, __rshift__ = map(_pinning, _BITWISE)


def least(*values: Any) -> Any:
    """`min` of integers, without a guard on which it is."""
    return _extreme(min, values)


def most(*values: Any) -> Any:
    """`max` of integers, without a guard on which it is."""
    return _extreme(max, values)


def if_less(first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    """The integer `then if first < second else otherwise`, without a guard."""
    if then is otherwise:
        return then
    for side in first, second:
        if isinstance(side, Quantity):
            return side.scope.call(Size, "{2} if {0} < {1} else {3}", first, second, then, otherwise)
    return then if first < second else otherwise


def as_float(value: Any) -> Any:
    """`float`, without pinning."""
    return value if type(value) is Real else value * 1.0 if type(value) is Size else float(value)


def as_whole(value: Any) -> Any:
    """The inverse of `as_float`: the integer that `value` is sure to equal, or else None."""
    if type(value) is Real:
        return (
            value.operands[0]
            if value.form == "{0} * {1}" and _is_one(value.operands[1]) and isinstance(value.operands[0], int)
            else None
        )
    return value if isinstance(value, int) else int(value) if value.is_integer() else None


def _is_one(value: Any) -> bool:
    return type(value) is float and value == 1


def example_of(value: Any) -> Any:
    """Its value in the example, without a guard: only for choices that are right whichever way they fall."""
    return value.example if isinstance(value, Quantity) else value


def _extreme(function: Callable[..., Any], values: tuple[Any, ...]) -> Any:
    if Size not in map(type, values):
        return function(values)
    sizes = {value.number: value for value in values if type(value) is Size}
    constants = [value for value in values if type(value) is not Size]
    result, *others = [sizes[number] for number in sorted(sizes)]
    others += [function(constants)] if constants else []
    for other in others:
        result = if_less(result, other, *((result, other) if function is min else (other, result)))
    return result


def _compare_with_zero(difference: Any, symbol: str) -> bool:
    holds: bool = _evaluator(f"{{0}} {symbol} 0", 1)(example_of(difference))
    if type(difference) is int:
        return holds
    # Multiples of one size share a guard: the difference is `factor * size + constant`.
    scope, terms = difference.scope, difference.terms.copy()
    constant = terms.pop((), 0)
    factor = math.gcd(*terms.values()) * (1 if terms[max(terms)] > 0 else -1)
    size = scope.polynomial({monomial: coefficient // factor for monomial, coefficient in terms.items()})
    below, remainder = divmod(-constant, factor)
    if symbol in ("==", "!="):
        if difference.example == 0:
            scope.restrict(size, below, below)
        elif not remainder:
            scope.exclude(size, below)
        return holds
    # The outcome changes just above `below`, unless the root itself belongs with what is above it.
    if not remainder and (symbol in ("<", ">=")) == (factor > 0):
        below -= 1
    if size.example <= below:
        scope.restrict(size, high=below)
    else:
        scope.restrict(size, low=below + 1)
    return holds


def _terms(value: Any) -> Polynomial:
    return value.terms if type(value) is Size else {(): value} if value else {}


def _form_of(terms: Polynomial) -> str:
    places = iter(range(sum(map(len, terms))))
    products = (
        "*".join(
            [str(coefficient)] * (coefficient != 1 or not monomial)
            + [f"{{{next(places)}}}" for _ in monomial]
        )
        for monomial, coefficient in terms.items()
    )
    return " + ".join(products).replace("+ -", "- ")


NAMESPACE = {"floor": math.floor, "pow": operator.pow, "inf": math.inf, "nan": math.nan}
"""What forms use besides Python's built-ins."""


@functools.cache
def _evaluator(form: str, count: int) -> Callable[..., Any]:
    names = [f"x{index}" for index in range(count)]
    return eval(f"lambda {', '.join(names)}: {form.format(*names)}", NAMESPACE.copy())  # type: ignore[no-any-return]


def _is_ours(frame: Any) -> bool:
    return bool(frame.f_globals.get("__name__", "").startswith("gluonlike."))


def _caller() -> str:
    frame: Any = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith((__package__, "numpy")):
        frame = frame.f_back
    code = frame.f_code
    return (
        f"gluonlike's {code.co_qualname}"
        if _is_ours(frame)
        else f"line {frame.f_lineno} of {code.co_filename}"
    )
