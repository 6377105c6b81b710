"""The front door: `earth` checks its arguments, and runs the passes, the GLMs and the cross-validation in turn."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from rflex import hints
from rflex.arguments import as_count, as_flag, as_number, match_choice
from rflex.design.build import Rules, formula_or_xy, is_formula, model_frame, xy_frame
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.design.missing import na_action_name
from rflex.hints import Data, NaAction, Numbers, RowArgument, Subset
from rflex.language.call import Call, fitting_function
from rflex.language.deparse import deparse
from rflex.mars import arguments
from rflex.mars.problem import Settings, default_nk
from rflex.numerics.threads import thread_count

if TYPE_CHECKING:
    from rflex.mars.model import Earth
    from rflex.mars.variance import VarianceSettings

PMETHODS = ("backward", "none", "exhaustive", "forward", "seqrep", "cv")
_RULES = Rules(
    "earth",
    na_action="na.fail",
    missing_advice="drop those rows with data.dropna()",
    needs_predictors=True,
    keeps_data=False,
)
_ORDER = (
    "formula data x y weights wp subset na_action pmethod keepxy trace glm degree nprune nfold ncross stratify "
    "varmod_method varmod_exponent varmod_conv varmod_clamp varmod_minspan Scale_y ..."
)


@fitting_function(_ORDER)
def earth(
    call: Call,
    /,
    formula: str | Data | None = None,
    data: Data | None = None,
    *,
    x: Data | None = None,
    y: Data | None = None,
    weights: RowArgument | None = None,
    wp: Numbers | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    pmethod: str = "backward",
    keepxy: bool = False,
    trace: float = 0,
    glm: hints.Options | None = None,
    degree: int = 1,
    nprune: int | None = None,
    nfold: int = 0,
    ncross: int = 1,
    stratify: bool = True,
    varmod_method: str = "none",
    varmod_exponent: float = 1,
    varmod_conv: float = 1,
    varmod_clamp: float = 0.1,
    varmod_minspan: int = -3,
    Scale_y: bool | None = None,
    penalty: float | None = None,
    nk: int | None = None,
    thresh: float = 0.001,
    minspan: int = 0,
    endspan: int = 0,
    newvar_penalty: float = 0,
    fast_k: int = 20,
    fast_beta: float = 1,
    linpreds: arguments.Picks = False,
    allowed: Callable[..., bool] | None = None,
    Object: "Earth | None" = None,
    ponly: bool = False,
    Adjust_endspan: float = 2,
    Auto_linpreds: bool = True,
    Force_weights: bool = False,
    Use_beta_cache: bool = True,
    Force_xtx_prune: bool = False,
    Get_leverages: bool | None = None,
    Exhaustive_tol: float = 1e-10,
    family: None = None,
    n_jobs: int | None = None,
) -> "Earth":
    """Fit multivariate adaptive regression splines (MARS): grow a model of hinge functions, then prune it.

    Parameters
    ----------
    formula, data : str and frame
        Or the predictors `x` and the response `y` in their places. Missing values are refused, so `na_action` can only
        be `na_fail`. A factor response becomes indicators; `cbind(a, b) ~` and `a + b ~` give several responses.
    weights, subset : array or R expression
    wp : numbers, optional
        A weight for each response.
    degree : int
        The most factors in a term; 1 gives an additive model.
    nk : int, optional
        The most terms before pruning. By default min(200, max(20, 2p)) + 1 for p predictors.
    thresh : float
        The forward pass stops when RSq rises by less than this.
    minspan, endspan, Adjust_endspan : numbers
        The rows between knots, and those without knots at each end; 0 chooses. `minspan=-k` gives k evenly spaced
        knots. In interactions the end span is 1 + `Adjust_endspan` times as long.
    fast_k, fast_beta : numbers
        How many parents a step tries (0 for all), and how much their age counts.
    newvar_penalty : float
        The gains of a predictor that is not yet in the model are divided by 1 plus this.
    linpreds : regular expressions, column numbers from 1, or logicals
        Predictors that enter without a hinge. Under `Auto_linpreds`, so do those whose best knot is their minimum.
    allowed : function, optional
        `allowed(degree, pred, parents[, namesx[, first]])` says whether predictor number `pred`, from 1, may multiply
        the term whose row of `dirs` is `parents`.
    pmethod : "backward", "none", "exhaustive", "forward", "seqrep" or "cv"
    nprune : int, optional
        The most terms after pruning, with the intercept.
    penalty : float, optional
        GCV's charge for a knot: 2, or 3 if `degree` is above 1. With -1, terms are free.
    glm : dict, optional
        `family`, and optionally `control`, `epsilon` and `maxit`, of a GLM on the selected terms. The argument `family`
        exists only to point here.
    nfold, ncross, stratify
        Cross-validate `ncross` times over `nfold` folds, drawn from R's stream. `keepxy` adds RSq by number of terms.
    varmod_method : "none", "const", "power", "power0", "lm", "earth", "x.lm" or "x.earth"
        A variance model for prediction intervals, tuned by `varmod_exponent`, `varmod_conv`, `varmod_clamp` and
        `varmod_minspan`. It needs `nfold` and `ncross` of 3 or more.
    Scale_y : bool, optional
        Standardise the responses in the forward pass. By default, if there is just one.
    trace : 0, 0.5, 1, 2 or 3
        Print the folds; a summary of the passes; each step; each subset.
    Object, ponly
        Prune this model's terms anew, without a forward pass. `update(fit, ponly=True)` sets `Object`.
    Force_weights, Force_xtx_prune, Get_leverages, Exhaustive_tol, Use_beta_cache
        Use the weighted rules for equal weights; prune by nested deletion; offer `leverages`; the conditioning below
        which "exhaustive" gives way to "backward"; R's cache, which never changes a model.
    n_jobs : int, optional
        The most threads. The result does not depend on it.

    Returns
    -------
    Earth
        The model, with R's components, such as `coefficients`, `dirs`, `cuts` and `gcv`.

    References
    ----------
    Friedman (1991), Multivariate adaptive regression splines, Annals of Statistics 19.

    Friedman (1993), Fast MARS, Stanford University Department of Statistics, technical report 110.

    Examples
    --------
    >>> fit = earth("Volume ~ .", data("trees"))
    >>> coef(fit).round(2).to_dict()
    {'(Intercept)': 29.06, 'h(Girth-14.2)': 6.23, 'h(14.2-Girth)': -3.42, 'h(Height-75)': 0.58}
    """
    from rflex.mars.assembly import Options, assemble
    from rflex.mars.model import Earth

    if family is not None:
        raise TypeError("earth takes a family inside glm=, as in glm={'family': binomial}")
    if na_action is not None and na_action_name(na_action) != "na.fail":
        raise ValueError("earth's na_action can only be na_fail; drop incomplete rows first with data.dropna()")
    if not isinstance(Object, Earth) and (Object is not None or as_flag(ponly, "ponly")):
        raise TypeError("Object must be a model from earth; to prune one anew, use update(fit, ponly=True)")
    frame = _frame(call, formula, data, x, y, weights, subset)
    coding = Coding.of(frame.spec, intercept=True, intercept_column=False)
    n, names = frame.n_rows, coding.names
    if n < 2:
        raise ValueError(f"earth needs at least 2 rows; got {n}")
    if len(set(names)) < len(names):
        raise ValueError(f"two columns of the model matrix are named {max(names, key=names.count)!r}; rename one")
    assert frame.response is not None
    responses = arguments.expand_response(frame.response)
    degree = as_count(degree, "degree", minimum=1, maximum=10)
    penalty = 2 + (degree > 1) if penalty is None else as_number(penalty, "penalty", maximum=1000)
    if penalty < 0 and penalty != -1:
        raise ValueError(f"penalty must be from 0 to 1000, or -1; got {penalty:g}")
    if as_number(thresh, "thresh", minimum=0) >= 1:
        raise ValueError(f"thresh must be below 1; got {thresh}")
    as_flag(Use_beta_cache, "Use_beta_cache")
    settings = Settings(
        linear_only=arguments.linear_predictors(linpreds, names),
        nk=default_nk(len(names)) if nk is None else as_count(nk, "nk", minimum=1, maximum=1000),
        degree=degree,
        penalty=penalty,
        thresh=float(thresh),
        minspan=as_count(minspan, "minspan", minimum=None, maximum=n),
        endspan=as_count(endspan, "endspan", maximum=n),
        adjust_endspan=as_number(Adjust_endspan, "Adjust_endspan", minimum=0, maximum=10),
        newvar_penalty=as_number(newvar_penalty, "newvar_penalty", minimum=0, maximum=100),
        fast_k=as_count(fast_k, "fast_k", minimum=None),
        fast_beta=as_number(fast_beta, "fast_beta", minimum=0, maximum=1000),
        auto_linpreds=as_flag(Auto_linpreds, "Auto_linpreds"),
        allowed=arguments.allowed_rule(allowed, names),
        force_weights=as_flag(Force_weights, "Force_weights"),
        pmethod=match_choice(pmethod, PMETHODS, "pmethod"),
        nprune=None if nprune is None else as_count(nprune, "nprune", minimum=1),
        nested_pruning=as_flag(Force_xtx_prune, "Force_xtx_prune"),
        exhaustive_tol=as_number(Exhaustive_tol, "Exhaustive_tol", minimum=0, maximum=0.1),
        n_jobs=None if n_jobs is None else thread_count(n_jobs),
    )
    options = Options(
        wp=wp,
        scale_y=None if Scale_y is None else as_flag(Scale_y, "Scale_y"),
        glm=glm,
        nfold=as_count(nfold, "nfold"),
        ncross=as_count(ncross, "ncross", minimum=1, maximum=1000),
        stratify=as_flag(stratify, "stratify"),
        keepxy=as_flag(keepxy, "keepxy"),
        variance=_variance(varmod_method, varmod_exponent, varmod_conv, varmod_clamp, varmod_minspan, n),
        has_leverages=n < 1e5 if Get_leverages is None else as_flag(Get_leverages, "Get_leverages"),
        trace=as_number(trace, "trace", minimum=-1, maximum=3),
        earlier=None if Object is None else Object.state,
    )
    if options.nfold > 1 and subset is not None:
        raise ValueError("subset cannot be used with nfold; take the subset of the data first")
    if options.trace >= 1 and isinstance(formula, str) and arguments.with_responses_bound(formula) != formula:
        print('Using class "Formula" because lhs of formula has terms separated by "+"')
    if options.trace >= 1 and subset is not None:
        with contextlib.suppress(ValueError):  # the other rows may be unfit to use
            options = options._replace(whole=_frame(call, formula, data, x, y, weights, None))
    return Earth(assemble(call, frame, coding, responses, settings, options))


def _frame(
    call: Call,
    formula: str | Data | None,
    data: Data | None,
    x: Data | None,
    y: Data | None,
    weights: RowArgument | None,
    subset: Subset | None,
) -> ModelFrame:
    first, second = formula_or_xy(call, formula, data, x, y)
    if is_formula(first):
        bound = arguments.with_responses_bound(first) if isinstance(first, str) else first
        frame = model_frame(_RULES, call.scope, bound, second, weights=weights, subset=subset)
        if len(frame.terms.offsets) > 1:
            raise ValueError("earth's formula can hold only one offset()")
        if not frame.terms.intercept:
            raise ValueError("an earth model always has an intercept; leave the -1 or 0 out of the formula")
        return frame
    x_argument = "formula" if x is None else "x"

    def default_names(count: int) -> list[str]:
        typed = deparse(call.expressions[x_argument])
        return [typed] if count == 1 else [f"{typed}{j + 1}" for j in range(count)]

    return xy_frame(_RULES, call.scope, first, second, default_names=default_names, weights=weights, subset=subset)


def _variance(
    method: str, exponent: float, conv: float, clamp: float, minspan: int, n: int
) -> "VarianceSettings | None":
    if isinstance(method, str) and method == "none":
        return None
    from rflex.mars.variance import METHODS, MISSING_METHODS, VarianceSettings

    method = match_choice(
        method.replace("_", ".") if isinstance(method, str) else method, METHODS + MISSING_METHODS, "varmod_method"
    )
    if method in MISSING_METHODS:
        raise NotImplementedError(f"varmod_method={method!r} is not available; these are: {', '.join(METHODS)}")
    settings = VarianceSettings(
        method,
        as_number(exponent, "varmod_exponent", minimum=0.1, maximum=5),
        as_number(conv, "varmod_conv", minimum=-50, maximum=100),
        as_number(clamp, "varmod_clamp", minimum=0, maximum=1),
        as_count(minspan, "varmod_minspan", minimum=None, maximum=n),
    )
    if settings.exponent != 1 and method not in ("lm", "earth"):
        raise ValueError(f"varmod_exponent applies to the fitted values, which varmod_method={method!r} does not use")
    if -1 < settings.conv <= 0:
        raise ValueError(f"varmod_conv must be a positive percentage, or minus a number of iterations; got {conv}")
    return None if method == "none" else settings
