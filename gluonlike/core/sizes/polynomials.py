"""Polynomials with integer coefficients: the normal form in which equal sizes look equal."""

from typing import TypeAlias

Monomial: TypeAlias = tuple[int, ...]
"""The numbers of its factors, in descending order. The constant term has none."""
Polynomial: TypeAlias = dict[Monomial, int]


def add(first: Polynomial, second: Polynomial, factor: int = 1) -> Polynomial:
    """`first + factor * second`."""
    total = first.copy()
    for monomial, coefficient in second.items():
        if coefficient := total.pop(monomial, 0) + factor * coefficient:
            total[monomial] = coefficient
    return total


def multiply(first: Polynomial, second: Polynomial) -> Polynomial:
    total: Polynomial = {}
    for left, coefficient in first.items():
        row = {tuple(sorted(left + right, reverse=True)): each for right, each in second.items()}
        total = add(total, row, coefficient)
    return total


def exact_quotient(dividend: Polynomial, divisor: Polynomial) -> Polynomial | None:
    """The result of long division, if it leaves no remainder."""
    leading = max(divisor)
    quotient: Polynomial = {}
    while dividend:
        first = max(dividend)
        factors = list(first)
        for factor in leading:
            if factor not in factors:
                return None
            factors.remove(factor)
        coefficient, remainder = divmod(dividend[first], divisor[leading])
        if remainder:
            return None
        quotient[tuple(factors)] = coefficient
        dividend = add(dividend, multiply({tuple(factors): coefficient}, divisor), -1)
    return quotient
