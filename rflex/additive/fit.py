"""The front doors: gam and bam."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from rflex.additive.fitting.control import read_control
from rflex.additive.fitting.start import read_start
from rflex.arguments import as_count, as_flag, as_number, match_choice, require_defaults
from rflex.columns.reading import is_partitioned
from rflex.families.catalogue import FAMILIES
from rflex.families.exponential import as_family, gaussian
from rflex.families.family import Family
from rflex.families.general.family import GeneralFamily
from rflex.hints import Data, NaAction, Numbers, Options, RowArgument, Subset, Table
from rflex.language.call import Call, fitting_function
from rflex.numerics.threads import single_threaded_blas

if TYPE_CHECKING:
    from rflex.additive.fitting.task import Estimate, Task
    from rflex.additive.model import Gam
    from rflex.additive.prefit import Prefit
    from rflex.additive.setup.terms import Setup
    from rflex.additive.spread.task import SpreadTask

# Below this many coefficients BLAS's threads cost more than they save.
_THREADED_COLUMNS = 400
_GAUSSIAN = gaussian()
_METHODS = ("GCV.Cp", "REML", "ML", "GACV.Cp", "P-REML", "P-ML", "NCV", "QNCV")
# The arguments that play no part in the set-up, and so may come with G.
_GAM_SEARCH = "method", "optimizer", "control", "scale", "gamma", "in_out", "nei"
_BAM_SEARCH = "method", "control", "scale", "gamma", "in_out", "rho", "AR_start"


def _read_method(method: str, choices: tuple[str, ...]) -> str:
    if method in _METHODS and method not in choices:
        raise NotImplementedError(f"method={method!r} is not implemented; use one of {', '.join(map(repr, choices))}")
    return match_choice(method, choices, "method")


def _read_optimizer(optimizer: str | Sequence[str]) -> str:
    """The name of the search: "newton", "bfgs" or "efs"."""
    first, *others = [optimizer] if isinstance(optimizer, str) else optimizer
    if first == "efs":
        return first
    if first != "outer" or others not in ([], ["newton"], ["bfgs"]):
        raise NotImplementedError(
            f"gam() does not implement optimizer={optimizer!r}; use ('outer', 'newton'), ('outer', 'bfgs') or 'efs'"
        )
    return others[0] if others else "newton"


def _blas_for(n_columns: int) -> AbstractContextManager[None]:
    return single_threaded_blas() if n_columns < _THREADED_COLUMNS else nullcontext()


def _set_up(*args: Any, **kwargs: Any) -> "Setup":
    from rflex.additive.setup.terms import set_up

    # BLAS's threads would go on spinning, against those that sum the rows.
    with single_threaded_blas():
        return set_up(*args, **kwargs)


def _drops_intercept(given: bool | Sequence[bool] | None) -> bool:
    if (size := np.asarray(given).size) != 1:
        raise ValueError(f"drop_intercept needs one value for the one formula; got {size}")
    return given is not None and as_flag(np.ravel(given)[0], "drop_intercept")


def _prefit(call: Call, setup: "Setup", family: Family) -> "Gam":
    from rflex.additive.prefit import Prefit

    # The signatures promise a model, so that the usual call needs no narrowing of its type.
    return cast("Gam", Prefit(call, setup, family))


def _resumed(G: object, call: Call, sp: Numbers | None, search: tuple[str, ...]) -> tuple[Call, "Setup", Family]:
    from rflex.additive.prefit import Prefit

    if not isinstance(G, Prefit):
        raise TypeError(f"G must be the result of {call.function}(..., fit=False); got a {type(G).__name__}")
    return *G.resumed(call, sp, search), G.family


def fitted_model(task: "Task", fitter: "Callable[[Task], Estimate]", is_big: bool) -> "Gam":
    from rflex.additive.assembly import assemble
    from rflex.additive.model import Gam

    with np.errstate(all="ignore"), _blas_for(task.n_dense_columns):
        found = task.run(fitter)
        if task.has_all_rows:
            return Gam(assemble(task, found, is_big))
        from rflex.additive.spread.state import spread_state

        return Gam(spread_state(cast("SpreadTask", task), found))


@fitting_function(
    "formula family data weights subset na_action offset method optimizer control scale select knots sp min_sp H "
    "gamma fit paraPen G in_out drop_unused_levels drop_intercept nei discrete"
)
def gam(
    call: Call,
    /,
    formula: str | Sequence[str] | None = None,
    data: Table | None = None,
    *,
    family: Family | Callable[..., Family] | str = _GAUSSIAN,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    offset: RowArgument | None = None,
    method: str = "GCV.Cp",
    optimizer: str | Sequence[str] = ("outer", "newton"),
    control: Options | None = None,
    scale: float = 0,
    select: bool = False,
    knots: Table | None = None,
    sp: Numbers | None = None,
    min_sp: Numbers | None = None,
    H: Data | None = None,
    gamma: float = 1,
    fit: bool = True,
    paraPen: Options | None = None,
    G: "Prefit | None" = None,
    in_out: Options | None = None,
    drop_unused_levels: bool = True,
    drop_intercept: bool | Sequence[bool] | None = None,
    nei: Options | None = None,
    discrete: bool = False,
    n_jobs: int | None = None,
) -> "Gam":
    """Fit a generalized additive model, choosing the smoothness of each term from the data, as mgcv's `gam` does.

    Parameters
    ----------
    formula : str or list of str
        An R formula whose smooth terms are written with `s()`, `te()`, `ti()` or `t2()`. A family such as `gaulss`
        takes one for each of its linear predictors.
    data : DataFrame
    family : family, its function or its name
        One of glm's, or `nb`, `negbin`, `tw`, `Tweedie`, `betar`, `scat`, `ocat`, `ziP`, `cnorm`, `clog` or `cpois`.
    weights, subset, offset : array, Series, or an R expression as a string
        An `offset` given here is not used by `predict`; one in the formula is.
    na_action : function or str
        `na_omit` by default.
    method : str
        "GCV.Cp" (GCV, or UBRE if the scale is known), "REML", "ML", "GACV.Cp", "P-REML", "P-ML", "NCV" or "QNCV". A
        family with parameters of its own, such as `nb`, takes REML for all but ML and the last two.
    nei : dict
        The folds of NCV, by row numbers from 1: `a` lists the rows that each leaves out and `ma` where each ends in
        that list; `d` and `md` do so for the rows that it predicts. The default leaves out one row at a time.
    control : dict
        See `gam_control`.
    scale : float
        A positive value is the known scale. A negative one has it estimated for the binomial and Poisson too.
    select : bool
        Penalise the straight part of each smooth as well, so that a term can vanish.
    knots : dict
        Knots by covariate name.
    sp : sequence of float
        One smoothing parameter for each penalty; a negative one is estimated.
    gamma : float
        Above 1, gives smoother fits.
    paraPen : dict
        Penalty matrices for parametric terms, by label: `{"Z": [S1, S2]}`, or `{"Z": {"S": S, "sp": 20}}`.
    min_sp : sequence of float
        A floor for the smoothing parameter of each penalty. The reported `sp` is the excess over it.
    H : matrix
        A fixed penalty on all the coefficients.
    drop_intercept : bool
        Code factors as if there were an intercept, and leave it out.
    fit, G
        `fit=False` returns the set-up in place of a model, and `gam(G=that)` fits it.
    in_out : dict
        Where the search starts: `sp`, one for each free smoothing parameter, and `scale`. A Gaussian model under GCV
        keeps its own start, as in R.
    drop_unused_levels : bool
    n_jobs : int, optional
        The most threads to use on large data. The result does not depend on it.
    optimizer : str or pair of str
        ("outer", "newton"), ("outer", "bfgs"), or "efs" for the extended Fellner-Schall update, which implies REML.
        NCV always takes BFGS.
    discrete
        Only its default is implemented.

    Returns
    -------
    Gam
        The model, with mgcv's components, such as `coefficients`, `edf` and `sp`. With `fit=False`, the set-up.

    References
    ----------
    Wood (2004), Stable and efficient multiple smoothing parameter estimation for generalized additive models, Journal
    of the American Statistical Association 99.

    Wood (2011), Fast stable restricted maximum likelihood and marginal likelihood estimation of semiparametric
    generalized linear models, Journal of the Royal Statistical Society B 73.

    Wood (2017), Generalized Additive Models: An Introduction with R, second edition.

    Examples
    --------
    >>> fit = gam("upo3 ~ s(vdht) + s(wdsp) + s(hmdt) + s(sbtp)", data("ozone"))
    >>> round(fit.gcv_ubre, 3), summary(fit).edf.round(2).tolist()
    (20.318, [1.0, 1.0, 2.87, 3.85])
    """
    from rflex.additive.fitting.estimate import fit_gam, gam_task
    from rflex.additive.fitting.folds import read_folds

    require_defaults("gam", discrete=(bool(discrete), False))
    family, control = as_family(family, FAMILIES), read_control(control, call.function)
    method = _read_method(method, _METHODS)
    scale, gamma = as_number(scale, "scale"), as_number(gamma, "gamma", above=0)
    search, is_ncv = _read_optimizer(optimizer), method.endswith("NCV")
    if is_ncv and (search == "efs" or isinstance(family, GeneralFamily)):
        owner = "optimizer='efs'" if search == "efs" else f"the {family.family} family"
        raise NotImplementedError(f"method={method!r} is not implemented for {owner}; use 'REML'")
    if nei is not None and not is_ncv:
        raise ValueError("nei needs method='NCV' or 'QNCV'")
    if isinstance(family, GeneralFamily):
        from rflex.additive.general.fit import general_model, general_task

        with np.errstate(all="ignore"), single_threaded_blas():
            general = general_task(
                call,
                formula,
                data,
                family,
                control,
                weights=weights,
                subset=subset,
                na_action=na_action,
                drop_unused_levels=as_flag(drop_unused_levels, "drop_unused_levels"),
                optimizer=search,
                gamma=gamma,
                select=as_flag(select, "select"),
                knots=knots,
                sp=sp,
                para_pen=paraPen,
                in_out=in_out,
                drop_intercept=drop_intercept,
            )
        with np.errstate(all="ignore"), _blas_for(general.terms.n_columns):
            return general_model(general)
    if isinstance(formula, list | tuple):
        raise ValueError(f"the {family.family} family takes one formula; a list needs a family such as gaulss")
    if search == "efs":
        method, gamma = "REML", 1.0
    if G is not None:
        call, setup, family = _resumed(G, call, sp, _GAM_SEARCH)
    else:
        setup = _set_up(
            call,
            formula,
            data,
            weights=weights,
            subset=subset,
            offset=offset,
            na_action=na_action,
            knots=knots,
            sp=sp,
            takes_infinite_response=family.takes_infinite_response,
            para_pen=paraPen,
            min_sp=min_sp,
            H=H,
            drop_intercept=_drops_intercept(drop_intercept),
            select=as_flag(select, "select"),
            drop_unused_levels=as_flag(drop_unused_levels, "drop_unused_levels"),
            scale_penalty=control["scalePenalty"],
            id_links_bases=control["idLinksBases"],
            n_jobs=n_jobs,
            eliminates=as_flag(fit, "fit") and search == "newton" and not is_ncv,
        )
    if not as_flag(fit, "fit"):
        return _prefit(call, setup, family)
    task = gam_task(call, setup, family, method, scale, gamma, control)
    task.start, task.optimizer = read_start(in_out, len(setup.links.names)), search
    if is_ncv:
        task.folds, task.optimizer = read_folds(nei, setup.frame.rows, setup.matrix.n_columns), "bfgs"
    return fitted_model(task, fit_gam, is_big=False)


@fitting_function(
    "formula family data weights subset na_action offset method control select scale gamma knots sp min_sp paraPen "
    "chunk_size rho AR_start discrete cluster nthreads gc_level use_chol samfrac coef drop_unused_levels G fit "
    "drop_intercept in_out nei"
)
def bam(
    call: Call,
    /,
    formula: str | None = None,
    data: Table | None = None,
    *,
    family: Family | Callable[..., Family] | str = _GAUSSIAN,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    offset: RowArgument | None = None,
    method: str = "fREML",
    control: Options | None = None,
    select: bool = False,
    scale: float = 0,
    gamma: float = 1,
    knots: Table | None = None,
    sp: Numbers | None = None,
    min_sp: Numbers | None = None,
    paraPen: Options | None = None,
    chunk_size: int = 10000,
    rho: float = 0,
    AR_start: RowArgument | None = None,
    discrete: bool | int = False,
    cluster: None = None,
    nthreads: int | None = None,
    gc_level: int = 0,
    use_chol: bool = False,
    samfrac: float = 1,
    coef: None = None,
    drop_unused_levels: bool = True,
    G: "Prefit | None" = None,
    fit: bool = True,
    drop_intercept: bool | Sequence[bool] | None = None,
    in_out: Options | None = None,
    nei: None = None,
    n_jobs: int | None = None,
) -> "Gam":
    """Fit a generalized additive model to many rows, as mgcv's `bam` does, without holding the model matrix.

    Parameters
    ----------
    formula, data, family, weights, subset, na_action, offset, control, select, scale, gamma, knots, sp
        As for `gam`. `data` may also be a Dask DataFrame, which need not fit in memory.
    paraPen, min_sp, drop_intercept, fit, G, in_out
        As for `gam` too.
    method : str
        "fREML", "GCV.Cp", "REML" or "ML". Each is applied to the working model of every reweighting.
    chunk_size : int
        The bases are built from a sample of about this many rows.
    rho : float
        The correlation of each weighted error with the one in the row before. A family other than the Gaussian with
        the identity link needs `discrete`.
    AR_start : logical array, Series, or an R expression as a string
        True in each row that starts a new series.
    discrete : bool or int
        Round each covariate to 1,000 values, or to this many, which is faster. It needs "fREML".
    drop_unused_levels : bool
    n_jobs, nthreads : int, optional
        The most threads to use; all cores by default. The result does not depend on it.
    gc_level, use_chol
        Accepted for R's sake. They choose among ways to the same result.
    cluster, samfrac, coef, nei
        Only their defaults are implemented.

    Returns
    -------
    Gam
        A model that works wherever one from `gam` does.

    References
    ----------
    Wood, Goude and Shaw (2015), Generalized additive models for large data sets, Journal of the Royal Statistical
    Society C 64.

    Wood, Li, Shaddick and Augustin (2017), Generalized additive models for gigadata: modeling the U.K. black smoke
    network daily data, Journal of the American Statistical Association 112.

    Examples
    --------
    >>> fit = bam("upo3 ~ s(hmdt, bs='cr') + s(sbtp, bs='cr')", data("ozone"), discrete=True)
    >>> fit.method, round(summary(fit).r_sq, 2)
    ('fREML', 0.68)
    """
    from rflex.additive.fitting.autocorrelation import Autocorrelation
    from rflex.additive.fitting.big import big_task, fit_big

    require_defaults("bam", cluster=(cluster, None), samfrac=(samfrac, 1), coef=(coef, None), nei=(nei, None))
    as_count(gc_level, "gc_level")
    as_flag(use_chol, "use_chol")
    family, control = as_family(family, FAMILIES), read_control(control, call.function)
    if isinstance(family, GeneralFamily):
        raise ValueError(f"bam cannot fit the {family.family} family; use gam")
    method = _read_method(method, ("fREML", "GCV.Cp", "REML", "ML"))
    scale, gamma = as_number(scale, "scale"), as_number(gamma, "gamma", above=0)
    grid = as_count(discrete, "discrete")
    if is_partitioned(data) and (rho or not fit):
        unusable = "rho, which links each row to the one before," if rho else "fit=False"
        raise NotImplementedError(f"{unusable} is not implemented for a Dask frame; collect it with .compute()")
    if G is not None:
        call, setup, family = _resumed(G, call, sp, _BAM_SEARCH)
    else:
        setup = _set_up(
            call,
            formula,
            data,
            weights=weights,
            subset=subset,
            offset=offset,
            na_action=na_action,
            knots=knots,
            sp=sp,
            takes_infinite_response=family.takes_infinite_response,
            para_pen=paraPen,
            min_sp=min_sp,
            drop_intercept=_drops_intercept(drop_intercept),
            select=as_flag(select, "select"),
            drop_unused_levels=as_flag(drop_unused_levels, "drop_unused_levels"),
            scale_penalty=control["scalePenalty"],
            id_links_bases=control["idLinksBases"],
            chunk_size=as_count(chunk_size, "chunk_size", minimum=1),
            discrete=grid if grid > 1 else bool(grid),
            n_jobs=nthreads if n_jobs is None else n_jobs,
            eliminates=as_flag(fit, "fit") and not as_number(rho, "rho"),
        )
    if not as_flag(fit, "fit"):
        return _prefit(call, setup, family)
    is_discrete = setup.terms.groups is not None
    if is_discrete and method != "fREML":
        raise ValueError(f"discrete needs method='fREML'; got {method!r}")
    rho = as_number(rho, "rho")
    if abs(rho) >= 1:
        raise ValueError(f"rho must lie between -1 and 1; got {rho:g}")
    if rho and (method != "fREML" or not (is_discrete or family.is_least_squares)):
        raise ValueError("rho needs method='fREML', and discrete=True unless the family is gaussian with its own link")
    if is_partitioned(data):
        from rflex.additive.spread.task import SpreadTask

        task = big_task(call, setup, family, method, scale, gamma, control, SpreadTask)
    else:
        task = big_task(call, setup, family, method, scale, gamma, control)
    task.start = read_start(in_out, len(setup.links.names))
    if rho:
        given = call.as_fitted
        task.errors = Autocorrelation.read(rho, given.get("AR_start"), call.scope, given.get("data"), setup.frame.rows)
        if task.idle:
            task.errors = task.errors.without(task.idle.positions)
    return fitted_model(task, lambda task: fit_big(task, is_discrete), is_big=True)
