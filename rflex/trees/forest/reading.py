"""The data of a forest: its model frame, its strata and its test set."""

import sys
from dataclasses import replace

import numpy as np

from rflex.columns import checks
from rflex.columns.column import UNSEEN_CODE, Column, recode
from rflex.columns.reading import read_column
from rflex.columns.rows import Rows
from rflex.columns.source import read_matrix, read_table
from rflex.design.build import Rules, is_formula, model_frame, xy_frame
from rflex.design.evaluate import Evaluator
from rflex.design.frame import ModelFrame
from rflex.design.missing import na_action_name
from rflex.hints import Data, NaAction, RowArgument, Subset, Vector
from rflex.language.parse import parse
from rflex.language.scope import Scope
from rflex.trees.forest.roughfix import filled

RULES = Rules(
    "randomForest",
    na_action="na.fail",
    missing_advice="drop those rows with na_action=na_omit, or fill them with na_action=na_roughfix or rfImpute",
    needs_response=False,
    needs_predictors=True,
    takes_offset=False,
    only_ranks_predictors=True,
    keeps_data=False,
)


def read_frame(
    scope: Scope,
    first: str | Data,
    second: Data | None,
    na_action: str,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
) -> ModelFrame:
    """The frame of a formula and data, or of x and y, with the predictors in the order of R's forests."""
    if not is_formula(first):
        frame = xy_frame(RULES, scope, first, second, na_action=na_action, weights=weights, subset=subset)
    else:
        frame = model_frame(RULES, scope, first, second, na_action=na_action, weights=weights, subset=subset)
        used = dict.fromkeys(position for term in frame.terms.terms for position in term)
        frame.spec = replace(frame.spec, predictors=tuple(frame.terms.variables[position] for position in used))
    if frame.response is not None:
        frame.response = _one_column(frame.response)
    return frame


def read_xy(x: Data, y: Vector, function: str) -> tuple[ModelFrame, Column]:
    if is_formula(x) or y is None:
        raise TypeError(f"{function}() takes the predictors and the response, not a formula")
    frame = read_frame(Scope.of(sys._getframe(3)), x, y, "na.fail")
    assert frame.response is not None
    return frame, frame.response


def complete_frame(
    scope: Scope,
    first: str | Data,
    second: Data | None,
    na_action: NaAction | None,
    weights: RowArgument | None,
    subset: Subset | None,
) -> ModelFrame:
    action = "na.fail" if na_action is None else na_action_name(na_action, ("na.roughfix",))
    if action != "na.roughfix":
        return read_frame(scope, first, second, "na.fail" if action == "na.pass" else action, weights, subset)
    frame = read_frame(scope, first, second, "na.pass", weights, subset)
    frame.columns = {expr: filled(column) for expr, column in frame.columns.items()}
    frame.response, frame.incomplete = frame.response and filled(frame.response), None
    return frame


def _one_column(column: Column) -> Column:
    if column.values.ndim == 1:
        return column
    if column.values.shape[1] > 1:
        raise ValueError(f"randomForest takes one response, and {column.name!r} has {column.values.shape[1]} columns")
    return Column(column.values[:, 0].copy(), name=column.name)


def read_strata(strata: RowArgument, frame: ModelFrame, scope: Scope, table: Data | None, y: Data | None) -> Column:
    """One value for each row of the data, or as R wants it, for each row that `subset` and `na_action` leave."""
    source = read_matrix(table) if frame.spec.is_xy else read_table(table)
    evaluator = Evaluator(source, scope, {}, copy=False)
    source.align(y, "y")
    source.align(strata, "strata")
    column = evaluator.variable(parse(strata)) if isinstance(strata, str) else read_column(strata, "strata")
    n_rows = frame.rows.n_in_data
    if len(column) == n_rows:
        column = column if frame.rows.positions is None else column.take(frame.rows.positions)
        return column if frame.rows.kept is None else column.take(frame.rows.kept)
    if len(column) != frame.n_rows:
        raise ValueError(f"strata has {len(column)} values but the data has {n_rows} rows")
    return column


def read_test_set(frame: ModelFrame, xtest: Data, ytest: Vector | None) -> ModelFrame:
    """The test rows. Their `response` is coded as the training response is."""
    try:
        test = frame.spec.new_frame(xtest, by_position=True)
    except (TypeError, ValueError) as error:
        raise type(error)(f"xtest: {str(error).replace('newdata', 'xtest')}") from None
    if test.incomplete is not None:
        raise ValueError(f"missing values in xtest: {checks.describe_missing(test.predictors)}")
    if not test.n_rows:
        raise ValueError("xtest has no rows")
    if ytest is None or frame.response is None:
        return test
    truth = _one_column(read_column(ytest, "ytest"))
    if len(truth) != test.n_rows:
        raise ValueError(f"xtest has {test.n_rows} rows but ytest has {len(truth)}")
    source = read_matrix(xtest, "xtest")
    source.align(ytest, "ytest")
    test.rows = Rows.of(source.index, test.n_rows)
    if truth.missing().any():
        raise ValueError(f"ytest is missing in row {checks.row_label(test.rows, truth.missing())}")
    checks.refuse_infinite(truth, test.rows)
    if frame.response.is_factor:
        truth = truth.as_factor()
        codes = recode(truth.values, truth.levels, frame.response.levels, UNSEEN_CODE)
        if (codes == UNSEEN_CODE).any():
            label = truth.levels[truth.values[np.argmin(codes)]]
            raise ValueError(f"y and ytest must have the same levels, but {label!r} is in ytest only")
        truth = Column(codes, frame.response.type, "ytest")
    elif truth.is_factor:
        raise TypeError("ytest must be numbers, since the forest is a regression")
    test.response = truth
    return test
