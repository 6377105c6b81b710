"""The baseline hazard that goes with a Cox model's fit."""

import numpy as np

from rflex.arguments import as_flag, public
from rflex.columns.reading import numeric_vector
from rflex.columns.source import Source
from rflex.hints import Numbers, Vector
from rflex.smoothers.curves import supsmu


@public
def basehaz_gbm(
    t: Vector, delta: Vector, f_x: Vector, t_eval: Numbers | None = None, smooth: bool = False, cumulative: bool = True
) -> np.ndarray:
    """Breslow's estimate of the baseline hazard, interpolated linearly between the times of events.

    Parameters
    ----------
    t, delta, f_x : array-like
        Each row's time, 1 for an event or else 0, and its predicted log hazard ratio.
    t_eval : array-like, optional
        The times to evaluate; by default `t`.
    smooth : bool
        Pass the estimate through `supsmu`.
    cumulative : bool
        Give the running sum of the hazard.

    Returns
    -------
    ndarray
        It is NaN outside the range of the events.

    References
    ----------
    Breslow (1974), Covariance analysis of censored survival data, Biometrics 30.

    Examples
    --------
    >>> basehaz_gbm([1, 2, 3, 4], [1, 1, 0, 1], [0, 0, 0, 0], t_eval=[1, 2]).round(4).tolist()
    [0.25, 0.5833]
    """
    times, events, f = numeric_vector(t, "t"), numeric_vector(delta, "delta"), numeric_vector(f_x, "f_x")
    if not len(times) == len(events) == len(f):
        raise ValueError(f"t, delta and f_x have {len(times)}, {len(events)} and {len(f)} values")
    source = Source(n_rows=len(times))
    for name, values in ("t", t), ("delta", delta), ("f_x", f_x):
        source.align(values, name)
    if not (np.isfinite(times).all() and np.isfinite(f).all()):
        raise ValueError("t and f_x must have no missing or infinite values")
    if not (np.isin(events, (0, 1)).all() and events.any()):
        raise ValueError("delta must be 1 for an event and 0 otherwise, and there must be an event")
    is_smooth, is_cumulative = as_flag(smooth, "smooth"), as_flag(cumulative, "cumulative")
    if not (is_smooth or is_cumulative):
        raise ValueError("the raw hazard exists only at the events; cumulative=False needs smooth=True")
    order = np.argsort(times)
    at_risk = np.cumsum(np.exp(f[order])[::-1])[::-1]
    moments, counts = np.unique(times[events == 1], return_counts=True)
    hazard = counts / at_risk[times[order].searchsorted(moments)]
    hazard = np.cumsum(hazard) if is_cumulative else hazard
    hazard = supsmu(moments, hazard).y if is_smooth else hazard
    return np.interp(times if t_eval is None else numeric_vector(t_eval, "t_eval"), moments, hazard, np.nan, np.nan)
