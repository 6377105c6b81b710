"""Draws from the multivariate normal and Tweedie distributions, and from a gam's posterior."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from rflex.additive.setup.given_numbers import as_numbers, read_penalty
from rflex.additive.smooths.structured import Matrix
from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_count, as_number, public
from rflex.base.distributions import rchisq, rnorm, runif
from rflex.base.random import borrowed_stream
from rflex.columns.labelled import in_label_order
from rflex.families.tweedie import Tweedie
from rflex.formatting.labelled_array import LabelledArray
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, Numbers
from rflex.model import Model
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import single_threaded_blas


def _root(covariance: np.ndarray) -> np.ndarray:
    """R's choice of B with B'B = V: the pivoted Cholesky factor, with its columns back in their order."""
    from scipy.linalg import lapack

    factor, pivots, rank, _ = lapack.dpstrf(covariance, tol=0.0)
    root = np.zeros(factor.shape)
    root[:rank, pivots - 1] = np.triu(factor[:rank])
    return root


def _normals(count: int, size: int) -> np.ndarray:
    require_memory(32 * count * size, f"{count:,} draws of {size:,} values")
    return rnorm(count * size).reshape(count, size)


def normal_deviations(covariance: Matrix, n: int) -> np.ndarray:
    """`n` rows with mean 0 and this covariance."""
    return _normals(n, len(covariance)) @ _root(np.asarray(covariance))


@public
def rmvn(n: int, mu: Numbers | Data, V: Data) -> np.ndarray:
    """Multivariate normal draws from R's random stream, as of a model's coefficients.

    Parameters
    ----------
    n : int
    mu : array
        The mean; or a matrix with a mean for each draw.
    V : matrix
        The covariance, which may be singular.

    Returns
    -------
    ndarray
        A row for each draw, or a vector if `n` is 1. The columns have the names of those of `V`.

    Examples
    --------
    >>> fit = gam("dist ~ s(speed)", data("cars"))
    >>> rmvn(100, coef(fit), vcov(fit)).shape
    (100, 10)
    """
    if isinstance(mu, pd.Series) and isinstance(V, pd.DataFrame):
        mu = in_label_order(mu, V.columns, "mu")
    count, mean = as_count(n, "n", minimum=1), np.atleast_1d(as_numbers(mu, "mu"))
    covariance = read_penalty(V, size := mean.shape[-1], "V")
    if mean.ndim == 1:
        draws = mean + normal_deviations(covariance, count)
        if count == 1:
            return draws[0]
    elif mean.shape != (count, size):
        raise ValueError(f"a matrix mu needs a row for each of the {count} draws; got {len(mean)}")
    else:
        draws = mean + _normals(size, count).T @ _root(covariance)
    return LabelledArray.of(draws, [None, list(map(str, V.columns))]) if isinstance(V, pd.DataFrame) else draws


@public
def rTweedie(mu: Numbers, p: float = 1.5, phi: float = 1) -> np.ndarray:
    """Tweedie draws from R's random stream, one for each mean. Each is a Poisson sum of gamma variables.

    Parameters
    ----------
    mu : array
        The means, none negative.
    p : float
        The variance is phi mu^p, with p between 1 and 2.
    phi : float

    Returns
    -------
    ndarray

    Examples
    --------
    >>> rTweedie([0.5, 1, 20]).shape
    (3,)
    """
    means, power, scale = as_numbers(mu, "mu").ravel(), as_number(p, "p", above=1), as_number(phi, "phi", above=0)
    if power >= 2 or (means < 0).any():
        raise ValueError(f"p must be below 2; got {p}" if power >= 2 else "mu must not be negative")
    require_memory(32 * (means ** (2 - power)).sum() / ((2 - power) * scale), "the gamma variables of these draws")
    with borrowed_stream():
        return Tweedie(power).sampler(means, np.ones(len(means)), scale)()


@public
def gam_mh(
    b: Model[GamState], ns: int = 10000, burn: int = 1000, t_df: float = 40, rw_scale: float = 0.25, thin: int = 1
) -> NamedList:
    """Draw a gam's coefficients from their posterior, at its smoothing parameters, where that is far from normal.

    Each Metropolis-Hastings step tries a t variable about the estimate, and then a random walk.

    Parameters
    ----------
    b : model from `gam`
    ns, burn, thin : int
        The steps to take, those to discard before them, and the spacing of the ones that are kept.
    t_df : float
        The degrees of freedom of the first proposal. Lower them if the chain sticks.
    rw_scale : float
        The covariance of the random walk, as a multiple of `Vp`; 0 for none. Aim for an `rw_accept` near 0.25.

    Returns
    -------
    named list
        `bs` has a row of coefficients for each draw. `accept` and `rw_accept` are the two rates of acceptance.

    References
    ----------
    Wood (2015), Core Statistics, Cambridge University Press.

    Examples
    --------
    >>> gam_mh(gam("upo3 ~ s(sbtp, k=4)", data("ozone"), family=poisson), ns=200, burn=50).bs.shape
    (200, 4)
    """
    fit = gam_state(b, "gam_mh")
    kept, skipped, spacing = as_count(ns, "ns", minimum=1), as_count(burn, "burn"), as_count(thin, "thin", minimum=1)
    df, stride = as_number(t_df, "t_df", above=0), math.sqrt(as_number(rw_scale, "rw_scale", minimum=0))
    count, size, root = kept + skipped, len(fit.coefficients), _root(np.asarray(fit.covariances.bayesian))
    if fit.call.function != "gam" or fit.rank < size:
        raise ValueError("gam_mh() needs a model from gam() that is of full rank")
    log_posterior = _log_posterior(fit, root)
    # The chain runs in the coordinates in which Vp is the identity.
    with borrowed_stream():
        jumps = _normals(count, size) * np.sqrt(df / rchisq(count, df))[:, None]
        walks = _normals(count, size) * stride if stride else None
        chances = np.log(runif(2 * count)).reshape(2, count)

    def log_proposal(z: np.ndarray) -> np.ndarray:
        return -(df + size) / 2 * np.log1p((z * z).sum(axis=-1) / df)

    states, accepted = np.zeros((count, size)), np.zeros((2, count), bool)
    with np.errstate(all="ignore"), single_threaded_blas():
        z, offers = states[0], log_proposal(jumps)
        height, offer = log_posterior(z), log_proposal(z)
        for i in range(1, count):
            if chances[0, i] < (new := log_posterior(jumps[i])) - height + offer - offers[i]:
                z, height, offer, accepted[0, i] = jumps[i], new, offers[i], True
            if walks is not None and chances[1, i] < (new := log_posterior(moved := z + walks[i])) - height:
                z, height, offer, accepted[1, i] = moved, new, log_proposal(moved), True
            states[i] = z
    draws, (accept, rw_accept) = fit.coefficients + states[skipped::spacing] @ root, accepted[:, skipped:].mean(axis=1)
    return NamedList(bs=LabelledArray.of(draws, [None, fit.names]), rw_accept=float(rw_accept), accept=float(accept))


def _log_posterior(fit: GamState, root: np.ndarray) -> Callable[[np.ndarray], float]:
    """Up to a constant, as a function of z, where the coefficients are the estimates plus z times `root`."""
    penalty, misfit = np.zeros_like(root), fit.misfit_along(root)
    for span, S in [*fit.scaled_penalties(), *((slice(at, at + len(S)), S) for at, S in fit.smoothing.fixed)]:
        penalty[span, span] += np.asarray(S)
    if fit.reporting is not None:
        penalty = np.linalg.solve(fit.reporting.T, np.linalg.solve(fit.reporting.T, penalty).T)
    bend, slope = root @ penalty @ root.T, 2 * root @ penalty @ fit.coefficients
    return lambda z: (misfit(z) + z @ (bend @ z + slope)) / (-2 * fit.scale)
