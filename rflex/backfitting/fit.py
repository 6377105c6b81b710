"""`backfit`: from a formula and data to an additive model fitted by backfitting."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, as_options, require_defaults, warn
from rflex.backfitting.curves import Curve
from rflex.backfitting.missing import asks_to_fill, fill_terms, usable_rows
from rflex.backfitting.model import Backfit
from rflex.backfitting.state import BackfitRows, BackfitState, ScoringControl, fitting_matrix
from rflex.backfitting.terms import BUILT_IN, SmoothingFunction, SmoothTerm, read_term, variables_of
from rflex.design.build import Rules, model_frame
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.families.exponential import as_family, gaussian
from rflex.families.family import Response
from rflex.hints import Data, NaAction, Numbers, Options, RowArgument, Subset
from rflex.language.call import Call, fitting_function
from rflex.language.expression import function_name
from rflex.linear.fit import FamilyArgument, refuse_family_as_data, starting_values
from rflex.linear.irls import null_deviance
from rflex.linear.least_squares import linear_predictor, spans_constant

if TYPE_CHECKING:
    from rflex.backfitting.scoring import LocalScoring

SPECIALS = (*BUILT_IN, "random", "te", "ti", "t2")


@fitting_function(
    "formula family data weights subset na_action start etastart mustart control model method x y", shown_as="gam"
)
def backfit(
    call: Call,
    /,
    formula: str,
    data: Data | None = None,
    *,
    family: FamilyArgument = gaussian,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    start: Numbers | None = None,
    etastart: RowArgument | None = None,
    mustart: RowArgument | None = None,
    control: Options | None = None,
    model: bool = True,
    method: str = "glm.fit",
    x: bool = False,
    y: bool = True,
    contrasts: Options | None = None,
    epsilon: float | None = None,
    bf_epsilon: float | None = None,
    maxit: int | None = None,
    bf_maxit: int | None = None,
    trace: bool | None = None,
    smoothers: Mapping[str, SmoothingFunction] | None = None,
    offset: None = None,
) -> Backfit:
    """Fit a generalized additive model by backfitting, as `gam` of R's package gam does. You choose the smoothness.

    Parameters
    ----------
    formula : str
        Besides linear terms: `s(x, df=4)` or `s(x, spar=)`, a smoothing spline; and `lo(x, span=0.5, degree=1)` or
        `lo(x, z)`, a local regression.
    data, family, weights, subset, na_action, start, etastart, mustart, contrasts, model, method, x, y
        As for `glm`. An offset goes in the formula, as `offset(...)`. `na_action` may be `na_gam_replace` too.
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

    Returns
    -------
    Backfit
        The model, with R's components. `summary` gives its two tables of analysis of variance.

    References
    ----------
    Hastie and Tibshirani (1990), Generalized Additive Models.

    Hastie (1992), Generalized additive models, chapter 7 of Statistical Models in S.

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
    from rflex.backfitting.scoring import LocalScoring, score
    from rflex.backfitting.smoothers import smoother_for

    refuse_family_as_data(data)
    require_defaults("backfit", method=(method, "glm.fit"), model=(model, True))
    if offset is not None:
        raise TypeError("backfit() takes no offset=; put offset(...) in the formula")
    direct = dict(zip(ScoringControl._fields, (epsilon, bf_epsilon, maxit, bf_maxit, trace)))
    settings, family, own = _settings(control, direct), as_family(family), _own_smoothers(smoothers)
    rules = Rules("backfit", drops_unused_levels=True, specials=dict.fromkeys([*SPECIALS, *own], variables_of))
    fills = asks_to_fill(na_action)
    action = "na.pass" if fills else na_action
    frame = model_frame(rules, call.scope, formula, data, weights=weights, subset=subset, na_action=action)
    frame = usable_rows(frame) if fills else frame
    smooths = _read_terms(call, frame, own)
    inputs = [term.inputs(frame) for term in smooths]
    if fills:
        fill_terms(frame)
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
        working = [smoother_for(term, x, own, response.weights > 0) for term, x in zip(smooths, inputs)]
        return LocalScoring(matrix, working, kind, settings)

    scoring = score(fresh, response, family, frame.offset, etastart)
    curves, per_row = _finish(scoring, frame, response)
    with np.errstate(all="ignore"):
        mu = scoring.mu if response.weights.all() else family.linkinv(per_row.eta)
    likelihood = family.aic(response.y, response.trials, mu, response.weights, scoring.deviance)
    df = scoring.solution.rank + float((per_row.variance_factors * scoring.weights).sum())
    state = BackfitState(
        call=call, spec=frame.spec, rows=frame.rows, coding=coding, solution=scoring.solution, per_row=per_row,
        family=family, deviance=scoring.deviance, null_deviance=null_deviance(response, family),
        aic=likelihood + 2 * df, iterations=scoring.steps, converged=scoring.converged, method=kind, control=settings,
        smooth_terms=smooths, curves=curves, history=scoring.history, fills_missing=fills,
    )  # fmt: skip
    if df >= state.n_used:
        warn("the residual degrees of freedom are not positive: the terms have more df than there are rows")
    return Backfit(state)


def _settings(control: Options | None, direct: Options) -> ScoringControl:
    given = as_options(control, direct, "control") | {
        name: value for name, value in direct.items() if value is not None
    }
    for name, value in given.items():
        if name == "trace":
            given[name] = as_flag(value, name)
        else:
            given[name] = as_count(value, name, minimum=1) if "maxit" in name else as_number(value, name, above=0)
    return ScoringControl(**given)


def _own_smoothers(smoothers: Mapping[str, SmoothingFunction] | None) -> Mapping[str, SmoothingFunction]:
    if smoothers is None:
        return {}
    if not isinstance(smoothers, Mapping) or not all(map(callable, smoothers.values())):
        raise TypeError("smoothers must be a dict from names to functions, such as {'low': lowess}")
    if taken := [name for name in smoothers if name in (*SPECIALS, "offset")]:
        raise ValueError(f"the name {taken[0]!r} has a meaning in formulas already; give your smoother another")
    return smoothers


def _read_terms(call: Call, frame: ModelFrame, own: Mapping[str, SmoothingFunction]) -> list[SmoothTerm]:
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
    if not spans_constant(matrix, 1e-7):
        raise ValueError("a model with smooth terms needs an intercept; remove the '- 1' or '+ 0' from the formula")


def _finish(scoring: "LocalScoring", frame: ModelFrame, response: Response) -> tuple[dict[str, Curve], BackfitRows]:
    curves, eta = {}, scoring.eta
    residuals = scoring.target - scoring.total if scoring.lagging_residuals is None else scoring.lagging_residuals
    remainders, variance_factors = np.empty((2, len(scoring.smoothers), len(eta)))
    for j, smoother in enumerate(scoring.smoothers):
        curve, factors = smoother.finish(smoother.updater.partial_residuals(scoring.target, scoring.total))
        curves[smoother.term.label] = curve
        smoother.values.take(smoother.group, out=remainders[j])
        factors.take(smoother.group, out=variance_factors[j])
        if (idle := smoother.left_out) is not None:
            # The rows that a smoother left out get their values on its curve.
            values = curve.at(smoother.term.inputs(frame)[:, idle])
            eta[idle] += values - remainders[j, idle]
            residuals[idle] -= values - remainders[j, idle]
            remainders[j, idle], variance_factors[j, idle] = values, 0
    return curves, BackfitRows(
        frame=frame, eta=eta, response=response.y, prior_weights=response.weights, working_weights=scoring.weights,
        working_residuals=residuals, remainders=remainders, variance_factors=variance_factors,
    )  # fmt: skip
