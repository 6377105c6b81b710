"""What an expression learns from all the rows, such as means, knots and levels, found by passes over the partitions.

It goes into the memory that prediction uses, so that each partition can then be evaluated alone, as new data is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NoReturn, TypeVar

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat
from dask.dataframe.utils import make_meta

from rflex.columns.column import INTEGER, Column
from rflex.columns.source import read_table
from rflex.design import operators
from rflex.design.calls import MAKE_LABELS, USE_CODES, bind_arguments
from rflex.design.context import NULL, CallersValue
from rflex.design.evaluate import Evaluator
from rflex.design.functions import FUNCTIONS, SUMMARIES, flag
from rflex.design.transforms import TRANSFORMS, State, inner_knots, poly_inputs
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name, names_in
from rflex.language.scope import Scope
from rflex.numerics.merging import add
from rflex.partitions.passes import Partitions
from rflex.partitions.statistics import Moments, Pile, Spread, quantiles, recurrence

Total = TypeVar("Total")

_MIX_ROWS = ("rank", "c", "rep", "seq", "Surv")
_MAKE_FACTORS = (*MAKE_LABELS, "droplevels", "cut", "ifelse")
_SPACED_ROWS = 32
_MOST_LEVELS = 20_000  # in one partition, if they are also more than half of its rows


@dataclass
class Witnesses:
    """A few rows of each partition, which show every level and every extreme."""

    tables: list[pd.DataFrame]

    @classmethod
    def at(cls, table: pd.DataFrame, positions: Sequence[np.ndarray]) -> "Witnesses":
        return cls([table.iloc[np.unique(np.concatenate([np.empty(0, np.intp), *positions]))]])

    def __add__(self, other: "Witnesses") -> "Witnesses":
        return Witnesses(self.tables + other.tables)

    def joined(self) -> pd.DataFrame:
        """With the types and the order of categories that Dask's `compute` would give."""
        return concat(self.tables, uniform=True)


def telling_rows(column: Column, is_label: bool = False) -> np.ndarray:
    """The first row of each level or the rows of the extremes, and some at even spaces from the first to the last."""
    values = column.values
    spaced = np.linspace(0, len(values) - 1, min(len(values), _SPACED_ROWS)).astype(np.intp)
    if not len(values):
        return spaced
    if values.ndim > 1 or not (column.is_factor or is_label):
        return np.concatenate([spaced, *map(np.ravel, (values.argmin(axis=0), values.argmax(axis=0)))])
    first = np.flatnonzero(~pd.Series(values).duplicated().to_numpy())
    if len(first) > max(_MOST_LEVELS, len(values) / 2):
        raise ValueError(
            f"{column.name!r} has {len(first)} distinct values in {len(values)} rows, like an identifier, and would "
            "be a factor; leave it out of the formula"
        )
    return np.concatenate([spaced, first])


class Learner:
    """Fills `memory` for the expressions that it is given."""

    def __init__(self, table: dd.DataFrame, scope: Scope, label: str, warned: set[str]) -> None:
        self.table, self.scope, self.label, self.warned = table, scope, label, warned
        self.memory: dict[Expr, object] = {}
        self.columns = {str(name): name for name in table.columns}
        source = read_table(make_meta(table))
        source.n_rows = -1  # so that none of the caller's values is taken to have one for each row
        self.constants = Evaluator(source, scope, self.memory, copy=True)
        self.seen: set[Expr] = set()

    def variable(self, expr: Expr, role: str) -> None:
        self.learn(expr)
        if not self.is_per_row(expr):
            raise ValueError(
                f"{role} {deparse(expr)} does not come from the Dask frame's columns, and its rows have no positions "
                "by which to match other values; make it a column"
            )

    def is_per_row(self, expr: Expr) -> bool:
        if expr.kind == "name":
            return expr.value in self.columns
        return function_name(expr) not in SUMMARIES and any(map(self.is_per_row, _operands(expr)))

    def names(self, *exprs: Expr) -> list[object]:
        """The labels of the columns that they read."""
        wanted = {name for expr in exprs for name in names_in(expr)}
        return [label for name, label in self.columns.items() if name in wanted]

    def learn(self, expr: Expr) -> None:
        if expr in self.seen or expr == NULL or expr.kind == "verbatim":
            return
        self.seen.add(expr)
        name, is_constant = function_name(expr), not self.names(expr)
        for arg in () if is_constant else _operands(expr):
            self.learn(arg)
        if is_constant or not (expr.kind == "name" or any(map(self.is_per_row, expr.args))):
            self.constants.variable(expr)
        elif self._mixes_rows(expr):
            _refuse(expr)
        elif name in SUMMARIES:
            self.memory[expr] = CallersValue(self._within(expr, self._summary), is_per_row=False)
        elif name in ("poly", "bs", "ns", "scale", "cut"):
            self.memory[expr] = self._within(expr, self._transform)
        elif self._learns_labels(expr):
            self._learn_on_witnesses(expr)

    def _within(self, expr: Expr, find: Callable[[Expr, str], Total]) -> Total:
        try:
            with np.errstate(all="ignore"):
                return find(expr, function_name(expr) or "")
        except (ValueError, TypeError) as error:
            raise type(error)(f"in {deparse(expr)}: {error}") from None

    def _mixes_rows(self, expr: Expr) -> bool:
        if expr.kind == "index":
            return expr.args[1].kind != "verbatim" or any(map(self.is_per_row, expr.args[1:]))
        if expr.kind == "chain":
            listed = (arg for operator, arg in zip(expr.value, expr.args[1:]) if operator == "%in%")
            return ":" in expr.value or any(map(self.is_per_row, listed))
        name = function_name(expr) or ""
        if name in TRANSFORMS:
            return any(map(self.is_per_row, bind_arguments(expr, TRANSFORMS[name].learn)[1].values()))
        return name in _MIX_ROWS

    def _learns_labels(self, expr: Expr) -> bool:
        name = function_name(expr)
        if name in (*USE_CODES, "cbind") or (expr.kind == "chain" and expr.value[0] in operators.ORDERINGS):
            return any(map(self._may_be_factor, expr.args))
        return name is not None and (name in TRANSFORMS or name == "relevel" or name not in FUNCTIONS)

    def _may_be_factor(self, expr: Expr) -> bool:
        if expr.kind == "name":
            return expr.value in self.columns and self.table.dtypes[self.columns[expr.value]].kind not in "fiub"
        name = function_name(expr)
        is_maker = name is not None and (name in _MAKE_FACTORS or name not in (*FUNCTIONS, *TRANSFORMS))
        return is_maker or any(map(self._may_be_factor, _operands(expr)))

    def _total(
        self, exprs: Sequence[Expr], task: Callable[[pd.DataFrame, list[Column]], Total], are_labels: bool = False
    ) -> Total:
        partitions = Partitions(self.table[self.names(*exprs)], self.label, self.warned)
        if (total := partitions.total(partial(_on_values, dict(self.memory), exprs, task, are_labels))) is None:
            raise ValueError("the data has no rows")
        return total

    def _spread(self, exprs: Sequence[Expr], numbers: Callable[[list[Column]], np.ndarray]) -> Spread:
        return lambda task: self._total(exprs, lambda _, columns: task(numbers(columns)))

    def _learn_on_witnesses(self, expr: Expr) -> None:
        """Levels depend only on which values occur, so the usual code finds them on a row for each."""
        name, args = function_name(expr), [arg for arg in expr.args if self.is_per_row(arg)]
        is_label = name in MAKE_LABELS or name in TRANSFORMS

        def witnesses(table: pd.DataFrame, columns: list[Column]) -> Witnesses:
            return Witnesses.at(table, [telling_rows(column, is_label) for column in columns])

        source = read_table(self._total(args, witnesses, is_label).joined())
        evaluator = Evaluator(source, self.scope, self.memory, copy=False)
        evaluator.variable(expr)
        if evaluator.sees_all_rows or isinstance(self.memory.get(expr), CallersValue):
            _refuse(expr)

    def _summary(self, expr: Expr, name: str) -> Column:
        args, named = bind_arguments(expr, SUMMARIES[name])
        if any(map(self.is_per_row, named.values())) or (name == "median" and not all(map(self.is_per_row, args))):
            _refuse(expr)
        options = {key: self.constants.value(arg) for key, arg in named.items()}
        data = [arg for arg in args if self.is_per_row(arg)]
        if name == "length":
            return Column(np.array([float(self._total(data, lambda _, columns: columns[0].values.size))]), INTEGER)
        spread = self._spread(data, _end_to_end)
        given = (Moments.of(_end_to_end([self.constants.value(arg)])) for arg in args if arg not in data)
        moments = reduce(add, given, spread(Moments.of))
        count, mean = moments.count[0], moments.mean[0]
        # The usual code checks the options, and deals with missing values.
        stand_in = [*moments.low, *moments.high] * bool(count) + [np.nan] * bool(count < moments.size)
        usual = SUMMARIES[name](Column(np.array(stand_in)), **options)
        if name in ("min", "max", "range") or not count or (count < moments.size and not flag(options.get("na_rm"))):
            return usual
        if name in ("median", "quantile"):
            shares = options["probs"].values if "probs" in options else np.linspace(0, 1, 5)
            return Column(quantiles(spread, np.array([0.5]) if name == "median" else shares))
        variance = moments.squares[0] / (count - 1)
        return Column(np.array([{"mean": mean, "sum": mean * count, "var": variance, "sd": np.sqrt(variance)}[name]]))

    def _transform(self, expr: Expr, name: str) -> State:
        """The usual code checks the options on a few stand-ins, and what depends on all the values is then replaced."""
        learn = TRANSFORMS[name].learn
        args, named = bind_arguments(expr, learn)
        options = {key: self.constants.value(arg) for key, arg in named.items()}
        data = [arg for arg in args if self.is_per_row(arg)]
        if name == "poly":
            return self._poly(data, [self.constants.value(arg) for arg in args[len(data) :]], options)
        spread = self._spread(data, lambda columns: operators.numbers_of(columns[0]))
        moments = spread(Moments.of)
        ends = np.stack([moments.low, moments.high])
        if "Boundary_knots" in options and moments.count.all():
            ends = operators.numbers_of(options["Boundary_knots"])[:, None]
        state: State = learn(Column(ends[:, 0] if ends.shape[1] == 1 else ends), **options)
        if name == "scale":
            is_learnt = {key: option.type.kind == "logical" and flag(option) for key, option in options.items()}
            centre = moments.mean if is_learnt.get("center", True) else state["centre"]
            squares = moments.squares + moments.count * np.square(moments.mean - centre)
            deviation = np.sqrt(squares / np.maximum(moments.count - 1, 1))
            return {"centre": centre, "spread": deviation if is_learnt.get("scale", True) else state["spread"]}
        if name != "cut" and "knots" not in options and (count := len(state["inner"])):
            low, high = state["low"], state["high"]
            state["inner"] = inner_knots(partial(quantiles, spread, low=low, high=high), count, low, high)
        return state

    def _poly(self, data: list[Expr], others: list[Column], options: dict[str, Column]) -> State:
        orders = [*others, *([options["degree"]] if "degree" in options else [])]
        most = int(np.nan_to_num(operators.single_number(orders[0]))) + 1 if orders else 2

        def distinct(_: pd.DataFrame, columns: list[Column]) -> list[Pile]:
            values = map(np.unique, poly_inputs(tuple(columns)))
            return [Pile(np.append(some[: max(most, 1)], some[-1:])) for some in values]

        piles = self._total(data, distinct)
        length = max(len(pile.values) for pile in piles)
        stand_ins = Column(np.column_stack([np.resize(pile.values, length) for pile in piles]))
        state = TRANSFORMS["poly"].learn(stand_ins, *others, **options)
        spreads = [self._spread(data, partial(_poly_input, j)) for j in range(len(state["recurrences"]))]
        return state | {"inputs": len(data), "recurrences": [recurrence(spread, state["degree"]) for spread in spreads]}


def _operands(expr: Expr) -> Iterator[Expr]:
    return iter(expr.args[:1] if expr.kind == "chain" and expr.value[0] == "$" else expr.args)


def _refuse(expr: Expr) -> NoReturn:
    raise ValueError(
        f"{deparse(expr)} depends on the positions or the values of other rows, so it cannot be computed one "
        "partition at a time; make it a column of the Dask frame"
    )


def _on_values(
    memory: dict[Expr, object],
    exprs: Sequence[Expr],
    task: Callable[[pd.DataFrame, list[Column]], Total],
    are_labels: bool,
    table: pd.DataFrame,
    number: int,
) -> Total | None:
    if not len(table):
        return None
    evaluator = Evaluator(read_table(table), None, dict(memory), copy=False)
    return task(table, list(map(evaluator.labels if are_labels else evaluator.variable, exprs)))


def _end_to_end(columns: list[Column]) -> np.ndarray:
    return np.concatenate([operators.numbers_of(column).ravel() for column in columns])


def _poly_input(position: int, columns: list[Column]) -> np.ndarray:
    return poly_inputs(tuple(columns))[position]
