"""The options of gam's and bam's searches."""

from collections.abc import Callable
from functools import partial

from rflex.arguments import as_count, as_flag, as_number, as_options, match_choice, public, require_defaults
from rflex.formatting.named_list import NamedList
from rflex.hints import Options

_positive, _count = partial(as_number, above=0), partial(as_count, minimum=1)


def _no_svd(value: object, name: str) -> bool:
    require_defaults("gam_control", use_svd=(as_flag(value, name), False))
    return False


_NEWTON_CHECKS: dict[str, Callable[[object, str], float]] = {
    "conv_tol": _positive,
    "maxNstep": _positive,
    "maxSstep": _positive,
    "maxHalf": _count,
    "use_svd": _no_svd,
}
_NEWTON_DEFAULTS = {"conv_tol": 1e-6, "maxNstep": 5.0, "maxSstep": 2.0, "maxHalf": 30}
_DEFAULTS = {
    "epsilon": 1e-7, "maxit": 200, "mgcv_tol": 1e-7, "mgcv_half": 15, "idLinksBases": True, "scalePenalty": True,
    "scale_est": "fletcher", "efs_lspmax": 15.0, "efs_tol": 0.1,
}  # fmt: skip
# R's defaults for the options that gam and bam do not implement.
_FIXED: dict[str, object] = {
    "irls_reg": 0, "trace": False, "rank_tol": 2.0**-26, "keepData": False, "edge_correct": False, "bf_epsilon": None,
    "bf_maxit": None,
}  # fmt: skip


def _newton_options(options: object, name: str) -> NamedList:
    return NamedList({key: _NEWTON_CHECKS[key](x, key) for key, x in as_options(options, _NEWTON_CHECKS, name).items()})


_CHECKS: dict[str, Callable[[object, str], object]] = {
    **dict.fromkeys((*_FIXED, "nlm", "optim"), lambda value, _: value),
    **dict.fromkeys(("epsilon", "mgcv_tol", "efs_lspmax", "efs_tol", "bf_epsilon"), _positive),
    **dict.fromkeys(("nthreads", "ncv_threads", "maxit", "bf_maxit"), _count),
    **dict.fromkeys(("trace", "idLinksBases", "scalePenalty"), as_flag),
    "mgcv_half": partial(as_count, minimum=2, maximum=10000),
    "scale_est": lambda value, name: match_choice(value, ("fletcher", "pearson", "deviance"), name),
    "newton": _newton_options,
}


@public
def gam_control(
    *,
    nthreads: int | None = None,
    ncv_threads: int | None = None,
    irls_reg: float | None = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    mgcv_tol: float | None = None,
    mgcv_half: int | None = None,
    trace: bool | None = None,
    rank_tol: float | None = None,
    nlm: Options | None = None,
    optim: Options | None = None,
    newton: Options | None = None,
    idLinksBases: bool | None = None,
    scalePenalty: bool | None = None,
    efs_lspmax: float | None = None,
    efs_tol: float | None = None,
    keepData: bool | None = None,
    scale_est: str | None = None,
    edge_correct: bool | None = None,
    bf_epsilon: float | None = None,
    bf_maxit: int | None = None,
) -> NamedList:
    """Options for the `control=` of `gam`, `bam` and `backfit`. A plain dict of them will do as well.

    The result holds only what was given, since the fitting functions have different defaults.

    Parameters
    ----------
    epsilon, maxit : float, int
        The tolerance (1e-7) and the limit (200; 30 for `backfit`) of the reweighting iteration.
    mgcv_tol, mgcv_half : float, int
        The tolerance of gam's Gaussian GCV search (1e-7), and one more than its trials of each step (15).
    newton : dict
        For gam's other searches: `conv_tol` (1e-6), the longest Newton step `maxNstep` (5), the longest step down the
        gradient `maxSstep` (2), and the most halvings `maxHalf` (30).
    idLinksBases, scalePenalty : bool
        Whether terms with one `id` share a basis, and whether penalties are scaled to their model matrices (True).
    scale_est : str
        How gam estimates an unknown scale: "fletcher" (the default), "pearson" or "deviance".
    efs_lspmax, efs_tol : float
        For the efs optimizer: the largest log smoothing parameter (15), and the change in REML that ends it (0.1).
    nlm, optim : dict
        As in R, they bear only on the optimizers of these names, which raise.
    nthreads, ncv_threads : int
        Accepted for R's sake. Results never depend on threads, which `n_jobs=` limits.
    bf_epsilon, bf_maxit, trace : float, int, bool
        For `backfit` alone: the tolerance (1e-7) and the limit (30) of backfitting, and whether to print progress.
    irls_reg, rank_tol, keepData, edge_correct
        Only R's defaults are implemented.

    Returns
    -------
    NamedList
        The options, to pass as `control=`.

    Examples
    --------
    >>> gam_control(newton={"conv_tol": 1e-8}).newton.conv_tol
    1e-08
    """
    return _checked(locals())


def _checked(options: dict[str, object]) -> NamedList:
    return NamedList({name: _CHECKS[name](value, name) for name, value in options.items() if value is not None})


def read_control(control: object, owner: str) -> NamedList:
    """All the options of gam or bam."""
    given = _checked(as_options(control, _CHECKS, "control"))
    require_defaults(owner, **{name: (value, _FIXED[name]) for name, value in given.items() if name in _FIXED})
    return NamedList(_DEFAULTS | given, newton=NamedList(_NEWTON_DEFAULTS | given.get("newton", {})))
