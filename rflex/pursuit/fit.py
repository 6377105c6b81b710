"""`ppr`: from a formula, or x and y, to arrays and a smoother."""

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, match_choice, require_defaults, warn
from rflex.columns.reading import read_weights
from rflex.design.build import Rules, complete_frame, formula_or_xy
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.hints import Data, NaAction, Numbers, Options, RowArgument, Subset
from rflex.language.call import Call, fitting_function
from rflex.numerics.memory import require_memory
from rflex.pursuit.model import Ppr
from rflex.pursuit.stages import pursue
from rflex.pursuit.state import PprRows, PprState, Ridges
from rflex.pursuit.units import pursue_in_any_units
from rflex.smoothers import splines
from rflex.smoothers.curves import super_smoother

_RULES = Rules("ppr", takes_offset=False, keeps_data=False, missing_advice="drop those rows, or use a formula")
_XY_ORDER = "x y weights ww nterms max_terms optlevel sm_method bass span df gcvpen trace"
_LEAST_SPLINE_ROWS = 6


@fitting_function(order="formula data weights subset na_action contrasts ... model")
def ppr(
    call: Call,
    /,
    formula: str | Data | None = None,
    data: Data | None = None,
    *,
    x: Data | None = None,
    y: Data | None = None,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    contrasts: Options | None = None,
    ww: Numbers | None = None,
    nterms: int | None = None,
    max_terms: int | None = None,
    optlevel: int = 2,
    sm_method: str = "supsmu",
    bass: float = 0,
    span: float = 0,
    df: float = 5,
    gcvpen: float = 1,
    trace: bool = False,
    model: bool = False,
) -> Ppr:
    """Projection pursuit regression: a sum of smooth functions of linear combinations of the predictors.

    Parameters
    ----------
    formula, data
        Or, in their place, `x` and `y`. The response is numeric, and may have several columns.
    weights, subset, na_action, contrasts : optional
    ww : array-like, optional
        A weight for each response.
    nterms : int
        The number of terms in the model.
    max_terms : int, optional
        Fit this many terms, and then drop the least important ones.
    optlevel : {0, 1, 2, 3}
        What backfitting refits: nothing; the functions; the directions too, by one step; or by a full search.
    sm_method : {"supsmu", "spline", "gcvspline"}
    bass, span : float
        As in `supsmu`; a `span` of 0 is chosen by cross-validation.
    df : float
        The degrees of freedom of each term under "spline".
    gcvpen : float
        The cost of each degree of freedom under "gcvspline".
    trace : bool
        Not implemented.
    model : bool
        Keep the model frame as the component `model`.

    Returns
    -------
    Ppr
        The model, with R's components, such as the directions `alpha` and the coefficients `beta`.

    References
    ----------
    Friedman and Stuetzle (1981), Projection pursuit regression, Journal of the American Statistical Association 76.

    Friedman (1984), SMART user's guide, Laboratory for Computational Statistics, Stanford University, technical report
    1.

    Examples
    --------
    >>> fit = ppr("Volume ~ Girth + Height", data("trees"), nterms=1)
    >>> fit.alpha.round(4).to_dict()
    {'Girth': 0.9966, 'Height': 0.0825}
    """
    require_defaults("ppr", trace=(trace, False))
    if nterms is None:
        raise TypeError("ppr needs nterms, the number of ridge terms in the model")
    n_terms = as_count(nterms, "nterms", minimum=1)
    max_terms = n_terms if max_terms is None else as_count(max_terms, "max_terms")
    optlevel = as_count(optlevel, "optlevel")
    if max_terms < n_terms:
        raise ValueError(f"max_terms is {max_terms}, which is fewer than the {n_terms} of nterms")
    if max_terms > n_terms and not optlevel:
        raise ValueError("optlevel=0 drops no terms, so max_terms must equal nterms")
    method = match_choice(sm_method, ("supsmu", "spline", "gcvspline"), "sm_method")
    df, gcvpen = as_number(df, "df"), as_number(gcvpen, "gcvpen", minimum=0)

    first, second = formula_or_xy(call, formula, data, x, y, _XY_ORDER.split())
    frame = complete_frame(
        _RULES, call.scope, first, second, weights, subset, na_action, lambda p: [f"X{j + 1}" for j in range(p)]
    )
    if frame.spec.is_xy and (factors := [column.name for column in frame.predictors if column.is_factor]):
        raise TypeError(f"x must be numeric, and {factors[0]!r} is not; a formula codes factors")
    response, response_names = _responses(frame, y if y is not None else data)
    per_row = PprRows(response, frame.to_pandas() if as_flag(model, "model") else None)
    coding = Coding.of(frame.spec, contrasts, intercept=False)
    (n, q), p = response.shape, len(coding.names)
    require_memory(8 * ((max_terms + 1) * (2 * n + p + q) + p * p), f"max_terms={max_terms} with {p:,} predictors")
    w = np.ones(n) if frame.weights is None else frame.weights
    response_weights = np.ones(q) if ww is None else read_weights(ww, "ww", q, "responses")

    def pursuit(x: np.ndarray, y: np.ndarray, w: np.ndarray) -> Ridges:
        smoother = super_smoother(len(w), span, bass) if method == "supsmu" else _spline(len(w), method, df, gcvpen)
        return pursue(x, y, w, response_weights, n_terms, max_terms, optlevel, smoother)

    ridges = pursue_in_any_units(pursuit, coding.matrix(frame), response.T, w, method == "gcvspline")
    if 0 < (found := len(ridges.directions)) < n_terms:
        warn(f"ppr stopped at {found} of {n_terms} terms, since no further one gained anything; the others are zero")
    state = PprState(
        call=call,
        spec=frame.spec,
        rows=frame.rows,
        n_terms=n_terms,
        max_terms=max_terms,
        df=df,
        coding=coding,
        response_names=response_names,
        ridges=ridges,
        per_row=per_row,
    )
    return Ppr(state)


def _spline(n: int, method: str, df: float, gcvpen: float) -> object:
    if n < _LEAST_SPLINE_ROWS:
        raise ValueError(f"{n} rows are too few for a spline; use sm_method='supsmu'")
    kernel = splines.kernel()
    criterion = kernel.Criterion.MATCH_DF if method == "spline" else kernel.Criterion.GCV
    return kernel.ProjectionSpline(n, criterion, df, gcvpen)


def _responses(frame: ModelFrame, y: Data | None) -> tuple[np.ndarray, list[str] | None]:
    """A copy of the responses, one in each column, and their names."""
    response = frame.response
    if response is None or response.type.kind != "numeric":
        name = response.name if response is not None else "y"
        raise TypeError(f"the response of ppr must be numeric, and {name!r} is a factor, text or logical")
    values = np.array(response.values.reshape(frame.n_rows, -1), order="F")
    if any(response.type.names):
        return values, list(response.type.names)
    if not frame.spec.is_xy:
        return values, None
    return values, [str(name) for name in getattr(y, "columns", [f"Y{k + 1}" for k in range(values.shape[1])])]
