"""`backfit`: from a formula and data to an additive model fitted by backfitting."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, as_options, require_defaults, warn
from rflex.backfitting.model import Backfit, fitting_matrix
from rflex.backfitting.terms import BUILT_IN, SmoothTerm, read_term, variables_of
from rflex.design.build import Rules, model_frame
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.families.exponential import Response, as_family, gaussian
from rflex.language.call import Call, fitting_function
from rflex.language.expression import function_name
from rflex.linear.fit import refuse_family_as_data, starting_values
from rflex.linear.irls import null_deviance
from rflex.linear.least_squares import least_squares, linear_predictor

if TYPE_CHECKING:
    from rflex.backfitting.scoring import Control, LocalScoring

SPECIALS = (*BUILT_IN, "random", "te", "ti", "t2")


@fitting_function(
    "formula family data weights subset na_action start etastart mustart control model method x y", shown_as="gam"
)
def backfit(
    call: Call,
    /,
    formula: str,
    data: Any = None,
    *,
    family: Any = gaussian,
    weights: Any = None,
    subset: Any = None,
    na_action: Any = None,
    start: Any = None,
    etastart: Any = None,
    mustart: Any = None,
    control: Any = None,
    model: bool = True,
    method: str = "glm.fit",
    x: bool = False,
    y: bool = True,
    contrasts: Any = None,
    epsilon: float | None = None,
    bf_epsilon: float | None = None,
    maxit: int | None = None,
    bf_maxit: int | None = None,
    trace: bool | None = None,
    smoothers: Mapping[str, Callable[..., Any]] | None = None,
    offset: None = None,
) -> Backfit:
    """Fit a generalized additive model by backfitting, as `gam` of R's package gam does. You choose the smoothness.

    Parameters
    ----------
    formula : str
        Besides linear terms: `s(x, df=4)` or `s(x, spar=)`, a smoothing spline; and `lo(x, span=0.5, degree=1)` or
        `lo(x, z)`, a local regression.
    data, family, weights, subset, na_action, start, etastart, mustart, contrasts, model, method, x, y
        As for `glm`. An offset goes in the formula, as `offset(...)`.
    control : dict, optional
        From `gam_control`. Its settings may also be given directly:
    epsilon, maxit : 1e-7 and 30
        The tolerance and the limit of the local scoring steps.
    bf_epsilon, bf_maxit : 1e-7 and 30
        Those of the backfitting sweeps within a step.
    trace : bool
        Print the deviance after each step.
    smoothers : dict, optional
        Your own smoothers, under the names that the formula calls them by. Each is called as `f(x, y)` with x in
        ascending order, with the term's named arguments, and with weights if it has an argument `w`, `wt` or `weights`.
        It returns the smooth at x, or an object with `x` and `y`.

    Examples
    --------
    >>> ozone = data("ozone")
    >>> fit = backfit("upo3 ~ s(sbtp, 4) + lo(hmdt, span=0.7)", ozone)
    >>> fit.nl_df.round(1).tolist()
    [3.0, 1.4]
    >>> own = backfit("upo3 ~ low(sbtp, f=0.5) + low(hmdt)", ozone, smoothers={"low": lowess})
    >>> list(own.sweeps.columns)
    ['step', 'sweep', 'criterion', 'low(sbtp, f = 0.5)', 'low(hmdt)']
    """
    from rflex.backfitting.scoring import Control, LocalScoring, score
    from rflex.backfitting.smoothers import smoother_for

    refuse_family_as_data(data)
    require_defaults("backfit", method=(method, "glm.fit"), model=(model, True))
    if offset is not None:
        raise TypeError("backfit() takes no offset=; put offset(...) in the formula")
    direct = dict(zip(Control._fields, (epsilon, bf_epsilon, maxit, bf_maxit, trace)))
    settings, family, own = _settings(control, direct), as_family(family), _own_smoothers(smoothers)
    rules = Rules("backfit", drops_unused_levels=True, specials=dict.fromkeys([*SPECIALS, *own], variables_of))
    frame = model_frame(rules, call.scope, formula, data, weights=weights, subset=subset, na_action=na_action)
    smooths = _read_terms(call, frame, own)
    coding = Coding.of(frame.spec, contrasts)
    response, start, etastart = starting_values(call, frame, coding, family, start, etastart, mustart)

    kinds = {term.kind for term in smooths}
    kind = "lm.wfit" if not kinds else f"{min(kinds)}.wam" if kinds in ({"s"}, {"lo"}) else "general.wam"
    matrix = fitting_matrix(coding, frame, [term.label for term in smooths if kind == "s.wam"])
    if smooths and not coding.has_intercept:
        _require_constant(matrix)
    if etastart is None and start is not None:
        etastart = linear_predictor(matrix, start, frame.offset)

    def fresh() -> LocalScoring:
        working = [smoother_for(term, term.inputs(frame), own, response.weights > 0) for term in smooths]
        return LocalScoring(matrix, working, kind, settings)

    scoring = score(fresh, response, family, frame.offset, etastart)
    fit = Backfit(call, frame, coding, scoring.solution, scoring.eta)
    fit.family, fit.smooth_terms, fit.method = family, smooths, kind
    _fill_components(fit, scoring, response)
    return fit


def _settings(control: Any, direct: dict[str, Any]) -> "Control":
    from rflex.backfitting.scoring import Control

    given = as_options(control, direct, "control") | {
        name: value for name, value in direct.items() if value is not None
    }
    for name, value in given.items():
        if name == "trace":
            given[name] = as_flag(value, name)
        else:
            given[name] = as_count(value, name, minimum=1) if "maxit" in name else as_number(value, name, above=0)
    return Control(**given)


def _own_smoothers(smoothers: Any) -> Mapping[str, Callable[..., Any]]:
    if smoothers is None:
        return {}
    if not isinstance(smoothers, Mapping) or not all(map(callable, smoothers.values())):
        raise TypeError("smoothers must be a dict from names to functions, such as {'low': lowess}")
    if taken := [name for name in smoothers if name in (*SPECIALS, "offset")]:
        raise ValueError(f"the name {taken[0]!r} has a meaning in formulas already; give your smoother another")
    return smoothers


def _read_terms(call: Call, frame: ModelFrame, own: Mapping[str, Any]) -> list[SmoothTerm]:
    """Give each smooth its columns in the frame. Returns them in the order of a sweep."""
    formula, smooths = frame.terms, []
    for position in sorted({position for term in formula.terms for position in term}):
        variable = formula.variables[position]
        if function_name(variable.expr) in (*BUILT_IN, *own):
            smooths.append(term := read_term(variable.expr, variable.label, call.scope))
            frame.columns[term.expr] = term.column(frame)
            frame.spec.types[term.expr] = frame.columns[term.expr].type
            if any(position in other and len(other) > 1 for other in formula.terms):
                raise ValueError(
                    f"backfit() cannot smooth inside an interaction, where {term.label} would be a straight line; use "
                    "gam() with s(x, by=g), lo(x, z) for a surface, or the plain variable in the interaction"
                )
    kinds = {"s": 0, "lo": 1}
    return sorted(smooths, key=lambda term: (kinds.get(term.kind, 2), formula.labels.index(term.label)))


def _require_constant(matrix: np.ndarray) -> None:
    ones = np.ones(len(matrix))
    if np.abs(linear_predictor(matrix, least_squares(matrix, ones).coefficients) - 1).max() > 1e-7:
        raise ValueError("a model with smooth terms needs an intercept; remove the '- 1' or '+ 0' from the formula")


def _fill_components(fit: Backfit, scoring: "LocalScoring", response: Response) -> None:
    family, weights, n = fit.family, scoring.weights, len(scoring.eta)
    fit.response, fit.prior, fit.mu, fit.working_weights = response.y, response.weights, scoring.mu, weights
    fit.deviance, fit.converged, fit.steps = scoring.deviance, scoring.converged, scoring.steps
    fit.limits, fit.history = scoring.control._asdict(), vars(scoring.history)
    fit.curves = {}
    fit.remainders, fit.variance_factors = np.empty((2, len(scoring.smoothers), n))
    for j, smoother in enumerate(scoring.smoothers):
        curve, factors = smoother.finish(smoother.updater.partial_residuals(scoring.target, scoring.total))
        fit.curves[smoother.term.label] = curve
        smoother.values.take(smoother.group, out=fit.remainders[j])
        factors.take(smoother.group, out=fit.variance_factors[j])
    fit.working_residuals = scoring.target - scoring.total
    if not response.weights.all():
        _predict_idle_rows(fit, scoring)
    fit.null_deviance = null_deviance(response, family)
    likelihood = family.aic(response.y, response.trials, fit.mu, response.weights, fit.deviance)
    fit.aic = likelihood + 2 * (fit.rank + float(fit.smooth_df.sum()))
    if fit.df_residual <= 0:
        warn("the residual degrees of freedom are not positive: the terms have more df than there are rows")


def _predict_idle_rows(fit: Backfit, scoring: "LocalScoring") -> None:
    """Give the rows that a smoother left out their values on its curve."""
    for smoother, remainders, factors in zip(scoring.smoothers, fit.remainders, fit.variance_factors):
        if (idle := smoother.left_out) is not None:
            values = fit.curves[smoother.term.label].at(smoother.term.inputs(fit.frame)[:, idle])
            fit.eta[idle] += values - remainders[idle]
            fit.working_residuals[idle] -= values - remainders[idle]
            remainders[idle], factors[idle] = values, 0
    with np.errstate(all="ignore"):
        fit.mu = fit.family.linkinv(fit.eta)
