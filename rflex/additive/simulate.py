"""gamSim: the test data of Gu and Wahba (1991) and its variations, drawn in R's order."""

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_number, match_choice, public
from rflex.base.distributions import rbinom, rnorm, rpois, runif
from rflex.base.random import borrowed_stream
from rflex.base.sampling import sample_positions
from rflex.formatting.named_list import NamedList

_ADDITIVE = "Gu & Wahba 4 term additive model"
_TITLES = {
    1: _ADDITIVE,
    2: "Bivariate smoothing example",
    3: "Continuous `by' variable example",
    4: "Factor `by' variable example",
    5: "Additive model + factor",
    6: f"4 term additive + random effect{_ADDITIVE}",
    7: f"{_ADDITIVE}, correlated predictors",
}


@public
def gamSim(
    eg: int = 1, n: int = 400, dist: str = "normal", scale: float = 2, verbose: bool = True
) -> pd.DataFrame | NamedList:
    """Simulate one of mgcv's example data sets.

    Parameters
    ----------
    eg : int
        1: four additive terms. 2: a smooth of two covariates, returned as `data`, `truth` and `pr`. 3: a numeric `by`.
        4: a factor `by`. 5: additive terms and a factor. 6: as 1, with a random effect. 7: as 1, but correlated.
    n : int
        The number of rows.
    dist : str
        "normal", "poisson" or "binary", for designs 1, 6 and 7.
    scale : float
        The standard deviation of normal noise, or a multiplier of the linear predictor.
    verbose : bool
        Print the design's title.

    Returns
    -------
    DataFrame or NamedList
        The response `y`, the covariates and the true functions.

    Examples
    --------
    >>> set_seed(2)
    >>> gamSim(1, n=100).shape
    Gu & Wahba 4 term additive model
    (100, 10)
    """
    eg, n = as_count(eg, "eg", minimum=1, maximum=7), as_count(n, "n", minimum=1)
    dist = match_choice(dist, ("normal", "poisson", "binary"), "dist")
    scale, verbose = as_number(scale, "scale"), as_flag(verbose, "verbose")
    if dist != "normal" and eg not in (1, 6, 7):
        raise ValueError(f"design {eg} has only normal noise; dist={dist!r} needs eg=1, 6 or 7")
    if (eg == 5 and n % 200 and 200 % n) or (eg == 6 and n % 4):
        raise ValueError(
            f"design {eg} needs an n that {'divides 200 or ' * (eg == 5)}is a multiple of {4 + 196 * (eg == 5)}"
        )
    with borrowed_stream():
        designs = {2: _surface, 3: _numeric_by, 4: _factor_by, 5: _with_factor}
        result = designs[eg](n, scale) if eg in designs else _additive(eg, n, dist, scale)
    # As in R, design 6 is never silent about the design that it builds on.
    if verbose or eg == 6:
        print(_TITLES[eg if verbose else 1])
    return result


def _frame(**columns: np.ndarray | pd.Categorical) -> pd.DataFrame:
    return pd.DataFrame(columns, pd.RangeIndex(1, len(columns["x"] if "x" in columns else columns["y"]) + 1))


def _levels(codes: np.ndarray) -> pd.Categorical:
    return pd.Categorical((codes + 1).astype(str))


def _f0(x: np.ndarray) -> np.ndarray:
    return 2 * np.sin(np.pi * x)


def _f1(x: np.ndarray) -> np.ndarray:
    return np.exp(2 * x)


def _f2(x: np.ndarray) -> np.ndarray:
    return 0.2 * x**11 * (10 * (1 - x)) ** 6 + 10 * (10 * x) ** 3 * (1 - x) ** 10


def _additive(eg: int, n: int, dist: str, scale: float) -> pd.DataFrame:
    x0, x1, x2, x3 = runif(4 * n).reshape(4, n)
    if eg == 7:
        x1, x3 = 0.7 * x0 + 0.3 * x1, 0.9 * x2 + 0.1 * x3
    parts = {"f0": _f0(x0), "f1": _f1(x1), "f2": _f2(x2), "f3": np.zeros(n)}
    f, extra = parts["f0"] + parts["f1"] + parts["f2"], {}
    if eg == 6:
        f, extra = f + 3 * (np.arange(n) % 4 + 1), {"fac": _levels(np.arange(n) % 4)}
    signal = f if dist == "normal" else (f - 5 * (dist == "binary")) * scale
    if dist == "normal":
        y = f + rnorm(n, 0, abs(scale))
    else:
        y = rpois(n, np.exp(signal)) if dist == "poisson" else rbinom(n, 1, 1 / (1 + np.exp(-signal)))
    return _frame(y=y, x0=x0, x1=x1, x2=x2, x3=x3, f=f if eg == 6 else signal, **parts, **extra)


def _surface(n: int, scale: float) -> NamedList:
    def bumps(x: np.ndarray, z: np.ndarray) -> np.ndarray:
        first = 1.2 * np.exp(-((x - 0.2) ** 2) / 0.09 - (z - 0.3) ** 2 / 0.16)
        return 0.4 * np.pi**0.3 * (first + 0.8 * np.exp(-((x - 0.7) ** 2) / 0.09 - (z - 0.8) ** 2 / 0.16))

    x, z = runif(2 * n).reshape(2, n)
    f, grid = bumps(x, z), np.linspace(0, 1, 40)
    return NamedList(
        data=_frame(y=f + rnorm(n) * scale, x=x, z=z, f=f),
        truth=NamedList(x=grid, z=grid.copy(), f=bumps(grid[:, None], grid)),
        pr=_frame(x=np.tile(grid, 40), z=np.repeat(grid, 40)),
    )


def _numeric_by(n: int, scale: float) -> pd.DataFrame:
    x1, x2 = runif(n), np.sort(runif(n))
    return _frame(y=x1 * _f2(x2) + rnorm(n) * scale, x1=x1, x2=x2, f=_f2(x2))


def _factor_by(n: int, scale: float) -> pd.DataFrame:
    x0, x1, x2 = runif(3 * n).reshape(3, n)
    noise, curves = rnorm(n, 0, scale), {"f1": _f0(x2), "f2": _f1(x2) - 3.75887, "f3": _f2(x2)}
    with borrowed_stream() as stream:
        codes = sample_positions(stream, 3, n, replace=True)
    y = np.choose(codes, list(curves.values())) + noise
    return _frame(y=y, x0=x0, x1=x1, x2=x2, fac=_levels(codes), **curves)


def _with_factor(n: int, scale: float) -> pd.DataFrame:
    x1, x2, x3, noise = (np.resize(draws, max(n, 200)) for draws in (runif(n), runif(n), runif(n), rnorm(n, 0, scale)))
    codes = np.arange(len(x1)) % 4
    return _frame(y=2 * (codes + 1) + _f1(x1) + _f2(x2) + noise, x0=_levels(codes), x1=x1, x2=x2, x3=x3)
