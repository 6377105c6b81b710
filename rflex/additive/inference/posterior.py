"""A gam's whole predictions with their limits, and draws of them and of new responses."""

from __future__ import annotations

import numpy as np

from rflex.additive.inference.confidence import Confidence
from rflex.additive.inference.estimates import Estimates, Stretch
from rflex.additive.inference.predicted import Predicted
from rflex.additive.predict import TermLabels, covariance_of
from rflex.additive.state import GamState, gam_state
from rflex.additive.tools.sampling import normal_deviations
from rflex.arguments import as_count, match_choice, public
from rflex.base.random import borrowed_stream
from rflex.hints import Numbers, Picks, RowMatrix, Table
from rflex.model import Model
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import row_blocks, single_threaded_blas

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
        The covariates, `fitted`, `se`, `lower_ci` and `upper_ci`, under the labels of the rows. Where `predict` gives
        several columns, as for `gaulss`, the rows come once for each, and `parameter` numbers it from 1.

    References
    ----------
    Wood (2017), Generalized Additive Models: An Introduction with R, second edition.

    Examples
    --------
    >>> fitted_values(gam("dist ~ s(speed)", data("cars")), {"speed": [10, 20]}).se.round(2).tolist()
    [3.24, 3.01]
    """
    fit = gam_state(object, "fitted_values")
    confidence = Confidence.of(fit, level, interval, unconditional, n_sim)
    is_response, rows = _is_response(fit, scale), Predicted.of(fit, data, select, exclude)
    eta = [rows.predictor(number, fit.coefficients[None])[0] for number in range(len(rows.masks))]
    columns = _response_limits(rows, eta, confidence) if is_response else _link_limits(rows, eta, confidence)
    labels, covariates, stretches = rows.frame.rows, rows.covariates(), []
    for number, numbers in enumerate(columns, 1):
        keys = {"parameter": number} if len(columns) > 1 else {}
        stretches.append(Stretch(dict(keys), covariates, [np.asarray(labels.result(values)) for values in numbers]))
    index = labels.padded().selected
    index = index.append([index] * (len(columns) - 1)) if len(columns) > 1 else index
    return Estimates.of(stretches, "fitted", "fitted value" if is_response else "linear predictor", index)


@public
def fitted_samples(
    object: Model[GamState],
    n: int = 1,
    data: Table | None = None,
    scale: str = "response",
    *,
    parameter: int = 1,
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
    parameter : int
        Which column of the prediction to draw, where there are several.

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
    is_response, rows = _is_response(fit, scale), Predicted.of(fit, data, select, exclude)
    family, n_predictors = fit.family, len(rows.masks)
    count = len(family.predictions(*np.ones((n_predictors, 1)))) if is_response else n_predictors
    column = as_count(parameter, "parameter", minimum=1, maximum=count) - 1
    eta = _predictor_draws(rows, n, unconditional)
    if not is_response:
        return rows.labelled(eta[column])
    if n_predictors > 1 or family.link != "identity" or not family.is_on_response_scale:
        for some in _batches(eta[0]):
            values = family.predictions(*(draws[some].ravel() for draws in eta))[column]
            eta[0][some] = values.reshape(-1, rows.frame.n_rows)
    return rows.labelled(eta[0])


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

    References
    ----------
    Wood (2017), Generalized Additive Models: An Introduction with R, second edition.

    Examples
    --------
    >>> posterior_samples(gam("dist ~ s(speed)", data("cars")), 200).shape
    (50, 200)
    """
    fit = gam_state(object, "posterior_samples")
    rows, family = Predicted.of(fit, data, select, exclude), fit.family
    prior = rows.prior_weights(weights)
    counted = slice(None) if prior.all() else prior > 0
    one_row = np.ones((len(rows.masks), 1))
    if family.has_baseline or family.sampler(family.means_at(*one_row), np.ones(1), fit.scale) is None:
        raise ValueError(f"the {family.family} family has no distribution to draw from; use fitted_samples()")
    with borrowed_stream():
        eta = _predictor_draws(rows, n, unconditional)
        responses = eta[0]
        for some in _batches(responses) if prior.any() else ():
            means, count = family.means_at(*(draws[some, counted].ravel() for draws in eta)), len(responses[some])
            if not family.validmu(means):
                raise ValueError(
                    f"under the {family.link} link, a draw of the mean is outside the range of the "
                    f"{family.family} family; fit with a link that keeps it inside, such as log"
                )
            draw = family.sampler(means, np.tile(prior[counted], count), fit.scale)
            assert draw is not None
            responses[some, counted] = draw().reshape(count, -1)
    responses[:, prior == 0] = np.nan
    return rows.labelled(responses)


def _is_response(fit: GamState, scale: str) -> bool:
    is_response = match_choice(scale, _SCALES, "scale") == "response"
    if is_response and fit.family.has_baseline:
        raise ValueError("survival depends on the baseline hazard too; use scale='link', or predict(type='response')")
    return is_response


def _predictor_draws(rows: Predicted, n: int, unconditional: bool) -> list[np.ndarray]:
    """For each linear predictor, one draw in each row."""
    fit, n, n_rows = rows.fit, as_count(n, "n", minimum=1), rows.frame.n_rows
    require_memory(8 * n * n_rows * len(rows.masks), f"n={n} draws for {n_rows} rows")
    # The products are thin, so BLAS's threads would only wait for memory.
    with single_threaded_blas():
        coefficients = fit.coefficients + normal_deviations(covariance_of(fit, unconditional), n)
        return [rows.predictor(number, coefficients) for number in range(len(rows.masks))]


def _batches(draws: np.ndarray) -> list[slice]:
    return row_blocks(len(draws), _BLOCK_ENTRIES // draws.shape[1] + 1)


def _link_limits(rows: Predicted, eta: list[np.ndarray], confidence: Confidence) -> list[list[np.ndarray]]:
    """The values, standard errors and limits of each linear predictor."""
    columns, every = [], np.arange(len(rows.fit.coefficients))
    for values, mask in zip(eta, rows.masks):
        errors, multiple = confidence.spread(rows.matrix if mask.all() else rows.matrix.masked(mask), every)
        columns.append([values, errors, values - multiple * errors, values + multiple * errors])
    return columns


def _response_limits(rows: Predicted, eta: list[np.ndarray], confidence: Confidence) -> list[list[np.ndarray]]:
    """Limits are those of a predictor, transformed, if each column has its own; otherwise by the delta method."""
    family = rows.fit.family
    values, slopes = family.predictions(*eta), family.prediction_slopes(*eta)
    if not family.predicts_parameters or len(values) != len(eta):
        return [_delta_limits(rows, own, own_slopes, confidence) for own, own_slopes in zip(values, slopes)]
    middle, errors, lower, upper = np.swapaxes(_link_limits(rows, eta, confidence), 0, 1)
    if not family.valideta(np.zeros(1)):
        # The inverse of such a link turns or jumps at 0, so a limit stops there.
        lower, upper = (
            np.where((middle > 0) & (lower < 0), 0.0, lower),
            np.where((middle < 0) & (upper > 0), -0.0, upper),
        )
    with np.errstate(divide="ignore"):
        ends = zip(family.predictions(*lower), family.predictions(*upper))
    return [
        [values[k], errors[k] * np.abs(slopes[k][k]), np.minimum(*pair), np.maximum(*pair)]
        for k, pair in enumerate(ends)
    ]


def _delta_limits(
    rows: Predicted, values: np.ndarray, slopes: list[np.ndarray], confidence: Confidence
) -> list[np.ndarray]:
    """Of a function of the predictors with these `slopes` in them."""
    by_predictor, masks = np.column_stack(slopes), rows.masks
    gradient = rows.matrix.scaled(lambda some: by_predictor[some] @ masks)
    errors, multiple = confidence.spread(gradient, np.arange(masks.shape[1]))
    ends = np.clip([values - multiple * errors, values + multiple * errors], *rows.fit.family.response_bounds)
    return [values, errors, *ends]
