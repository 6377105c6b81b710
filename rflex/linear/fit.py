"""`lm` and `glm`: from a formula and data to a fitted model."""

import dataclasses
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from rflex.arguments import as_flag, as_number, held_warnings, require_defaults
from rflex.columns.column import Column
from rflex.columns.reading import is_partitioned, read_column
from rflex.design.alignment import finite_vector, on_fitted_rows
from rflex.design.build import Rules, model_frame
from rflex.design.coded import compact_matrix
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.families.exponential import as_family, gaussian
from rflex.families.family import Family, Response
from rflex.hints import Data, NaAction, Numbers, Options, RowArgument, RowResult, Subset
from rflex.language.call import Call, fitting_function
from rflex.linear.blocks import Block, held_blocks
from rflex.linear.control import Control, control_options, glm_control
from rflex.linear.glm_model import Glm, ScoredModel
from rflex.linear.irls import GlmFit, score, with_rows
from rflex.linear.least_squares import Solution, least_squares, linear_predictor
from rflex.linear.lm_model import Lm, MultipleLm
from rflex.linear.state import (
    GlmRows,
    LmState,
    MultipleLmState,
    RegressionRows,
    ScoredState,
)
from rflex.linear.totals import scored_state

if TYPE_CHECKING:
    from statsmodels.genmod import families

    from rflex.partitions.frame import SpreadFrame

FamilyArgument: TypeAlias = "Family | Callable[..., Family] | str | families.Family"
SingleResponse: TypeAlias = Lm | ScoredModel[ScoredState]
LM_RULES = Rules("lm", drops_unused_levels=True)
GLM_RULES = Rules("glm", drops_unused_levels=True)


@fitting_function("formula data subset weights na_action method model x y qr singular_ok contrasts offset")
def lm(
    call: Call,
    /,
    formula: str,
    data: Data | None = None,
    *,
    subset: Subset | None = None,
    weights: RowArgument | None = None,
    na_action: NaAction | None = None,
    method: str = "qr",
    model: bool = True,
    x: bool = False,
    y: bool = False,
    qr: bool = True,
    singular_ok: bool = True,
    contrasts: Options | None = None,
    offset: RowArgument | None = None,
    tol: float = 1e-7,
) -> Lm | Any:  # a MultipleLm for several responses, which no signature can tell from the formula
    """Fit a linear model by least squares.

    Parameters
    ----------
    formula : str
        R's formula, such as "log(y) ~ x * g". A `cbind()` on the left fits several responses.
    data : DataFrame, optional
        A Dask DataFrame need not fit in memory.
    subset, weights, offset : array, Series, or str holding an R expression
    na_action : function or str
        `na_omit` by default.
    singular_ok : bool
        Whether a column that earlier ones determine gets the coefficient NaN, or is an error.
    contrasts : dict, optional
        For each factor named, "contr.sum" or the like, or a matrix.
    tol : float
        The share of its norm that earlier columns must leave of a column, for it not to be aliased.
    method, model, qr, x, y
        The first three can only have their defaults. The components `x` and `y` are always there.

    Returns
    -------
    Lm
        The model, with R's components, such as `coefficients`, `residuals` and `fitted_values`.

    References
    ----------
    Chambers (1992), Linear models, chapter 4 of Statistical Models in S.

    Wilkinson and Rogers (1973), Symbolic description of factorial models for analysis of variance, Applied Statistics
    22.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> coef(fit).round(3).tolist()
    [-17.579, 3.932]
    """
    require_defaults("lm", method=(method, "qr"), model=(model, True), qr=(qr, True))
    tol = as_number(tol, "tol", minimum=0, maximum=1)
    frame, spread = _frames(LM_RULES, call, formula, data, weights, subset, offset, na_action)
    response = complete_response(frame)
    if response.is_factor:
        raise TypeError(f"the response {response.name} is a factor; use glm(..., family=binomial) or multinom()")
    coding = Coding.of(frame.spec, contrasts)
    if spread:
        from rflex.linear.spread import spread_lm

        if response.values.ndim > 1:
            raise NotImplementedError("lm fits one response at a time to a Dask frame")
        state = spread_lm(call, spread, coding, tol)
        check_solution(state.solution, coding, singular_ok)
        return Lm(state)
    if not response.type.names or len(response.type.names) == 1:
        return Lm(_fit_lm(call, frame, coding, response.values.ravel(), tol, singular_ok))
    fits = [_fit_lm(call, frame, coding, values.copy(), tol, singular_ok) for values in response.values.T]
    names = list(response.type.names)
    return MultipleLm(MultipleLmState(call=call, spec=frame.spec, rows=frame.rows, fits=fits, response_names=names))


def _frames(
    rules: Rules, call: Call, formula: str, data: Data | None, weights: RowArgument | None, subset: Subset | None,
    offset: RowArgument | None, na_action: NaAction | None,
) -> "tuple[ModelFrame, SpreadFrame | None]":  # fmt: skip
    """The model frame; or for a Dask frame some rows of it, and the whole."""
    if not is_partitioned(data):
        return model_frame(
            rules, call.scope, formula, data, weights=weights, subset=subset, offset=offset, na_action=na_action
        ), None
    from rflex.partitions.frame import spread_frame

    spread = spread_frame(
        rules, call, formula, data, weights=weights, subset=subset, offset=offset, na_action=na_action
    )
    return spread.some, spread


def _fit_lm(call: Call, frame: ModelFrame, coding: Coding, y: np.ndarray, tol: float, singular_ok: bool) -> LmState:
    if frame.response is not None and frame.response.values.ndim > 1:
        frame = dataclasses.replace(frame, response=Column(y, name=frame.response.name))
    x = compact_matrix(coding, frame)
    solution = least_squares(x, y if frame.offset is None else y - frame.offset, frame.weights, tol)
    check_solution(solution, coding, singular_ok)
    eta = linear_predictor(x, solution.coefficients, frame.offset)
    if solution.rank == (len(y) if frame.weights is None else np.count_nonzero(frame.weights)):
        # The fit passes through every row, and what is left is rounding.
        eta = y.copy() if frame.weights is None else np.where(frame.weights > 0, y, eta)
    per_row = RegressionRows(frame=frame, eta=eta)
    return LmState(call=call, spec=frame.spec, rows=frame.rows, coding=coding, solution=solution, per_row=per_row)


def complete_response(frame: ModelFrame) -> Column:
    """The response, once it is known that no missing value was passed."""
    frame.require_complete("least squares")
    if frame.offset is not None and frame.offset.ndim > 1:
        raise ValueError("the offset must be a vector, with one number for each row")
    assert frame.response is not None
    return frame.response


def check_solution(solution: Solution, coding: Coding, singular_ok: bool) -> None:
    if not math.isfinite(np.add.reduce(solution.triangle, axis=None)):
        raise ValueError("the weighted columns of the model matrix are too large to square; rescale the variables")
    if not as_flag(singular_ok, "singular_ok") and solution.rank < len(coding.names):
        first = coding.names[int(np.isnan(solution.coefficients).argmax())]
        raise ValueError(f"singular fit encountered: the columns before {first!r} determine it")


@fitting_function(
    "formula family data weights subset na_action start etastart mustart offset control model method x y singular_ok "
    "contrasts"
)
def glm(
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
    offset: RowArgument | None = None,
    control: Options | None = None,
    model: bool = True,
    method: str = "glm.fit",
    x: bool = False,
    y: bool = True,
    singular_ok: bool = True,
    contrasts: Options | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    trace: bool | None = None,
) -> Glm:
    """Fit a generalized linear model by iteratively reweighted least squares.

    Parameters
    ----------
    formula : str
        R's formula. A binomial response is a factor, 0/1 values, proportions or `cbind(successes, failures)`.
    data : DataFrame, optional
        A Dask DataFrame need not fit in memory.
    family : function, family, str or statsmodels family
        As in `binomial`, `binomial(link="probit")` or "binomial".
    weights, subset, offset, na_action, singular_ok, contrasts, model, method, x, y
        As for `lm`.
    start : array, optional
        Coefficients to start from.
    etastart, mustart : array or str, optional
        A linear predictor, or means, to start from.
    control : dict, optional
        From `glm_control`, whose `epsilon`, `maxit` and `trace` may also be given directly.

    Returns
    -------
    Glm
        The model, with R's components, such as `coefficients`, `deviance` and `aic`.

    References
    ----------
    Nelder and Wedderburn (1972), Generalized linear models, Journal of the Royal Statistical Society A 135.

    McCullagh and Nelder (1989), Generalized Linear Models, second edition.

    Examples
    --------
    >>> fit = glm("am ~ wt", data("mtcars"), family=binomial)
    >>> predict(fit, {"wt": [2.5, 3.5]}, type="response").round(3).tolist()
    [0.879, 0.115]
    """
    refuse_family_as_data(data)
    require_defaults("glm", method=(method, "glm.fit"), model=(model, True))
    options = control_options(control, epsilon, maxit, trace)
    settings = Control(**glm_control(**options)) if options else Control()
    family = as_family(family)
    if is_partitioned(data) and not (etastart is None and mustart is None):
        raise NotImplementedError("etastart and mustart are not implemented for a Dask frame; give start=")
    frame, spread = _frames(GLM_RULES, call, formula, data, weights, subset, offset, na_action)
    coding = Coding.of(frame.spec, contrasts)
    if spread:
        from rflex.linear.spread import spread_glm

        with held_warnings():  # the partitions give them
            start = starting_values(call, frame, coding, family, start, None, None)[1]
        state = spread_glm(call, spread, coding, family, settings, start)
        check_solution(state.solution, coding, singular_ok)
        return Glm(state)
    response, start, etastart = starting_values(call, frame, coding, family, start, etastart, mustart)
    rows = Block(compact_matrix(coding, frame), response, frame.offset, etastart)
    blocks = held_blocks(rows)
    found = with_rows(score(blocks, family, settings, start), rows, blocks)
    check_solution(found.solution, coding, singular_ok)
    likelihood = family.aic(response.y, response.trials, found.mu, response.weights, found.deviance)
    state = scored_state(
        blocks, found, settings, likelihood, glm_rows(frame, response, found),
        call=call, spec=frame.spec, rows=frame.rows, coding=coding,
    )  # fmt: skip
    return Glm(state)


def glm_rows(frame: ModelFrame, response: Response, found: GlmFit) -> GlmRows:
    return GlmRows(
        frame=frame, eta=found.eta, response=response.y, prior_weights=response.weights,
        working_weights=found.working_weights, working_response=found.working_response,
    )  # fmt: skip


def refuse_family_as_data(data: object) -> None:
    if callable(data) or isinstance(data, Family):
        raise TypeError("the second argument is the data; give the family by name, as in family=binomial")


def starting_values(
    call: Call,
    frame: ModelFrame,
    coding: Coding,
    family: Family,
    start: Numbers | None,
    etastart: RowArgument | None,
    mustart: RowArgument | None,
) -> tuple[Response, np.ndarray | None, np.ndarray | None]:
    """The prepared response with its starting means, and the checked `start` and `etastart`."""
    has_start = not (start is None and etastart is None and mustart is None)
    response = family.prepare(complete_response(frame), frame.weights, has_start=has_start)
    if not response.weights.any():
        raise ValueError("every row has the weight zero, or no successes and no failures")
    if start is not None:
        start = finite_vector(read_column(np.atleast_1d(start), "start"), "start")
        if len(start) != len(coding.names):
            raise ValueError(f"start has {len(start)} values; it needs one for each of {', '.join(coding.names)}")
    if etastart is not None:
        etastart = finite_vector(on_fitted_rows(call, frame.spec, frame.rows, etastart, "etastart"), "etastart")
    if mustart is not None:
        means = on_fitted_rows(call, frame.spec, frame.rows, mustart, "mustart")
        response = response._replace(mustart=finite_vector(means, "mustart"))
    return response, start, etastart


def rstandard(model: SingleResponse, type: str | None = None) -> RowResult:
    """The residuals of an `lm` or `glm`, scaled to unit variance.

    Parameters
    ----------
    model : model
    type : str, optional
        "sd.1" or "predictive" for an `lm`; "deviance" or "pearson" for a `glm`.

    Returns
    -------
    Series, DataFrame or ndarray
        A result for each row, under its label if the rows have labels.

    References
    ----------
    Belsley, Kuh and Welsch (1980), Regression Diagnostics.

    Examples
    --------
    >>> rstandard(lm("dist ~ speed", data("cars"))).head(2).round(3).tolist()
    [0.266, 0.819]
    """
    return _single_response(model, "rstandard").rstandard(*[] if type is None else [type])


def rstudent(model: SingleResponse) -> RowResult:
    """The residuals of an `lm` or `glm`, each standardized by the fit without its row.

    Parameters
    ----------
    model : model

    Returns
    -------
    Series, DataFrame or ndarray
        A result for each row, under its label if the rows have labels.

    References
    ----------
    Belsley, Kuh and Welsch (1980), Regression Diagnostics.

    Examples
    --------
    >>> rstudent(lm("dist ~ speed", data("cars"))).head(2).round(3).tolist()
    [0.263, 0.816]
    """
    return _single_response(model, "rstudent").rstudent()


def _single_response(model: object, function: str) -> SingleResponse:
    if not isinstance(model, Lm | ScoredModel):
        raise TypeError(f"{function}() needs a model from lm or glm with one response; got a {type(model).__name__}")
    return model
