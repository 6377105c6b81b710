"""R's random variates. Parameters are recycled, and invalid ones give NaN with a warning."""

from typing import Any

import numpy as np

from rflex.arguments import as_number, public, warn
from rflex.base._draws import Distribution, fill, to_integers
from rflex.base.random import borrowed_stream
from rflex.columns.vectors import read_numbers
from rflex.hints import Numbers
from rflex.numerics.memory import require_memory

_FEW = 10**6
_LARGEST_SIZE = 2**31 - 2


def _parameter(values: Any, name: str) -> float | np.ndarray:
    if type(values) in (int, float):
        return float(values)
    return read_numbers(values, name).ravel(order="F")


def _reciprocal(rate: Numbers) -> float | np.ndarray:
    rates = _parameter(rate, "rate")
    if type(rates) is float and rates:
        return 1 / rates
    with np.errstate(divide="ignore"):
        return 1 / np.atleast_1d(rates)


def _draw(kind: int, n: Numbers, first: Numbers, second: Numbers = 0.0) -> np.ndarray:
    count = n
    if not (type(n) is int and 0 <= n < _FEW):
        count = int(as_number(n, "n", minimum=0)) if np.size(n) == 1 else np.size(n)
        require_memory(8 * count, f"n={count}")
    values = np.empty(count)
    with borrowed_stream() as stream:
        n_invalid = fill(stream, kind, values, first, second)
    if n_invalid:
        warn(f"NAs produced: the parameters of {n_invalid} of {count} draws are missing or out of range")
    return values


def _counts(values: np.ndarray) -> np.ndarray:
    return values.view(np.int64) if to_integers(values) else values


def negative_binomial_draws(size: float, mu: np.ndarray) -> np.ndarray:
    """One count for each mean. As in R, each one's gamma and Poisson variables are drawn in turn."""
    return _counts(_draw(Distribution.NEGATIVE_BINOMIAL, len(mu), float(size), _parameter(mu, "mu")))


@public
def runif(n: Numbers, min: Numbers = 0, max: Numbers = 1) -> np.ndarray:
    """Uniform draws from R's stream.

    Parameters
    ----------
    n : int or vector
        The number of draws, or a vector of that length.
    min, max : number or vector

    Returns
    -------
    ndarray
        The `n` draws.

    Examples
    --------
    >>> set_seed(1)
    >>> rprint(runif(2, 0, 10))
    [1] 2.655087 3.721239
    """
    return _draw(Distribution.UNIFORM, n, _parameter(min, "min"), _parameter(max, "max"))


@public
def rnorm(n: Numbers, mean: Numbers = 0, sd: Numbers = 1) -> np.ndarray:
    """Normal draws from R's stream.

    Parameters
    ----------
    n : int or vector
        The number of draws, or a vector of that length.
    mean, sd : number or vector

    Returns
    -------
    ndarray
        The `n` draws.

    References
    ----------
    Wichura (1988), Algorithm AS 241: the percentage points of the normal distribution, Applied Statistics 37.

    Examples
    --------
    >>> set_seed(1)
    >>> rprint(rnorm(3))
    [1] -0.6264538  0.1836433 -0.8356286
    """
    return _draw(Distribution.NORMAL, n, _parameter(mean, "mean"), _parameter(sd, "sd"))


@public
def rexp(n: Numbers, rate: Numbers = 1) -> np.ndarray:
    """Exponential draws from R's stream.

    Parameters
    ----------
    n : int or vector
        The number of draws, or a vector of that length.
    rate : number or vector

    Returns
    -------
    ndarray
        The `n` draws.

    References
    ----------
    Ahrens and Dieter (1972), Computer methods for sampling from the exponential and normal distributions,
    Communications of the ACM 15.

    Examples
    --------
    >>> set_seed(1)
    >>> rprint(rexp(2))
    [1] 0.7551818 1.1816428
    """
    return _draw(Distribution.EXPONENTIAL, n, _reciprocal(rate))


@public
def rgamma(n: Numbers, shape: Numbers, rate: Numbers | None = None, scale: Numbers | None = None) -> np.ndarray:
    """Gamma draws from R's stream.

    Parameters
    ----------
    n : int or vector
        The number of draws, or a vector of that length.
    shape : number or vector
    rate, scale : number or vector
        One of them; the scale is 1 / rate, and 1 by default.

    Returns
    -------
    ndarray
        The `n` draws.

    References
    ----------
    Ahrens and Dieter (1982), Generating gamma variates by a modified rejection technique, Communications of the ACM 25.

    Examples
    --------
    >>> set_seed(1)
    >>> rprint(rgamma(2, 3))
    [1] 1.607601 5.044689
    """
    if rate is not None and scale is not None:
        raise ValueError("give rate or scale, but not both")
    scales = _reciprocal(1 if rate is None else rate) if scale is None else _parameter(scale, "scale")
    return _draw(Distribution.GAMMA, n, _parameter(shape, "shape"), scales)


@public
def rchisq(n: Numbers, df: Numbers, ncp: Numbers = 0) -> np.ndarray:
    """Chi-squared draws from R's stream.

    Parameters
    ----------
    n : int or vector
        The number of draws, or a vector of that length.
    df, ncp : number or vector
        The degrees of freedom and the non-centrality.

    Returns
    -------
    ndarray
        The `n` draws.

    Examples
    --------
    >>> set_seed(1)
    >>> rprint(rchisq(2, 5))
    [1] 2.424343 8.645423
    """
    return _draw(Distribution.CHI_SQUARED, n, _parameter(df, "df"), _parameter(ncp, "ncp"))


@public
def rt(n: Numbers, df: Numbers, ncp: Numbers | None = None) -> np.ndarray:
    """Draws from Student's t distribution, from R's stream.

    Parameters
    ----------
    n : int or vector
        The number of draws, or a vector of that length.
    df, ncp : number or vector
        The degrees of freedom and, optionally, the non-centrality.

    Returns
    -------
    ndarray
        The `n` draws.

    Examples
    --------
    >>> set_seed(1)
    >>> rprint(rt(2, 5))
    [1] -0.6576941 -0.5973472
    """
    freedoms = _parameter(df, "df")
    if ncp is None:
        return _draw(Distribution.STUDENT, n, freedoms)
    # R draws all the numerators first.
    with borrowed_stream(), np.errstate(all="ignore"):
        numerators = rnorm(n, _parameter(ncp, "ncp"))
        return numerators / np.sqrt(rchisq(n, freedoms) / np.resize(freedoms, len(numerators)))


@public
def rpois(n: Numbers, lambda_: Numbers) -> np.ndarray:
    """Poisson counts from R's stream.

    Parameters
    ----------
    n : int or vector
        The number of draws, or a vector of that length.
    lambda_ : number or vector
        The mean.

    Returns
    -------
    ndarray
        The `n` draws.

    References
    ----------
    Ahrens and Dieter (1982), Computer generation of Poisson deviates from modified normal distributions, ACM
    Transactions on Mathematical Software 8.

    Examples
    --------
    >>> set_seed(1)
    >>> rprint(rpois(5, 3))
    [1] 2 2 3 5 2
    """
    return _counts(_draw(Distribution.POISSON, n, _parameter(lambda_, "lambda_")))


@public
def rbinom(n: Numbers, size: Numbers, prob: Numbers) -> np.ndarray:
    """Binomial counts from R's stream.

    Parameters
    ----------
    n : int or vector
        The number of draws, or a vector of that length.
    size, prob : number or vector
        The number of trials and the probability of success.

    Returns
    -------
    ndarray
        The `n` draws.

    References
    ----------
    Kachitvichyanukul and Schmeiser (1988), Binomial random variate generation, Communications of the ACM 31.

    Examples
    --------
    >>> set_seed(1)
    >>> rprint(rbinom(5, 10, 0.5))
    [1] 4 4 5 7 4
    """
    sizes = _parameter(size, "size")
    if np.count_nonzero(sizes > _LARGEST_SIZE):
        raise NotImplementedError(f"size must be at most {_LARGEST_SIZE}; got {np.nanmax(sizes):.15g}")
    return _counts(_draw(Distribution.BINOMIAL, n, sizes, _parameter(prob, "prob")))
