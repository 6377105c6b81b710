"""Truncated Taylor series in several variables, one for each row: the source of a likelihood's derivatives.

Write a log-density once, in ordinary arithmetic with numpy's functions, and call it on `variables(...)`:

    mu, log_sd = variables([eta, theta], order=4)
    density = -log_sd - ((y - mu) * np.exp(-log_sd)) ** 2 / 2
    density.derivative(0, 0, 1)

Series pass through + - * / **, `np.square`, `np.logaddexp`, `np.where` and the functions of `PRIMITIVES`; `through`
takes any other. Callers silence numpy's floating-point warnings.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np

from rflex.families import series_plans as plans
from rflex.families.calculus import Term
from rflex.families.primitives import PRIMITIVES, power, softplus


class Series:
    """`table` has a row for each derivative of the `support`, and a column for each row of the data."""

    __slots__ = ("support", "table")

    def __init__(self, support: plans.Support, table: np.ndarray) -> None:
        self.support, self.table = support, table

    @property
    def value(self) -> np.ndarray:
        return self.table[0]

    @property
    def order(self) -> int:
        return self.support.order

    def derivative(self, *variables: int) -> np.ndarray:
        """The derivative in the variables of these numbers."""
        if len(variables) > self.order:
            raise ValueError(f"a series of order {self.order} has no derivative of order {len(variables)}")
        row = self.support.row.get(tuple(sorted(variables)))
        return np.zeros_like(self.value) if row is None else self.table[row]

    def contracted(self, n_variables: int, kept: int, summed: int, other: np.ndarray) -> np.ndarray:
        """Such as the sum over a and b of l_abc Q_ab, for which 1 is kept and 2 are summed.

        `other` and the result have a row for each of the `indices_of` their degree.
        """
        return plans.contraction(self.support, n_variables, kept, summed)(self.table, other)

    def through(self, primitive: Callable[[np.ndarray], Iterable[np.ndarray]]) -> Series:
        """f of the series, where `primitive` gives f and its successive derivatives at the value."""
        support, program = plans.composition(self.support)
        return Series(support, program(self.table, np.array(list(islice(primitive(self.value), self.order + 1)))))

    def with_value(self, value: Term) -> Series:
        """The same derivatives at another value."""
        table = self.table.copy()
        table[0] = value
        return Series(self.support, table)

    def __getitem__(self, rows: np.ndarray | slice) -> Series:
        return Series(self.support, np.ascontiguousarray(self.table[:, rows]))

    def _plus(self, other: Series, sign: float) -> Series:
        support, program = plans.addition(self.support, other.support, sign)
        return Series(support, program(self.table, other.table))

    def __add__(self, other: Operand) -> Series:
        return self._plus(other, 1.0) if isinstance(other, Series) else self.with_value(self.value + other)

    def __sub__(self, other: Operand) -> Series:
        return self._plus(other, -1.0) if isinstance(other, Series) else self.with_value(self.value - other)

    def __rsub__(self, other: Term) -> Series:
        table = -self.table
        table[0] += other
        return Series(self.support, table)

    def __neg__(self) -> Series:
        return Series(self.support, -self.table)

    def __mul__(self, other: Operand) -> Series:
        if not isinstance(other, Series):
            return Series(self.support, self.table * other)
        support, program = plans.multiplication(self.support, other.support)
        return Series(support, program(self.table, other.table))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Operand) -> Series:
        return self * (1 / other)

    def __rtruediv__(self, other: Term) -> Series:
        inverse = self.through(PRIMITIVES["reciprocal"])
        return inverse if isinstance(other, int) and other == 1 else inverse * other

    def __pow__(self, exponent: Operand) -> Series:
        if not isinstance(exponent, (int, float, np.integer)):
            return np.exp(np.log(self) * exponent)
        return self * self if exponent == 2 else self.through(power(float(exponent)))

    def __rpow__(self, base: Term) -> Series:
        return np.exp(self * np.log(base))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Operand, **options: object) -> Series:
        name = ufunc.__name__
        if method == "__call__" and not options:
            if name in PRIMITIVES:
                return self.through(PRIMITIVES[name])
            if name in _UNARY:
                return _UNARY[name](self)
            if name in _BINARY:
                forward, backward = _BINARY[name]
                return forward(self, inputs[1]) if inputs[0] is self else backward(self, inputs[0])
        known = ", ".join([*PRIMITIVES, *_UNARY, "logaddexp", "where"])
        raise TypeError(f"{name} cannot be differentiated; write the log-density with arithmetic and {known}")

    def __array_function__(
        self, function: object, types: object, args: tuple[np.ndarray, Operand, Operand], options: object
    ) -> Series:
        return where(*args) if function is np.where else NotImplemented

    def _log_add_exp(self, other: Operand) -> Series:
        return (self - other).through(softplus) + other


Operand: TypeAlias = Series | Term

_UNARY: dict[str, Callable[[Series], Series]] = {
    "negative": Series.__neg__,
    "positive": lambda x: x,
    "square": lambda x: x * x,
}
_BINARY: dict[str, tuple[Callable[..., Series], Callable[..., Series]]] = {
    "add": (Series.__add__, Series.__add__),
    "subtract": (Series.__sub__, Series.__rsub__),
    "multiply": (Series.__mul__, Series.__mul__),
    "divide": (Series.__truediv__, Series.__rtruediv__),
    "power": (Series.__pow__, Series.__rpow__),
    "logaddexp": (Series._log_add_exp, Series._log_add_exp),
}


def variables(values: Sequence[Term] | np.ndarray, order: int) -> list[Series]:
    """Independent variables, numbered from 0, for derivatives up to `order`, which is at most 4."""
    width = max(map(np.size, values))
    result = []
    for number, value in enumerate(values):
        table = np.empty((2 if order else 1, width))
        table[0], table[1:] = value, 1
        result.append(Series(plans.of_variable(number, order), table))
    return result


def assembled(pieces: Sequence[tuple[np.ndarray, Series]], n_rows: int) -> Series:
    """One series from those of some rows each, given by masks or positions. It is zero in the other rows."""
    support = plans.support([index for _, piece in pieces for index in piece.support.indices], pieces[0][1].order)
    table = np.zeros((len(support.row), n_rows))
    for rows, piece in pieces:
        for index, values in zip(piece.support.indices, piece.table):
            table[support.row[index], rows] = values
    return Series(support, table)


def where(condition: np.ndarray, first: Operand, second: Operand) -> Series:
    """`np.where`. What is not chosen may be NaN."""
    model = first if isinstance(first, Series) else second
    if not isinstance(model, Series):
        raise TypeError("the condition of where must be plain values, such as series.value > 0")
    constant = plans.support([()], model.order)
    first, second = (
        side if isinstance(side, Series) else Series(constant, np.full((1, len(model.value)), side))
        for side in (first, second)
    )
    support = plans.support(first.support.indices + second.support.indices, model.order)
    table = np.zeros((2, len(support.row), len(model.value)))
    for layer, side in zip(table, (first, second)):
        layer[[support.row[index] for index in side.support.indices]] = side.table
    return Series(support, np.where(condition, table[0], table[1]))
