"""The residuals of the mixed model, and their autocorrelation."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from rflex.additive.mixed.correlations import MOST_DENSE_ROWS, Correlation, Series
from rflex.additive.mixed.state import LmeRows, LmeState
from rflex.arguments import as_count, match_choice

TYPES = ("response", "pearson", "normalized")


def sorted_residuals(fit: LmeState, level: int, type: str) -> np.ndarray:
    rows = fit.observed
    values = rows.response - rows.fitted[level]
    if type == "response":
        return values
    values /= rows.deviations
    if type == "pearson" or fit.correlation is None or rows.series is None:
        return values
    return _normalized(values, fit.correlation.kind, rows, rows.series)


def _normalized(pearson: np.ndarray, kind: Correlation, rows: LmeRows, series: Series) -> np.ndarray:
    """R's Cholesky factor takes a series in the order of its rows, which a filter does only if that is by time."""
    values = kind.normalized(rows.whitening, series, pearson)
    if (np.diff(rows.by_group) == 1).all():
        return values
    from scipy.linalg import solve_triangular

    for first, end in pairwise(series.bounds.tolist()):
        places = rows.by_group[first:end]
        if end - first <= MOST_DENSE_ROWS and (np.diff(places) < 0).any():
            whitener = np.eye(end - first)
            kind.whiten(rows.whitening, Series(np.array([0, end - first]), series.places[first:end]), whitener)
            root = solve_triangular(whitener, np.eye(end - first), lower=True)[places - first]
            values[places] = solve_triangular(np.linalg.cholesky(root @ root.T), pearson[places], lower=True)
    return values


def autocorrelations(fit: LmeState, max_lag: int | None, type: str) -> pd.DataFrame:
    rows = fit.observed
    values = sorted_residuals(fit, -1, match_choice(type, TYPES, "resType"))[rows.by_group]
    sizes = np.diff(rows.bounds)
    groups, largest = np.arange(len(sizes)).repeat(sizes), int(sizes.max())
    # The rows of a group are taken in the data's order, whatever the correlation's groups inside it.
    values = values[np.lexsort([rows.order[rows.by_group], groups])]
    last = min(largest - 1, int(10 * math.log10(largest))) if max_lag is None else max_lag
    lags = np.arange(as_count(last, "maxLag", maximum=largest - 1) + 1)
    means = np.array([(values[k:] * values[: -k or None])[groups[k:] == groups[: -k or None]].mean() for k in lags])
    return pd.DataFrame({"lag": lags, "ACF": means / means[0]}, [str(lag + 1) for lag in lags])
