"""`model_frame`: the variables of a formula, or of any fitted model, as a table."""

import sys

import pandas as pd

from rflex.arguments import as_flag, public
from rflex.columns.column import Column
from rflex.design import build
from rflex.design.alignment import fitted_column, on_fitted_rows
from rflex.design.frame import ModelFrame
from rflex.hints import Data, NaAction, RowArgument, Subset
from rflex.language.scope import Scope
from rflex.model import Model
from rflex.state import ModelState


@public
def model_frame(
    formula: str | Model[ModelState],
    data: Data | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    drop_unused_levels: bool = False,
    *,
    weights: RowArgument | None = None,
) -> pd.DataFrame:
    """The response and the predictors, evaluated, on the rows in use.

    Parameters
    ----------
    formula : str or model
    data : DataFrame, optional
        With a model, other rows on which to evaluate its formula.
    subset, na_action, weights
        As for `lm`.
    drop_unused_levels : bool

    Returns
    -------
    A table with a column for each variable, and "(weights)". A matrix such as `poly(x, 2)` is spread over columns.

    Examples
    --------
    >>> model_frame(lm("log(Ozone) ~ Wind", data("airquality"))).shape
    (116, 2)
    """
    scope = Scope.of(sys._getframe(2), formula)
    if isinstance(formula, Model):
        if data is None and subset is None and na_action is None and weights is None:
            return _fitted_frame(formula).to_pandas()
        if data is None or formula.spec.memory:
            raise ValueError("for other rows give model_frame() a formula and data; predict() keeps a fit's own bases")
        formula = formula.formula
    drops = as_flag(drop_unused_levels, "drop_unused_levels")
    rules = build.Rules("model_frame", drops_unused_levels=drops, needs_response=False)
    return build.model_frame(
        rules, scope, formula, data, subset=subset, na_action=na_action, weights=weights
    ).to_pandas()


def _fitted_frame(model: Model[ModelState]) -> ModelFrame:
    if isinstance(own := getattr(model, "frame", None), ModelFrame):
        return own
    spec, call = model.spec, model.call
    columns = {}
    for variable in spec.terms.variables[: spec.terms.has_response] + spec.predictors + spec.offsets:
        found = fitted_column(model, variable.expr)
        columns[variable.expr] = Column(found.values, found.type, variable.name)
    given = call.as_fitted.get("weights")
    weights = None if given is None else on_fitted_rows(call, spec, model.rows, given, "weights").values
    return ModelFrame(spec, columns, model.rows, model.rows.n_kept, weights=weights)
