"""`glm_nb`: negative binomial regression, by turns of a fit at a fixed theta and an estimate of theta.

R stops both searches early, so its digits need its very steps.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from rflex.arguments import as_count, as_number, require_defaults, warn
from rflex.design.build import Rules, model_frame
from rflex.design.coded import Matrix, compact_matrix
from rflex.design.matrix import Coding
from rflex.families.calculus import polygamma
from rflex.families.exponential import poisson
from rflex.families.family import Family, Response
from rflex.families.known_negative_binomial import GlmNegativeBinomial
from rflex.formatting.rounding import signif
from rflex.hints import Data, NaAction, Numbers, Options, RowArgument, Subset
from rflex.language.call import Call, fitting_function
from rflex.language.expression import symbol
from rflex.linear.control import Control, control_options, glm_control
from rflex.linear.counts.model import NegBin, NegBinState
from rflex.linear.fit import check_solution, glm_rows, starting_values
from rflex.linear.irls import GlmFit, irls, null_deviance

THETA_TOLERANCE = 2.0**-13
_RULES = Rules("glm_nb", drops_unused_levels=True)


class Theta(NamedTuple):
    value: float
    error: float = math.nan
    warning: str | None = None


@fitting_function(
    "formula data weights subset na_action start etastart mustart control method model x y contrasts ... "
    "init_theta link"
)
def glm_nb(
    call: Call,
    /,
    formula: str,
    data: Data | None = None,
    *,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    start: Numbers | None = None,
    etastart: RowArgument | None = None,
    mustart: RowArgument | None = None,
    control: Options | None = None,
    method: str = "glm.fit",
    model: bool = True,
    x: bool = False,
    y: bool = True,
    contrasts: Options | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    trace: bool | int | None = None,
    init_theta: float | None = None,
    link: str = "log",
) -> NegBin:
    """Fit counts whose variance is mu + mu^2 / theta, with theta by maximum likelihood.

    Parameters
    ----------
    formula, data, weights, subset, na_action, start, etastart, mustart, control, method, model, x, y, contrasts
        As for `glm`. An offset goes in the formula.
    epsilon, maxit, trace
        As for `glm`; they also govern the turns. `trace` reports each turn, and from 2 each scoring step.
    init_theta : float, optional
        By default the start is a Poisson fit.
    link : str
        "log", "identity" or "sqrt".

    Returns
    -------
    A `glm` with the components `theta`, `SE_theta` and `twologlik`.

    References
    ----------
    Venables and Ripley (2002), Modern Applied Statistics with S, section 7.4. Lawless (1987), Negative binomial and
    mixed Poisson regression, Canadian Journal of Statistics 15, 209.

    Examples
    --------
    >>> round(glm_nb("upo3 ~ sbtp", data("ozone")).theta, 3)
    13.027
    """
    require_defaults("glm_nb", method=(method, "glm.fit"), model=(model, True))
    options = control_options(control, epsilon, maxit, trace)
    level = as_count(options.get("trace", 0), "trace")
    settings = Control(**glm_control(**{**options, "trace": level > 1}))
    first: Family = GlmNegativeBinomial.of(
        1 if init_theta is None else as_number(init_theta, "init_theta", above=0), link
    )
    frame = model_frame(_RULES, call.scope, formula, data, weights=weights, subset=subset, na_action=na_action)
    coding = Coding.of(frame.spec, contrasts)
    response, start, etastart = starting_values(call, frame, coding, first, start, etastart, mustart)
    if not response.weights @ response.y:
        raise ValueError("every count is zero, so theta cannot be estimated")
    if init_theta is None:
        first = poisson(first.link)
        response = response if mustart is not None else response._replace(mustart=response.y + 0.1)
    matrix = compact_matrix(coding, frame)
    found = irls(matrix, response, first, frame.offset, settings, start=start, etastart=etastart, warns=False)
    found, family, theta, likelihood = _alternate(matrix, response, frame.offset, found, first.link, settings, level)
    check_solution(found.solution, coding, True)

    # As in R, the call gains the estimate, from which a later fit starts.
    shown = call.changed({"init_theta": signif(theta.value, 10), "link": first.link}, {"link": symbol(first.link)})
    shown.scope = call.scope.kept()
    state = NegBinState(
        call=shown, spec=frame.spec, rows=frame.rows, coding=coding, solution=found.solution,
        per_row=glm_rows(frame, response, found), family=family, control=settings, deviance=found.deviance,
        null_deviance=null_deviance(response, family, frame.offset, coding.has_intercept, settings, found.mu),
        aic=2 * (found.solution.rank + 1 - likelihood),
        iterations=found.iterations, converged=found.converged, boundary=found.boundary,
        theta=theta.value, theta_error=theta.error, theta_warning=theta.warning,
    )  # fmt: skip
    return NegBin(state)


def _alternate(
    x: Matrix, response: Response, offset: np.ndarray | None, found: GlmFit, link: str, control: Control, trace: int
) -> tuple[GlmFit, Family, Theta, float]:
    """The last fit and its family, the last theta, and the log-likelihood at both."""
    used = response.weights > 0
    y, weights = response.y[used], response.weights[used]

    def likelihood_at(size: float, mu: np.ndarray) -> float:
        family = GlmNegativeBinomial.of(size, link)
        return -family.aic(y, weights, mu, weights, family.dev_resids(y, mu, weights).sum()) / 2

    theta = _theta(y, found.mu[used], weights, control.maxit)
    likelihood, unit = likelihood_at(theta.value, found.mu[used]), math.sqrt(2 * max(1, len(y) - found.solution.rank))
    for turn in range(1, control.maxit + 1):
        family, before = GlmNegativeBinomial.of(theta.value, link), (theta.value, likelihood)
        theta = _theta(y, found.mu[used], weights, control.maxit)  # R's theta lags one fit behind
        found = irls(x, response, family, offset, control, etastart=found.eta, warns=False)
        likelihood = likelihood_at(theta.value, found.mu[used])
        if trace:
            deviance = GlmNegativeBinomial.of(theta.value, link).dev_resids(y, found.mu[used], weights).sum()
            print(f"Theta({turn}) = {signif(theta.value):f}, 2(Ls - Lm) = {signif(deviance):f}", file=sys.stderr)
        if abs(likelihood - before[1]) / unit + abs(theta.value - before[0]) <= control.epsilon:
            break
    else:
        theta = theta._replace(warning="alternation limit reached")
    if theta.warning:
        warn(f"theta: {theta.warning}" + "; the counts may be no more variable than Poisson's" * (theta.value > 1000))
    if not found.converged:
        warn(f"glm.fit: algorithm did not converge in {found.iterations} iterations")
    return found, family, theta, likelihood


def _theta(y: np.ndarray, mu: np.ndarray, weights: np.ndarray, limit: int) -> Theta:
    """Newton's method on the likelihood at given means, from a moment estimate."""
    counts, which = np.unique(y, return_inverse=True)
    totals, total = np.bincount(which, weights), weights.sum()
    with np.errstate(all="ignore"):
        size = total / (weights @ (y / mu - 1) ** 2)
        information, change, steps, is_creeping = math.nan, math.inf, 1, False
        while steps < limit and (abs(change) > THETA_TOLERANCE or is_creeping):
            size, steps = abs(size), steps + (not is_creeping)
            near = 1 / (mu + size)
            excess = (y - mu) * near
            score = totals @ (polygamma(0, counts + size) - polygamma(0, size)) - weights @ (
                np.log1p(mu / size) + excess
            )
            information = totals @ (polygamma(1, size) - polygamma(1, counts + size))
            information -= weights @ (near * (mu / size + excess))
            change = score / information
            # One count with a tiny mean puts the start near 0. R stops there, though each step still doubles theta.
            # The climb from there does not count towards the limit.
            is_creeping = 0.1 * size < change <= (1 if is_creeping else THETA_TOLERANCE)
            size += change
        error = float(1 / np.sqrt(information))
    if not 0 < size < math.inf:
        raise ValueError(
            "theta has no finite positive estimate; if the counts are not overdispersed, use family=poisson"
        )
    return Theta(float(size), error, "iteration limit reached" if steps == limit else None)
