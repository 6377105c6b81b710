"""The options of gam's and bam's searches."""

from typing import Any

from rflex.base.named_list import NamedList
from rflex.language.arguments import as_count, as_flag, as_number, as_options, keyword_names, match_choice, public

ROOT_EPS = 2.0**-26


def refuse_unimplemented(owner: str, **given: bool) -> None:
    """Raise for the first of R's arguments that was given a value which rflex does not implement."""
    for name, is_given in given.items():
        if is_given:
            raise NotImplementedError(f"{owner}() does not implement {name}; leave it at its default")


def gam_control(
    nthreads: int = 1,
    ncv_threads: int = 1,
    irls_reg: float = 0,
    epsilon: float = 1e-7,
    maxit: int = 200,
    mgcv_tol: float = 1e-7,
    mgcv_half: int = 15,
    trace: bool = False,
    rank_tol: float = ROOT_EPS,
    nlm: Any = None,
    optim: Any = None,
    newton: Any = None,
    idLinksBases: bool = True,
    scalePenalty: bool = True,
    efs_lspmax: float = 15,
    efs_tol: float = 0.1,
    keepData: bool = False,
    scale_est: str = "fletcher",
    edge_correct: bool = False,
) -> NamedList:
    """Options for the `control=` of `gam` and `bam`. A plain dict of them will do as well.

    Parameters
    ----------
    epsilon, maxit : float, int
        The tolerance and the limit of the reweighting iteration.
    mgcv_tol, mgcv_half : float, int
        The tolerance of the Gaussian GCV search, and one more than its trials of each step.
    newton : dict
        For the other searches: `conv_tol` (1e-6), the longest Newton step `maxNstep` (5), the longest step down the
        gradient `maxSstep` (2), and the most halvings `maxHalf` (30).
    idLinksBases, scalePenalty : bool
        Whether terms with one `id` share a basis, and whether penalties are scaled to their model matrices.
    scale_est : str
        How an unknown scale is estimated: "fletcher", "pearson" or "deviance".
    nthreads : int
        Accepted for R's sake. Results never depend on threads, which `n_jobs=` limits.
    ncv_threads, irls_reg, trace, rank_tol, nlm, optim, efs_lspmax, efs_tol, keepData, edge_correct
        Only their defaults are implemented.

    Examples
    --------
    >>> gam_control(newton={"conv_tol": 1e-8}).newton.conv_tol
    1e-08
    """
    given = as_options(newton, ("conv_tol", "maxNstep", "maxSstep", "maxHalf", "use_svd"), "newton")
    refuse_unimplemented(
        "gam_control",
        ncv_threads=ncv_threads != 1,
        irls_reg=irls_reg != 0,
        trace=as_flag(trace, "trace"),
        rank_tol=rank_tol != ROOT_EPS,
        nlm=bool(nlm),
        optim=bool(optim),
        efs_lspmax=efs_lspmax != 15,
        efs_tol=efs_tol != 0.1,
        keepData=as_flag(keepData, "keepData"),
        edge_correct=bool(edge_correct),
        use_svd=bool(given.get("use_svd")),
    )
    return NamedList(
        nthreads=as_count(nthreads, "nthreads", minimum=1),
        epsilon=as_number(epsilon, "epsilon", above=0),
        maxit=as_count(maxit, "maxit", minimum=1),
        mgcv_tol=as_number(mgcv_tol, "mgcv_tol", above=0),
        mgcv_half=as_count(mgcv_half, "mgcv_half", minimum=2, maximum=10000),
        newton=NamedList(
            conv_tol=as_number(given.get("conv_tol", 1e-6), "conv_tol", above=0),
            maxNstep=as_number(given.get("maxNstep", 5), "maxNstep", above=0),
            maxSstep=as_number(given.get("maxSstep", 2), "maxSstep", above=0),
            maxHalf=as_count(given.get("maxHalf", 30), "maxHalf", minimum=1),
        ),
        idLinksBases=as_flag(idLinksBases, "idLinksBases"),
        scalePenalty=as_flag(scalePenalty, "scalePenalty"),
        scale_est=match_choice(scale_est, ("fletcher", "pearson", "deviance"), "scale_est"),
    )


_OPTIONS = keyword_names(gam_control) or frozenset()
_DEFAULTS = gam_control()
gam_control = public(gam_control)


def read_control(control: Any) -> NamedList:
    if control is None:
        return NamedList(_DEFAULTS, newton=NamedList(_DEFAULTS["newton"]))
    return gam_control(**as_options(control, _OPTIONS, "control"))
