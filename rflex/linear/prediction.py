"""Predictions from a model matrix and a least-squares solution, with standard errors and intervals."""

import math
from typing import NamedTuple

import numpy as np

from rflex.arguments import as_number, match_choice, positions_of, warn
from rflex.columns.reading import read_column
from rflex.columns.source import read_table
from rflex.design.coded import CodedMatrix, Matrix, compact_matrix
from rflex.design.evaluate import Evaluator
from rflex.design.frame import ModelFrame
from rflex.design.missing import na_action_name
from rflex.formatting.labelled_array import with_attributes
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, NaAction, Numbers, Picks, RowResult
from rflex.language.parse import parse
from rflex.linear.cross_products import uneven_numbers
from rflex.linear.least_squares import dense_rows, linear_predictor
from rflex.linear.state import RegressionState, ScoredState

RANK_DEFICIENT = ("warnif", "simple", "non-estim", "NA", "NAwarn")


class Prediction(NamedTuple):
    """Values on the scale of the linear predictor, for each row, or for each row and term."""

    frame: ModelFrame
    values: np.ndarray
    variances: np.ndarray | None  # for a dispersion of 1
    columns: list[str] | None = None
    constant: float | None = None

    def labelled(self, values: np.ndarray, columns: list[str] | None = None, has_constant: bool = True) -> RowResult:
        result = self.frame.rows.result(values, columns or self.columns)
        if self.constant is not None and has_constant:
            return with_attributes(result, {"constant": self.constant})
        return result

    def errors(self, dispersion: float) -> np.ndarray:
        assert self.variances is not None
        return np.sqrt(self.variances * dispersion)


def frame_for(fit: RegressionState, newdata: Data | None, na_action: NaAction | None, with_offset: bool) -> ModelFrame:
    if newdata is None:
        return fit.frame
    frame = fit.new_frame(newdata, with_offset)
    return frame if na_action is None or frame.incomplete is None else frame.under(na_action_name(na_action))


def predict_linear(
    fit: RegressionState, frame: ModelFrame, with_variances: bool, rank_deficient: str = "warnif", tol: float = 1e-6
) -> Prediction:
    solution = fit.solution
    if fit.is_own(frame) and not with_variances:
        return Prediction(frame, fit.eta.copy(), None)
    x = compact_matrix(fit.coding, frame)
    if fit.is_own(frame):
        values = fit.eta.copy()
    else:
        values = linear_predictor(x, solution.coefficients, frame.offset)
        if solution.rank < len(solution.coefficients) and solution.lacking:
            warn("prediction from a rank-deficient fit may be misleading")
        elif solution.rank < len(solution.coefficients):
            policy = match_choice(rank_deficient, RANK_DEFICIENT, "rankdeficient")
            _mark_inestimable(frame, _is_inestimable(fit, x, as_number(tol, "tol")), values, policy)
    variances = solution.variances(x) if with_variances else None
    fit.add_smooths(frame, values, variances)
    return Prediction(frame, values, variances)


def _is_inestimable(fit: RegressionState, x: Matrix, tol: float) -> np.ndarray:
    """A row outside the span of the fitted rows has a prediction that depends on which aliased column was dropped."""
    suspects = np.ones(len(x), dtype=bool)
    if isinstance(x, CodedMatrix):
        # One direction clears most rows, whose columns then need not be built.
        direction = uneven_numbers(x.shape[1])
        outside, whole = (linear_predictor(x, way) for way in (fit.solution.undetermined(direction), direction))
        suspects = np.abs(outside) > 1e-4 * tol * np.abs(whole)
        x = x[suspects]
    found = np.empty(len(x), dtype=bool)
    for rows in dense_rows(x):
        block = np.asarray(x[rows])
        found[rows] = np.linalg.norm(fit.solution.undetermined(block), axis=1) > tol * np.linalg.norm(block, axis=1)
    suspects[suspects.copy()] = found
    return suspects


def _mark_inestimable(frame: ModelFrame, doubtful: np.ndarray, values: np.ndarray, policy: str) -> None:
    if policy.startswith("NA"):
        values[doubtful] = np.nan
    if policy == "simple":
        warn("prediction from a rank-deficient fit may be misleading")
    elif policy in ("warnif", "NAwarn") and doubtful.any():
        first = frame.rows.index[doubtful].tolist()[0]
        warn(f"prediction from rank-deficient fit: {doubtful.sum()} rows, such as {first!r}, are not estimable")


def predict_terms(fit: RegressionState, frame: ModelFrame, with_variances: bool, terms: Picks) -> Prediction:
    """Each term's columns, centred at their means in the fit, times their coefficients."""
    chosen = positions_of(terms, fit.coding.labels, "terms")
    edges = np.searchsorted(fit.assign, np.arange(len(fit.coding.labels) + 1), side="right").tolist()
    coefficients = fit.solution.coefficients
    values = np.empty((len(chosen), frame.n_rows))
    variances = np.empty_like(values) if with_variances else None
    x = compact_matrix(fit.coding, frame)
    for place, term in enumerate(chosen):
        columns = slice(edges[term], edges[term + 1])
        own, means = x[:, columns], fit.column_means[columns]
        if isinstance(own, CodedMatrix):
            values[place] = linear_predictor(own, coefficients[columns]) - means @ np.nan_to_num(coefficients[columns])
        else:
            values[place] = linear_predictor(own - means, coefficients[columns])
        if variances is not None:
            variances[place] = fit.solution.variances(own, columns, means)
    labels = [fit.coding.labels[term] for term in chosen]
    constant = float(fit.column_means @ np.nan_to_num(coefficients))
    found = Prediction(frame, values.T, None if variances is None else variances.T, labels, constant)
    fit.add_smooths(frame, found.values, found.variances, labels)
    return found


def future_variance(
    fit: RegressionState,
    frame: ModelFrame,
    newdata: Data | None,
    weights: Numbers | None,
    pred_var: Numbers | None,
    scale: float,
) -> float | np.ndarray:
    """The variance of a new response about its mean, for prediction intervals."""
    if newdata is None:
        warn("predictions on current data refer to _future_ responses")
    if pred_var is not None:
        return _per_new_row(fit, pred_var, "pred_var", newdata, frame)
    if weights is not None:
        return scale / _per_new_row(fit, weights, "weights", newdata, frame)
    if newdata is None and fit.frame.weights is not None:
        warn("assuming prediction variance inversely proportional to weights used for fitting")
        with np.errstate(divide="ignore"):
            return scale / fit.frame.weights
    if fit.has_weights:
        warn("assuming constant prediction variance even though model fit is weighted; weights= sets it")
    return scale


def _per_new_row(
    fit: RegressionState, value: Numbers, name: str, newdata: Data | None, frame: ModelFrame
) -> np.ndarray:
    if isinstance(value, str):
        source = read_table(fit.frame.to_pandas() if newdata is None else newdata, "newdata")
        column = Evaluator(source, fit.call.scope, {}, copy=False).variable(parse(value.strip().removeprefix("~")))
    else:
        frame.rows.align(value, name)
        column = read_column(np.atleast_1d(value), name)
    if column.is_factor or column.values.shape not in ((1,), (frame.n_rows,)) or (column.values < 0).any():
        raise ValueError(f"{name} must be one positive number, or one for each of the {frame.n_rows} rows")
    return column.values


def with_limits(prediction: Prediction, half_widths: np.ndarray) -> NamedList:
    """R's `fit`, which is a table of three columns, or for terms, `fit`, `lwr` and `upr`."""
    values = prediction.values
    parts = {"fit": values, "lwr": values - half_widths, "upr": values + half_widths}
    if prediction.columns is None:
        return NamedList(fit=prediction.labelled(np.array(list(parts.values())).T, list(parts)))
    return NamedList({name: prediction.labelled(part) for name, part in parts.items()})


def predict_scored(
    fit: ScoredState,
    newdata: Data | None,
    kind: str,
    se_fit: bool,
    dispersion: float | None,
    terms: Picks,
    na_action: NaAction | None,
) -> RowResult | NamedList:
    frame = frame_for(fit, newdata, na_action, kind != "terms")
    found = predict_terms(fit, frame, se_fit, terms) if kind == "terms" else predict_linear(fit, frame, se_fit)
    values = found.labelled(fit.family.linkinv(found.values) if kind == "response" else found.values)
    if not se_fit:
        return values
    dispersion = fit.chosen_dispersion(dispersion)
    errors = found.errors(dispersion)
    if kind == "response":
        errors *= np.abs(fit.family.mu_eta(found.values))
    errors = found.labelled(errors, has_constant=False)
    return NamedList({"fit": values, "se.fit": errors, "residual.scale": math.sqrt(dispersion)})
