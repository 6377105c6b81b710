"""The variables of a model, and which of them `plotmo` draws."""

import itertools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rflex.arguments import as_count, warn
from rflex.columns.column import Column
from rflex.columns.source import read_matrix
from rflex.design.alignment import fitted_column, on_fitted_rows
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
    columns = {}
    for name in names:
        if symbol(name) in spec.types:
            column = fitted_column(model, symbol(name), data)
        else:
            column = on_fitted_rows(call, spec, model.rows, symbol(name), name, data)
        if column.values.ndim > 1:
            raise ValueError(f"plotmo cannot vary the matrix {name!r}; fit with its columns as separate variables")
        columns[name] = column.as_factor() if column.is_factor else column
    if response is None:
        return columns, Column(np.full(len(model.rows.index), np.nan))
    observed = on_fitted_rows(call, spec, model.rows, response, "the response", data)
    return columns, observed.as_factor() if observed.is_factor else observed


def offered_panels(
    model: Model[ModelState], names: Sequence[str], all1: bool, all2: bool
) -> tuple[list[str], list[tuple[str, str]]]:
    """The variables and the pairs that matter in this kind of model, in the order of `names`."""
    singles, pairs = model.effect_variables()
    offsets = set(model.spec.data_columns(model.spec.offsets) if model.spec.offsets else ())
    predictors = [name for name in names if name not in offsets - set(model.spec.data_columns(model.spec.predictors))]
    used = {name for pair in pairs for name in pair} | set(singles)
    wanted = {frozenset(pair) for pair in pairs}
    among = [name for name in predictors if name in used]
    return (
        [name for name in predictors if all1 or name in singles],
        [pair for pair in itertools.combinations(among, 2) if all2 or frozenset(pair) in wanted],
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
