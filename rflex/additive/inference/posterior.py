"""A gam's whole predictions with their limits, and draws of them and of new responses."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from rflex.additive.inference.confidence import Confidence
from rflex.additive.inference.curves import chosen_smooths
from rflex.additive.inference.estimates import Estimates, Stretch
from rflex.additive.predict import (
    TermLabels,
    chosen_spans,
    column_mask,
    covariance_of,
    formula_offset,
    new_frame,
    prediction_matrix,
    term_spans,
    variables_of,
)
from rflex.additive.state import GamState, gam_state
from rflex.additive.tools.sampling import normal_deviations
from rflex.arguments import as_count, match_choice, public
from rflex.base.random import borrowed_stream
from rflex.columns.column import Column
from rflex.columns.source import read_table
from rflex.design.frame import ModelFrame
from rflex.families.family import Family
from rflex.hints import Numbers, Picks, RowMatrix, Table
from rflex.model import Model
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import row_blocks

if TYPE_CHECKING:
    from rflex.additive.smooths.matrix import ModelMatrix

_SCALES = ("response", "link")
_BLOCK_ENTRIES = 2**17


@public
def fitted_values(
    object: Model[GamState],
    data: Table | None = None,
    scale: str = "response",
    *,
    select: Picks = None,
    exclude: TermLabels = None,
    level: float = 0.95,
    interval: str = "confidence",
    unconditional: bool = False,
    n_sim: int = 10_000,
) -> Estimates:
    """A gam's prediction for each row, with limits that are found on the scale of the link. `plot` draws the result.

    Parameters
    ----------
    object : gam
    data : DataFrame, optional
        By default, the rows of the fit.
    scale : str
        "response" or "link".
    select, exclude : str or list, optional
        The smooths to keep beside the parametric terms, or any terms to set to zero, such as "s(site)".
    level, interval, unconditional, n_sim
        As in `smooth_estimates`. Simultaneous limits hold for all the rows at once.

    Returns
    -------
    DataFrame
        The covariates, `fitted`, `se`, `lower_ci` and `upper_ci`, under the labels of the rows.

    Examples
    --------
    >>> fitted_values(gam("dist ~ s(speed)", data("cars")), {"speed": [10, 20]}).se.round(2).tolist()
    [3.24, 3.01]
    """
    fit = gam_state(object, "fitted_values")
    confidence = Confidence.of(fit, level, interval, unconditional, n_sim)
    is_response = match_choice(scale, _SCALES, "scale") == "response"
    rows = _Predicted.of(fit, data, select, exclude)
    eta = rows.matrix.times(fit.coefficients) + rows.offset
    errors, multiple = confidence.spread(rows.matrix, np.arange(len(fit.coefficients)))
    numbers = [eta, errors, eta - multiple * errors, eta + multiple * errors]
    if is_response:
        numbers = _on_response_scale(fit.family, *numbers)
    labels = rows.frame.rows
    stretch = Stretch({}, _covariates(fit, rows, data), [np.asarray(labels.result(values)) for values in numbers])
    title = "fitted value" if is_response else "linear predictor"
    return Estimates.of([stretch], "fitted", title, labels.padded().selected)


@public
def fitted_samples(
    object: Model[GamState],
    n: int = 1,
    data: Table | None = None,
    scale: str = "response",
    *,
    select: Picks = None,
    exclude: TermLabels = None,
    unconditional: bool = False,
) -> RowMatrix:
    """Draws of a gam's mean from the normal approximation to its posterior, on R's random stream.

    Parameters
    ----------
    object : gam
    n : int
        The number of draws.
    data, scale, select, exclude, unconditional
        As in `fitted_values`.

    Returns
    -------
    DataFrame or array
        A row for each row of the data, and a column for each draw. A column is one whole curve.

    References
    ----------
    Wood (2017), Generalized Additive Models, second edition, section 6.10.

    Examples
    --------
    >>> fitted_samples(gam("dist ~ s(speed)", data("cars")), 1000, data={"speed": [10, 20]}).shape
    (2, 1000)
    """
    fit = gam_state(object, "fitted_samples")
    is_response = match_choice(scale, _SCALES, "scale") == "response"
    rows = _Predicted.of(fit, data, select, exclude)
    draws = _mean_draws(fit, rows, n, unconditional, is_response)
    if is_response and not fit.family.is_on_response_scale:
        draws = _response(fit.family, draws.ravel())[0].reshape(draws.shape)
    return rows.labelled(draws)


@public
def posterior_samples(
    object: Model[GamState],
    n: int = 1,
    data: Table | None = None,
    *,
    weights: Numbers | None = None,
    select: Picks = None,
    exclude: TermLabels = None,
    unconditional: bool = False,
) -> RowMatrix:
    """Draws of a new response: one from the family around each draw of `fitted_samples`.

    Parameters
    ----------
    object : gam
    n, data, select, exclude, unconditional
        As in `fitted_samples`.
    weights : number or vector, optional
        The prior weights of the rows, or a binomial's trials. With `data`, a weighted fit needs them.

    Returns
    -------
    DataFrame or array
        A row for each row of the data, and a column for each draw. A binomial response is the share of successes, and
        a row without weight is NaN.

    Examples
    --------
    >>> posterior_samples(gam("dist ~ s(speed)", data("cars")), 200).shape
    (50, 200)
    """
    fit = gam_state(object, "posterior_samples")
    rows = _Predicted.of(fit, data, select, exclude)
    prior = _prior_weights(fit, rows.frame, weights, is_new=data is not None)
    counted = slice(None) if prior.all() else prior > 0
    with borrowed_stream():
        if fit.family.sampler(np.ones(0), np.ones(0), fit.scale) is None:
            raise ValueError(f"the {fit.family.family} family has no distribution to draw from; use fitted_samples()")
        draws = _mean_draws(fit, rows, n, unconditional, is_response=True)
        for some in row_blocks(len(draws), _BLOCK_ENTRIES // len(prior) + 1) if prior.any() else ():
            means = draws[some, counted]
            if not fit.family.validmu(means):
                raise ValueError(
                    f"under the {fit.family.link} link, a draw of the mean is outside the range of the "
                    f"{fit.family.family} family; fit with a link that keeps it inside, such as log"
                )
            draw = fit.family.sampler(means.ravel(), np.tile(prior[counted], len(means)), fit.scale)
            assert draw is not None
            draws[some, counted] = draw().reshape(means.shape)
    draws[:, prior == 0] = np.nan
    return rows.labelled(draws)


@dataclass(frozen=True, eq=False)
class _Predicted:
    """The complete rows to predict, with zeros in their `matrix` for the terms that are left out."""

    frame: ModelFrame
    matrix: ModelMatrix
    offset: np.ndarray
    mask: np.ndarray | None

    @classmethod
    def of(cls, fit: GamState, data: Table | None, select: Picks, exclude: TermLabels) -> Self:
        spans = term_spans(fit)
        chosen = chosen_spans(spans, None, exclude)
        if select is not None:
            unwanted = {smooth.label for smooth in fit.smooths} - {kept.label for kept in chosen_smooths(fit, select)}
            chosen = [span for span in chosen if span[0] not in unwanted]
        mask = None if len(chosen) == len(spans) else column_mask(fit, chosen)
        if data is None:
            frame, matrix, offset = fit.frame, fit.additive_terms.matrix_for(fit.frame), fit.frame.offset
        else:
            frame = new_frame(fit, data, "na.pass", mask)
            matrix, offset = prediction_matrix(fit, fit.additive_terms.on(frame, rounds=False)), formula_offset(frame)
        if not frame.n_rows:
            raise ValueError("data has no complete rows")
        kept = matrix if mask is None else matrix.transformed(np.diag(mask))
        return cls(frame, kept, np.zeros(frame.n_rows) if offset is None else offset, mask)

    def labelled(self, draws: np.ndarray) -> RowMatrix:
        rows = self.frame.rows
        return rows.result(draws.T, range(1, len(draws) + 1) if rows.has_labels else None)


def _covariates(fit: GamState, rows: _Predicted, data: Table | None) -> list[Column]:
    """The columns of new data that the prediction uses, or else the variables of the model frame."""
    used, labels = variables_of(fit, rows.mask, with_random=True), rows.frame.rows
    variables = [variable for variable in fit.spec.predictors if variable.expr in used]
    if data is not None:
        source, names = read_table(data, "data"), fit.spec.data_columns(variables) if variables else []
        columns = [source.column(name, copy=False) for name in names if name in source.positions]
        return [column for column in columns if column.values.ndim == 1]
    columns = [rows.frame[variable.expr] for variable in variables if rows.frame[variable.expr].values.ndim == 1]
    if not labels.pads:
        return columns
    padded = [(np.asarray(labels.pad(column.values)), column) for column in columns]
    return [Column(np.nan_to_num(x, nan=-1).astype(np.int32) if c.is_factor else x, c.type, c.name) for x, c in padded]


def _mean_draws(fit: GamState, rows: _Predicted, n: int, unconditional: bool, is_response: bool) -> np.ndarray:
    """One draw in each row."""
    n, n_rows = as_count(n, "n", minimum=1), rows.frame.n_rows
    require_memory(8 * n * n_rows, f"n={n} draws for {n_rows} rows")
    coefficients = fit.coefficients + normal_deviations(covariance_of(fit, unconditional), n)
    draws = np.empty((n, n_rows))
    for place, block in rows.matrix.blocks():
        np.matmul(coefficients, block.T, out=draws[:, place])
    if rows.offset.any():
        draws += rows.offset
    if is_response and not fit.family.link_function.is_identity:
        for some in row_blocks(n, _BLOCK_ENTRIES // n_rows + 1):
            draws[some] = fit.family.linkinv(draws[some])
    return draws


def _on_response_scale(
    family: Family, eta: np.ndarray, errors: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> list[np.ndarray]:
    if not family.valideta(np.zeros(1)):
        # The inverse of such a link turns or jumps at 0, so a limit stops there.
        lower, upper = np.where(eta > 0, np.maximum(lower, 0.0), lower), np.where((eta < 0) & (upper > 0), -0.0, upper)
    with np.errstate(divide="ignore"):
        (values, slopes), ends = _response(family, eta), [_response(family, end)[0] for end in (lower, upper)]
    return [values, errors * np.abs(slopes), *np.sort(ends, axis=0)]


def _response(family: Family, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, slopes = family.predicted_response(eta)
    if values.ndim > 1:
        raise ValueError("this family's response has a column for each class; use scale='link', or predict()")
    return values, slopes


def _prior_weights(fit: GamState, frame: ModelFrame, weights: Numbers | None, is_new: bool) -> np.ndarray:
    if weights is None:
        if not is_new:
            return fit.observed.prior
        may_be_weighted = fit.family.is_binomial or "weights" in fit.call.expressions
        if not np.isin(fit.observed.prior, (0, 1)).all() if fit.has_rows else may_be_weighted:
            raise ValueError("the fit has weights or binomial trials, so new rows need theirs: pass weights=")
        return np.ones(frame.n_rows)
    rows = frame.rows
    rows.align(weights, "weights")
    given = np.asarray(weights)
    if given.dtype.kind not in "fiu" or given.shape not in ((), (frame.n_rows,), (len(rows.selected),)):
        raise ValueError(f"weights must be one number, or one for each of the {len(rows.selected)} rows")
    values = np.broadcast_to(given[rows.kept] if given.size > frame.n_rows else given, frame.n_rows).astype(np.float64)
    if not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError("weights must be finite, and not negative")
    return values
