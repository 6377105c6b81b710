"""The arithmetic of truncated series as compiled programs, each worked out once for the derivatives that are present.

A derivative is named by the sorted numbers of its variables: () is the value, and (0, 0, 1) a third derivative.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from rflex.numerics.kernels import load_kernel

Index = tuple[int, ...]
Program = Callable[[np.ndarray, np.ndarray], np.ndarray]
Step = tuple[int, int, int, float]


class Support:
    """The derivatives that may differ from zero. Equal supports are one object, which makes them quick keys."""

    def __init__(self, indices: tuple[Index, ...], order: int) -> None:
        self.indices, self.order = indices, order
        self.row = {index: row for row, index in enumerate(indices)}


_support = cache(Support)


def support(indices: Iterable[Index], order: int) -> Support:
    return _support(tuple(sorted({index for index in indices if len(index) <= order}, key=_graded)), order)


@cache
def of_variable(number: int, order: int) -> Support:
    return support([(), (number,)], order)


def _graded(index: Index) -> tuple[int, Index]:
    return len(index), index


@cache
def indices_of(n_variables: int, degree: int) -> tuple[Index, ...]:
    """The distinct derivatives of one degree."""
    return tuple(combinations_with_replacement(range(n_variables), degree))


def _factorial(index: Index) -> int:
    return math.prod(map(math.factorial, Counter(index).values()))


def _compiled(steps: list[Step], *sizes: int) -> Program:
    return load_kernel("rflex.families._products").Program(steps, *sizes)


def _leibniz(left: dict[Index, int], right: dict[Index, int], order: int) -> Iterator[tuple[Index, int, int, float]]:
    """The terms of the product rule: the derivative that each belongs to, its two registers and its weight."""
    for a, first in left.items():
        for b, second in right.items():
            if len(a) + len(b) <= order:
                index = tuple(sorted(a + b))
                yield index, first, second, _factorial(index) / (_factorial(a) * _factorial(b))


@cache
def addition(left: Support, right: Support, sign: float) -> tuple[Support, Program]:
    both, sizes = support(left.indices + right.indices, left.order), (len(left.row), len(right.row))
    one = sum(sizes)
    steps = [(one + 1 + both.row[index], row, one, 1.0) for index, row in left.row.items()]
    steps += [(one + 1 + both.row[index], sizes[0] + row, one, sign) for index, row in right.row.items()]
    return both, _compiled(steps, *sizes, len(both.row))


@cache
def multiplication(left: Support, right: Support) -> tuple[Support, Program]:
    sizes = len(left.row), len(right.row)
    terms = list(_leibniz(left.row, {index: sizes[0] + row for index, row in right.row.items()}, left.order))
    both = support((term[0] for term in terms), left.order)
    steps = [(sum(sizes) + 1 + both.row[index], first, second, weight) for index, first, second, weight in terms]
    return both, _compiled(steps, *sizes, len(both.row))


@cache
def composition(inner: Support) -> tuple[Support, Program]:
    """f(x) is the sum of f^(k)(x0) (x - x0)^k / k!. The right operand holds those derivatives of f."""
    size, order = len(inner.row), inner.order
    variables = {variable for index in inner.indices for variable in index}
    reached = [{index for index in inner.indices if index}]
    for _ in range(1, order):
        reached.append({tuple(sorted(a + b)) for a in reached[-1] for b in reached[0] if len(a + b) <= order})
    outer = support(set().union([()], *reached) if variables else [()], order)
    one = size + order + 1
    free = first_scratch = one + 1 + len(outer.row)
    steps: list[Step] = [(one + 1, size, one, 1.0)]
    power = change = {index: row for index, row in inner.row.items() if index}
    for k in range(1, order + 1):
        if k > 1:
            higher = {index: free + place for place, index in enumerate(sorted(reached[k - 1]))}
            steps += [(higher[index], a, b, weight / k) for index, a, b, weight in _leibniz(power, change, order)]
            power, free = higher, free + len(higher)
        steps += [(one + 1 + outer.row[index], row, size + k, 1.0) for index, row in power.items()]
    return outer, _compiled(steps, size, order + 1, len(outer.row), free - first_scratch)


@cache
def contraction(series: Support, n_variables: int, kept: int, summed: int) -> Program:
    """Derivatives of the degree kept + summed, with `summed` of their places summed against a symmetric array."""
    results, others, size = indices_of(n_variables, kept), indices_of(n_variables, summed), len(series.row)
    steps: list[Step] = []
    for target, a in enumerate(results, size + len(others) + 1):
        for second, b in enumerate(others, size):
            if (row := series.row.get(tuple(sorted(a + b)))) is not None:
                steps.append((target, row, second, math.factorial(summed) / _factorial(b)))
    return _compiled(steps, size, len(others), len(results))
