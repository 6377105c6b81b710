"""From a call's formula, data, weights, subset and na_action to a checked model frame."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import warn
from rflex.columns import checks
from rflex.columns._columns import is_clean
from rflex.columns.column import MISSING_CODE, Column
from rflex.columns.misread_text import refuse_misread_text
from rflex.columns.reading import read_column
from rflex.columns.rows import Rows
from rflex.columns.source import Source, read_matrix, read_table
from rflex.design import saved_tables
from rflex.design.evaluate import Evaluator, refuse_copy_of_response
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.design.missing import na_action_name
from rflex.design.subset import select_rows
from rflex.design.terms import Terms, Variable, parse_formula, terms_of, terms_of_columns
from rflex.hints import Data, NaAction, RowArgument, Subset
from rflex.language.call import Call
from rflex.language.expression import Expr, function_name, names_in, symbol
from rflex.language.parse import parse
from rflex.language.scope import Scope


class Rules(NamedTuple):
    """How one kind of model wants its frame. Make it once, as a constant.

    `specials` maps functions such as `s` to a function from such a call to the expressions of its variables. Those
    become predictors in its place, and the model matrix leaves out its terms.
    """

    model: str  # for messages
    na_action: str = "na.omit"  # the default
    missing_advice: str = ""  # ends the error of na.fail
    drops_unused_levels: bool = False
    needs_response: bool = True
    needs_predictors: bool = False
    takes_offset: bool = True
    only_ranks_predictors: bool = False  # a tree minds no magnitude
    takes_infinite_predictors: bool = False
    takes_infinite_response: bool = False
    keeps_data: bool = True  # False saves a copy, where the model holds on to none of the frame's arrays
    specials: Mapping[str, Callable[[Expr], Sequence[Expr]]] = {}
    companions: tuple[Expr, ...] = ()  # further columns of the frame, such as groups, which new rows need not have

    def __hash__(self) -> int:
        return hash(self.model)


def is_formula(value: object) -> bool:
    return isinstance(value, str | Expr)


def formula_or_xy(
    call: Call,
    formula: object,
    data: Data | None,
    x: Data | None,
    y: Data | None,
    xy_order: Sequence[str] | None = None,
) -> tuple[Any, Data | None]:
    """The formula and data, or else x and y, whether they came by position or by name.

    The call is set to show them under R's names, and for x and y to list its arguments in `xy_order`.
    """
    first = x if formula is None else formula
    if (formula is None) == (x is None) or (y is not None and (data is not None or is_formula(first))):
        raise TypeError(f"{call.function} needs either a formula such as 'y ~ x' and data, or both x and y")
    if is_formula(first):
        call.renamed = {"x": "formula"}
    else:
        call.renamed, call.order = {"formula": "x", "data": "y"}, xy_order or call.order
    return first, y if data is None else data


def model_frame(
    rules: Rules,
    scope: Scope,
    formula: object,
    data: Data | None = None,
    *,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    offset: RowArgument | None = None,
    na_action: NaAction | None = None,
) -> ModelFrame:
    """The frame of a formula fit. Under na.pass, NA stays in the rows that `incomplete` marks."""
    tree = parse_formula(formula)
    source = read_table(data)
    terms = formula_terms(rules, formula if type(formula) is str else tree, None if data is None else source.names)
    refuse_saved_extras(source, terms, tree)
    return _build(rules, scope, terms, source, weights, subset, offset, na_action)


def formula_terms(rules: Rules, formula: str | Expr, columns: tuple[str, ...] | None) -> Terms:
    terms = terms_of(formula, columns, rules.model != "model_matrix")
    if rules.needs_response and not terms.has_response:
        raise ValueError(f"{rules.model} needs a response on the left of the formula's ~")
    if terms.offsets and not rules.takes_offset:
        raise ValueError(f"{rules.model} cannot use an offset; remove {terms.variables[terms.offsets[0]].name}")
    return terms


def refuse_saved_extras(source: Source, terms: Terms, tree: Expr) -> None:
    """Once the table has passed, the formula's own warnings are given."""
    saved_tables.refuse_shifted_columns(source)
    saved_tables.refuse_title_rows(source, names_in(tree))
    saved_tables.refuse_row_numbers(source, terms, names_in(tree))
    for message in terms.warnings:
        warn(message)


def xy_frame(
    rules: Rules,
    scope: Scope,
    x: Data | None,
    y: Data | None,
    *,
    default_names: Callable[[int], Sequence[str]] | None = None,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = "na.fail",
) -> ModelFrame:
    """The frame of an (x, y) fit, as that of `y ~ .`. `default_names(p)` names the columns of an array."""
    table = read_matrix(x)
    has_names, names = table.has_names, table.names
    if not has_names and default_names:
        names = tuple(default_names(len(names)))
    response = None
    if y is not None:
        response = "y"
        while response in names:
            response += "."
        if isinstance(y, str) or not hasattr(y, "__len__"):
            raise TypeError(f"y must be a vector or a matrix with a value for each row of x; got {y!r}")
        if len(y) != table.n_rows:
            raise ValueError(f"x has {table.n_rows} rows but y has {len(y)}")
        table.align(y, "y")
    elif rules.needs_response:
        raise TypeError(f"{rules.model} needs a formula such as 'y ~ x' and data, or both x and y")
    columns = (*names, response) if response else names
    source = Source(columns, lambda j: table.fetch(j) if j < len(names) else y, table.n_rows, table.index)
    terms = terms_of_columns(response, names)
    saved_tables.refuse_row_numbers(source, terms, ())
    frame = _build(rules, scope, terms, source, weights, subset, None, na_action)
    frame.spec = replace(frame.spec, is_xy=True, has_names=has_names, is_numbered=table.is_numbered)
    return frame


def complete_frame(
    rules: Rules,
    scope: Scope,
    first: Any,
    second: Data | None,
    weights: RowArgument | None,
    subset: Subset | None,
    na_action: NaAction | None,
    default_names: Callable[[int], Sequence[str]] | None = None,
) -> ModelFrame:
    """The frame of what `formula_or_xy` gave, for a model that can fit no missing value."""
    if is_formula(first):
        frame = model_frame(rules, scope, first, second, weights=weights, subset=subset, na_action=na_action)
    else:
        frame = xy_frame(
            rules, scope, first, second,
            default_names=default_names, weights=weights, subset=subset, na_action=na_action or "na.fail",
        )  # fmt: skip
    frame.require_complete(rules.model)
    return frame


def _build(
    rules: Rules,
    scope: Scope,
    terms: Terms,
    source: Source,
    weights: RowArgument | None,
    subset: Subset | None,
    offset: RowArgument | None,
    na_action: NaAction | None,
) -> ModelFrame:
    reading = read_rows(rules, scope, plan(rules, terms, offset), source, weights, subset, offset, na_action)
    return checked_frame(reading, rules, source)


class Reading(NamedTuple):
    """The selected rows, before any is left out or refused."""

    frame: ModelFrame
    action: str
    extras: list[Column]  # the weights, the offset and subtracted variables, whose missing values count too
    positions: np.ndarray | None  # of the selected rows in the data
    unselected: dict[Expr, Column]  # the variables on all the rows
    names_read: Collection[str]

    def suspects(self) -> list[Expr]:
        return [expr for expr, column in self.frame.columns.items() if not is_clean(column.values)]

    def raw_columns(self, source: Source) -> Iterator[Column]:
        for name in self.names_read:
            known = self.unselected.get(symbol(name))
            yield source.column(name, False) if known is None else known


class Census(NamedTuple):
    """Counts and sums over the whole data, for checks that see only some of its rows."""

    level_counts: dict[Expr, dict[str, int]]
    sums: dict[str, tuple[float, int]]  # of each numeric column's finite values, with their number


def read_rows(
    rules: Rules,
    scope: Scope | None,
    spec: FrameSpec,
    source: Source,
    weights: RowArgument | None,
    subset: Subset | None,
    offset: RowArgument | None,
    na_action: NaAction | None,
) -> Reading:
    """`spec` comes from `plan`, and its memory takes what the variables learn."""
    action, terms = rules.na_action if na_action is None else na_action_name(na_action), spec.terms
    evaluator = Evaluator(source, scope, spec.memory, rules.keeps_data and subset is None)
    columns = _evaluate(evaluator, variables_in_use(rules, spec), spec)
    n_rows, whole, names_read = source.n_rows or 0, columns.copy(), evaluator.columns_read
    spec = spec.tied_to(source)

    # What the rest takes from the caller is not needed for new rows, so it is not kept.
    evaluator = Evaluator(source, scope, dict(spec.memory), evaluator.copy)
    others = [_missing_only(evaluator, variable, n_rows) for variable in idle_variables(rules, terms)]
    extras = {} if weights is None else {"weights": row_values(weights, "weights", evaluator)}
    if offset is not None and spec.has_offset_values:
        extras["offset"] = row_values(offset, "offset", evaluator)

    positions = None
    if subset is not None:
        positions, incomplete = select_rows(subset, evaluator, Rows.of(source.index, n_rows).selected)
        columns = {expr: column.take(positions) for expr, column in columns.items()}
        extras = {name: column.take(positions) for name, column in extras.items()}
        others = [column.take(positions) for column in others]
        if incomplete is not None:
            for column in columns.values():
                column.values[incomplete] = MISSING_CODE if column.is_factor else np.nan
    rows = Rows.of(source.index, n_rows)  # only now, since a mask may have brought the labels
    rows = rows if positions is None else rows.select(positions)
    rows = replace(rows, pads=True) if action == "na.exclude" else rows

    frame = ModelFrame(spec, columns, rows, rows.n_kept)
    frame.response = columns[terms.variables[0].expr] if terms.has_response else None
    frame.weights = extras["weights"].values if "weights" in extras else None
    if spec.offsets or "offset" in extras:
        offsets = [columns[variable.expr] for variable in spec.offsets]
        frame.offset = _total_offset([*offsets, extras["offset"]] if "offset" in extras else offsets)
    return Reading(frame, action, [*extras.values(), *others], positions, whole, names_read)


def checked_frame(reading: Reading, rules: Rules, source: Source, census: Census | None = None) -> ModelFrame:
    frame = reading.frame
    if not frame.n_rows:
        raise ValueError("subset selects no rows" if source.n_rows else "the data has no rows")
    suspects = reading.suspects()
    doubtful = [*map(frame.columns.__getitem__, suspects), *reading.extras]
    if doubtful and reading.action == "na.rpart":
        frame = _omit_uninformative(frame, [*frame.columns.values(), *reading.extras])
    elif doubtful:
        frame = _apply_na_action(frame, reading.action, doubtful, rules)
    check_values(frame, rules, suspects)
    if frame.weights is not None:
        checks.refuse_bad_weights(Column(frame.weights, name="weights"), frame.rows)
    saved_tables.refuse_header_rows(frame.columns.values())
    _settle_levels(frame, rules, census.level_counts if census else {})
    sums = census.sums if census else {}
    saved_tables.refuse_total_row(source, reading.raw_columns(source), frame.rows, reading.positions, sums)
    return frame


def variables_in_use(rules: Rules, spec: FrameSpec) -> tuple[Variable, ...]:
    response = spec.terms.variables[: spec.terms.has_response]
    return response + spec.predictors + spec.offsets + tuple(map(Variable.of, rules.companions))


@functools.lru_cache(maxsize=128)
def idle_variables(rules: Rules, terms: Terms) -> tuple[Variable, ...]:
    """Those that the formula only subtracts."""
    in_use = {variable.expr for variable in variables_in_use(rules, plan(rules, terms, None))}
    return tuple(v for v in terms.variables if v.expr not in in_use and function_name(v.expr) not in rules.specials)


@functools.lru_cache(maxsize=128)
def predictors_of(rules: Rules, terms: Terms) -> tuple[Variable, ...]:
    predictors = [terms.variables[position] for position in sorted(set().union(*terms.terms))]
    if rules.specials:
        calls = dict.fromkeys(v for v in predictors if function_name(v.expr) in rules.specials)
        inner = [Variable.of(e) for v in calls for e in rules.specials[function_name(v.expr) or ""](v.expr)]
        predictors = list(dict.fromkeys([v for v in predictors if v not in calls] + inner))
    return tuple(predictors)


def plan(rules: Rules, terms: Terms, offset: RowArgument | None) -> FrameSpec:
    predictors = predictors_of(rules, terms)
    if rules.needs_predictors and not predictors:
        raise ValueError(f"the formula has no predictors, and {rules.model} needs at least one")
    offsets = [terms.variables[position] for position in terms.offsets]
    if isinstance(offset, str):
        offsets.append(Variable(Expr("group", None, (parse(offset),)), "offset", "offset"))
    has_values = offset is not None and not isinstance(offset, str)
    return FrameSpec(terms, predictors, tuple(offsets), has_offset_values=has_values)


def _evaluate(evaluator: Evaluator, variables: tuple[Variable, ...], spec: FrameSpec) -> dict[Expr, Column]:
    source = evaluator.source
    columns: dict[Expr, Column] = {}
    response_sources: list[Column] = []
    for expr, name, _ in variables:
        column = evaluator.variable(expr)
        if not columns and spec.terms.has_dot and spec.terms.has_response:
            response_sources = list(evaluator.outside_values)
        elif response_sources and name in source.positions:
            refuse_copy_of_response(response_sources, column)
        if evaluator.sees_all_rows:
            spec.unrepeatable.add(expr)
        if source.n_rows is None:
            source.n_rows = len(column)
        if len(column.values) != source.n_rows:
            raise ValueError(f"{name!r} has {len(column)} values but the data has {source.n_rows} rows")
        columns[expr] = column if column.name == name and not spec.memory else Column(column.values, column.type, name)
    return columns


def _missing_only(evaluator: Evaluator, variable: Variable, n_rows: int) -> Column:
    """A subtracted variable counts for its missing values alone, so it may be a date or an identifier."""
    if variable.expr.kind == "name" and variable.name in evaluator.source.positions:
        raw = evaluator.source.raw(variable.name)
        missing = pd.isna(raw if isinstance(raw, np.ndarray | pd.api.extensions.ExtensionArray) else np.asarray(raw))
    else:
        missing = evaluator.variable(variable.expr).missing()
    if len(missing) != n_rows:
        raise ValueError(f"{variable.name!r} has {len(missing)} values but the data has {n_rows} rows")
    return Column(np.where(missing, np.nan, 1.0), name=variable.name)


def row_values(value: object, name: str, evaluator: Evaluator) -> Column:
    if isinstance(value, str):
        column = evaluator.variable(parse(value))
    else:
        evaluator.source.align(value, name)
        column = read_column(value, name)
    if column.is_factor or (column.values.ndim > 1 and name == "weights"):
        raise TypeError(f"{name} must be numbers, one for each row")
    if len(column) != evaluator.source.n_rows:
        raise ValueError(f"{name} has {len(column)} values but the data has {evaluator.source.n_rows} rows")
    return Column(column.values, name=name)


def _total_offset(offsets: list[Column]) -> np.ndarray:
    for column in offsets:
        if column.is_factor or column.values.shape != offsets[0].values.shape:
            raise TypeError(f"the offset {column.name!r} must be numbers, one for each row")
    return np.sum([column.values for column in offsets], axis=0)


def _apply_na_action(frame: ModelFrame, action: str, doubtful: list[Column], rules: Rules) -> ModelFrame:
    if not (incomplete := np.any([column.missing() for column in doubtful], axis=0)).any():
        return frame
    if action == "na.fail":
        advice = rules.missing_advice or "drop those rows with data.dropna() or na_action=na_omit"
        raise ValueError(f"missing values in object: {checks.describe_missing(doubtful)}; {advice}")
    if action == "na.pass":
        frame.incomplete = incomplete
        return frame
    return frame.omit(incomplete, doubtful)


def _omit_uninformative(frame: ModelFrame, columns: list[Column]) -> ModelFrame:
    """R's `na.rpart` drops the rows that lack the response, which comes first, or lack everything else."""
    empty = np.ones(frame.n_rows, dtype=bool)
    for column in columns[1:]:
        if empty.any():
            empty &= column.missing() if column.values.ndim == 1 else np.isnan(column.values).all(axis=1)
    return frame.omit(empty | columns[0].missing(), columns)


def check_values(frame: ModelFrame, rules: Rules, suspects: list[Expr]) -> None:
    for expr in suspects:
        column = frame.columns[expr]
        is_response = column is frame.response
        if not (rules.takes_infinite_response if is_response else rules.takes_infinite_predictors):
            checks.refuse_infinite(column, frame.rows, "the response " * is_response)
        if is_response or not rules.only_ranks_predictors:
            checks.refuse_extreme(column)
    if frame.offset is not None:
        checks.refuse_infinite(Column(frame.offset, name="offset"), frame.rows)


def _settle_levels(frame: ModelFrame, rules: Rules, level_counts: Mapping[Expr, dict[str, int]]) -> None:
    """Strings become factors only now, on the rows that are left."""
    for expr, column in frame.columns.items():
        if column.type.kind == "factor":
            if column.type.is_text:
                refuse_misread_text(column, column is frame.response, level_counts.get(expr))
                column = column.as_factor()
            elif rules.drops_unused_levels:
                column = column.with_levels(column.used_levels())
            frame.columns[expr] = column
        frame.spec.types[expr] = column.type
    if frame.response is not None:
        frame.response = frame.columns[frame.terms.variables[0].expr]
