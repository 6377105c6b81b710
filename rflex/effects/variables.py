"""The variables of a model, and which of them `plotmo` draws."""

import itertools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rflex.arguments import as_count, warn
from rflex.columns.column import Column, ColumnType, level_label
from rflex.columns.source import read_matrix
from rflex.design.alignment import data_source, fitted_column, on_fitted_rows
from rflex.hints import Table, Vector
from rflex.language.expression import symbol
from rflex.model import Model
from rflex.state import ModelState

PanelChoice = bool | int | str | Vector | None
Panel = tuple[int, tuple[str, ...]]  # its number among those offered, and its variables


def model_variables(model: Model[ModelState], data: Table | None) -> tuple[dict[str, Column], Column]:
    """The untransformed variables of the predictors, and the response, on the rows of the fit."""
    spec, call, names = model.spec, model.call, model.spec.data_columns()
    response = spec.terms.variables[0].expr if spec.terms.has_response else None
    if spec.is_xy:
        x = call.as_fitted.get("x", call.as_fitted.get("formula")) if data is None else data
        if x is None:
            raise ValueError("a saved model does not hold its predictors; pass them as data=")
        source = read_matrix(x)
        source = source if set(names) <= set(source.names) else source.renamed(names)
        response = call.as_fitted.get("y", call.as_fitted.get("data"))
        if source.index is None:
            source.align(response, "y")
        data = {name: source.raw(name) for name in names}
        data = data if source.index is None else pd.DataFrame(data, source.index)
    elif data is None and "data" in call.expressions and "data" not in call.arguments:
        raise ValueError("a saved model does not hold its data; pass it as data=")
    table, columns = data_source(call, data), {}
    for name in names:
        if symbol(name) in spec.types:
            column = fitted_column(model, symbol(name), table)
        else:
            column = on_fitted_rows(call, spec, model.rows, symbol(name), name, table)
        if column.values.ndim > 1:
            raise ValueError(f"plotmo cannot vary the matrix {name!r}; fit with its columns as separate variables")
        columns[name] = column.as_factor() if column.is_factor else column
    if response is None:
        return columns, Column(np.full(len(model.rows.index), np.nan))
    observed = on_fitted_rows(call, spec, model.rows, response, "the response", table)
    return columns, observed.as_factor() if observed.is_factor else observed


def as_predicted(model: Model[ModelState], response: Column, names: Sequence[str], classes: Sequence[object]) -> Column:
    """The response, as a factor if the model predicts its `classes`, or their probabilities in the columns `names`.

    Classes may be coded as numbers, and a model may have dropped those without rows.
    """
    if response.values.ndim > 1:
        return response
    if len(classes):
        return response.as_factor().with_levels([level_label(value) for value in classes])
    is_factor = response.is_factor or getattr(model, "lev", None) is not None
    if len(names) > 1 and (is_factor or len(pd.unique(response.values)) <= len(names)):
        factor = response.as_factor()
        for labels in factor.levels, tuple(map(str, factor.type.categories)):
            if labels and set(labels) <= set(names):
                return Column(factor.values, ColumnType("factor", labels), response.name)
        if len(factor.levels) == len(names) > 2:  # the columns are only numbered
            return Column(factor.values, ColumnType("factor", tuple(names)), response.name)
    return response.as_factor() if is_factor else response


def estimated(model: Model[ModelState], response: Column, names: Sequence[str], column: int) -> np.ndarray:
    """What one of the columns `names` of the predictions estimates. That of two classes alone is the second's."""
    values = response.values
    if response.is_factor:
        name, levels = names[column], response.levels
        return 1.0 * (values == levels.index(name) if name in levels else values > values.min())
    if values.ndim == 1:
        return values
    return values[:, column] if values.shape[1] == len(names) else model.effect_response(values)


def on_used_rows(model: Model[ModelState], result: object) -> np.ndarray:
    """A result for each row of the fit, without the padding of `na_exclude`."""
    values, kept = np.asarray(result, dtype=float), model.rows.kept
    return values[kept] if kept is not None and len(values) == len(kept) else values


def prior_weights(model: Model[ModelState]) -> np.ndarray:
    """Those of the rows of the fit, from the model if it keeps them and otherwise from its call."""
    kept = getattr(model, "prior_weights" if hasattr(model, "prior_weights") else "weights", None)
    if kept is not None:
        return on_used_rows(model, kept)
    if (given := model.call.as_fitted.get("weights")) is None:
        return np.ones(len(model.rows.index))
    return on_fitted_rows(model.call, model.spec, model.rows, given, "weights").values


def offered_panels(
    model: Model[ModelState], names: Sequence[str], all1: bool, all2: bool
) -> tuple[list[str], list[tuple[str, str]]]:
    """The variables and the pairs that matter in this kind of model, in the order of `names`."""
    singles, pairs = model.effect_variables()
    spec, curves = model.spec, set(singles)
    offsets = set(spec.data_columns(spec.offsets)) - set(spec.data_columns(spec.predictors)) if spec.offsets else set()
    places = {name: place for place, name in enumerate(names) if name not in offsets}
    if all2:
        used = curves.union(*pairs)
        pairs = list(itertools.combinations([name for name in places if name in used], 2))
    ordered = {(min(places[a], places[b]), max(places[a], places[b])) for a, b in pairs if {a, b} <= places.keys()}
    return (
        [name for name in places if all1 or name in curves],
        [(names[first], names[second]) for first, second in sorted(ordered) if first != second],
    )


def picked(choice: PanelChoice, offered: Sequence[tuple[str, ...]], argument: str) -> list[Panel]:
    """The chosen panels, each with its number among those offered."""
    numbered = list(enumerate(offered, 1))
    picks = np.ravel(np.array(choice, dtype=object)).tolist()
    if not numbered or not picks or pd.isna(picks).all():
        return []
    if all(isinstance(pick, bool | np.bool_) for pick in picks):
        return [panel for position, panel in enumerate(numbered) if picks[position % len(picks)]]
    if all(isinstance(pick, str) for pick in picks):
        # Two patterns name the two variables of a surface.
        combine = all if len(offered[0]) == len(picks) == 2 else any
        matches = {p: [any(re.search(pick, name) for name in p[1]) for pick in picks] for p in numbered}
        found = sorted((p for p in numbered if combine(matches[p])), key=lambda p: matches[p].index(True))
        if not found:
            warn(f"{argument}={choice!r} matches none of {', '.join(':'.join(names) for names in offered)}")
        return found
    numbers = [as_count(pick, argument, minimum=-len(offered), maximum=len(offered)) for pick in picks]
    if min(numbers) < 0:
        return [panel for panel in numbered if -panel[0] not in numbers]
    return [numbered[number - 1] for number in numbers if number]
