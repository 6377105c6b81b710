"""The front door: gamm."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from rflex.additive.mixed.control import read_control
from rflex.additive.mixed.correlations import Correlation
from rflex.additive.mixed.forms import RandomTerms, read_random
from rflex.additive.mixed.structures import as_variance
from rflex.additive.mixed.variances import Spread, Variance
from rflex.arguments import as_count, as_flag, match_choice, warn
from rflex.families.catalogue import FAMILIES
from rflex.families.exponential import as_family, gaussian
from rflex.families.family import Family, Response
from rflex.hints import NaAction, Options, RowArgument, Subset, Table
from rflex.language.call import Call, fitting_function
from rflex.numerics.threads import single_threaded_blas

if TYPE_CHECKING:
    from rflex.additive.mixed.assembly import Request
    from rflex.additive.mixed.estimate import Estimate, Problem
    from rflex.additive.mixed.model import Gamm
    from rflex.additive.setup.terms import Setup

_GAUSSIAN = gaussian()


@fitting_function(
    "formula random correlation family data weights subset na_action knots control niterPQL verbosePQL method "
    "drop_unused_levels mustart etastart"
)
def gamm(
    call: Call,
    /,
    formula: str,
    data: Table | None = None,
    *,
    random: Mapping[str, str | RandomTerms] | None = None,
    correlation: Correlation | None = None,
    family: Family | Callable[..., Family] | str = _GAUSSIAN,
    weights: RowArgument | Variance | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    knots: Table | None = None,
    control: Options | None = None,
    niterPQL: int = 20,
    verbosePQL: bool = True,
    method: str = "ML",
    drop_unused_levels: bool = True,
    mustart: RowArgument | None = None,
    etastart: RowArgument | None = None,
) -> "Gamm":
    """Fit an additive model with random effects, correlated errors or unequal variances, as mgcv's `gamm` does.

    Parameters
    ----------
    formula, data, subset, na_action, knots, drop_unused_levels
        As for `gam`.
    random : dict
        A one-sided formula or a `pdDiag` for each grouping variable, as in `{"site": "~ 1", "plot": "~ x"}`. Each
        variable is nested in those before it.
    correlation : `corAR1`, `corARMA`, `corCAR1`, `corExp`, `corGaus` or `corCompSymm`
        Its groups lie within those of `random`.
    family : family, its function or its name
        One of glm's, `negbin` or `Tweedie`. All but the Gaussian are fitted by penalised quasi-likelihood (PQL), and
        so is that if it has an offset or numeric weights.
    weights : `varIdent`, `varPower`, `varExp` or `varFixed`; or an array, a Series or an R expression
        A variance function, or positive prior weights.
    control : dict
        See `lmeControl`.
    niterPQL : int
        The most iterations of PQL.
    verbosePQL : bool
        Whether to print them.
    method : str
        "ML" or "REML". PQL always takes ML.
    mustart, etastart : array, Series, or an R expression as a string
        Means, or a linear predictor, for PQL to start from.

    Returns
    -------
    Gamm
        Its part `gam` is for `summary`, `predict` and `plot`. Its part `lme` is for `AIC`, `anova`, `intervals`,
        `ranef` and normalized residuals.

    References
    ----------
    Wood (2006). Low-rank scale-invariant tensor product smooths for generalized additive mixed models. Biometrics 62.

    Pinheiro and Bates (2000). Mixed-Effects Models in S and S-PLUS. Springer.

    Examples
    --------
    >>> fit = gamm("Temp ~ s(Wind, k=4)", data("airquality"), random={"Month": "~ 1"}, correlation=corAR1())
    >>> logLik(fit.lme)
    'log Lik.' -474.8499 (df=6)
    """
    from rflex.additive.mixed.assembly import Request, assemble
    from rflex.additive.mixed.columns import split_columns
    from rflex.additive.mixed.estimate import Problem
    from rflex.additive.mixed.grouping import lay_out, variables_of
    from rflex.additive.mixed.model import Gamm
    from rflex.additive.setup.terms import set_up
    from rflex.linear.fit import starting_values

    family, options, levels = as_family(family, FAMILIES), read_control(control), read_random(random)
    method, variance = match_choice(method, ("ML", "REML"), "method"), as_variance(weights)
    most, talks = as_count(niterPQL, "niterPQL", minimum=1), as_flag(verbosePQL, "verbosePQL")
    if family.needs_likelihood:
        raise ValueError(
            f"gamm cannot fit the family {family.family}; use negbin(theta), Tweedie(p), a quasi family or gam"
        )
    if correlation is not None and not isinstance(correlation, Correlation):
        raise TypeError(f"correlation must come from a call such as corAR1(form='~ t | id'); got {correlation!r}")
    prior = None if variance or isinstance(weights, Variance) else weights
    companions = (
        *variables_of(levels),
        *(correlation.parsed.variables if correlation else ()),
        *(variance.variables if variance and not variance.follows_fit else ()),
    )
    with single_threaded_blas():
        setup = set_up(
            call, formula, data, weights=prior, subset=subset,
            na_action=na_action, knots=knots, drop_unused_levels=as_flag(drop_unused_levels, "drop_unused_levels"),
            companions=tuple(dict.fromkeys(companions)),
        )  # fmt: skip
        frame = setup.frame
        response, _, eta = starting_values(call, frame, setup.terms.coding, family, None, etastart, mustart)
        is_pql = not family.is_least_squares or frame.offset is not None or frame.weights is not None
        _check_model(setup, response, has_random=bool(levels), has_conflict=is_pql and variance is not None)
        layout, method = lay_out(frame, levels, correlation), "ML" if is_pql else method
        trials = response.trials if frame.response is not None and frame.response.values.ndim > 1 else None
        request = Request(call, setup, layout, family, response.y, trials, variance, method, is_pql, options)
        knows_scale = family.has_fixed_dispersion and (family.is_binomial or family.is_poisson)
        with np.errstate(all="ignore"):
            problem = Problem(split_columns(setup, layout.order), layout, correlation, method == "REML", knows_scale)
            if is_pql:
                eta = np.asarray(family.linkfun(response.mustart)) if eta is None else eta
                offset = np.zeros(frame.n_rows) if frame.offset is None else frame.offset
                y, sizes, offset, eta = (values[layout.order] for values in (response.y, response.weights, offset, eta))
                found = problem.fit_by_pql(family, y, sizes, offset, eta, most, talks)
            else:
                found = _fit_linear(request, problem)
            if not found.optimum.converged:
                warn("gamm did not converge: no maximum was found; try a simpler model or other starting values")
            return Gamm(assemble(request, found))


def _check_model(setup: "Setup", response: Response, has_random: bool, has_conflict: bool) -> None:
    if not setup.penalties and not has_random:
        raise ValueError("gamm needs a penalised smooth or random effects")
    if setup.links.matrix is not None:
        raise ValueError("gamm cannot take linked or fixed smoothing parameters; remove id= and sp= from the smooths")
    if has_conflict:
        raise ValueError(
            "weights can be a variance function only for the gaussian family, with its own link and no offset"
        )
    if not response.weights.all():
        raise ValueError("gamm cannot take a zero weight, or a row without trials; drop those rows with subset=")


def _fit_linear(request: "Request", problem: "Problem") -> "Estimate":
    variance, layout, y = request.variance, request.layout, request.y[request.layout.order]
    if variance is None:
        return problem.fit(y, Spread.constant(len(y)))
    if variance.follows_fit:
        return problem.fit_following(y, variance)
    columns = [request.setup.frame.columns[expr].take(layout.order) for expr in variance.variables]
    return problem.fit(y, variance.spread(columns, layout.by_group))
