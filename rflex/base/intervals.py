"""The breaks, codes and labels of R's `cut`, on arrays."""

import math

import numpy as np

from rflex.formatting.numbers import format_c
from rflex.hints import Values
from rflex.numerics.memory import require_memory

_FEW_BREAKS = 16


def cut_breaks(x: np.ndarray, breaks: Values) -> np.ndarray:
    """The sorted breaks. A single number is a count of intervals, which span a little more than the range of `x`."""
    given = np.asarray(breaks, dtype=np.float64).ravel()
    if len(given) != 1:
        edges = np.sort(given[~np.isnan(given)])
        if len(edges) < 2:
            raise ValueError("breaks must be a number of intervals, or at least two cut points")
        if (repeated := edges[1:] == edges[:-1]).any():
            raise ValueError(f"breaks are not unique: {edges[1:][repeated][0]:.15g} is repeated")
        return edges
    if not 2 <= given[0] < math.inf:
        raise ValueError(f"breaks must be 2 or more when it is the number of intervals; got {given[0]:g}")
    count = int(given[0])
    require_memory(100 * count, f"breaks={count}")
    low, high = np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf)
    if not math.isfinite(high - low):
        raise ValueError("x has no finite range to divide; give the cut points as breaks")
    margin = ((high - low) or abs(low) or 1.0) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, count + 1)
    edges = np.linspace(low, high, count + 1)
    edges[[0, -1]] = low - margin, high + margin
    return edges


def cut_codes(x: np.ndarray, breaks: np.ndarray, right: bool = True, include_lowest: bool = False) -> np.ndarray:
    """Each value's interval as int32 from 0, and -1 for NaN and for values outside."""
    passed: np.ndarray
    if len(breaks) <= _FEW_BREAKS and len(x) > 1000:
        # Counting comparisons has no branches to mispredict.
        passed = np.zeros(len(x), dtype=np.int8)
        for edge in breaks:
            passed += (x > edge if right else x >= edge).view(np.int8)
    else:
        passed = breaks.searchsorted(x, "left" if right else "right")
    codes = np.subtract(passed, 1, dtype=np.int32, casting="unsafe")
    codes[passed == len(breaks)] = -1
    if include_lowest:
        codes[x == breaks[0 if right else -1]] = 0 if right else len(breaks) - 2
    return codes


def cut_labels(breaks: np.ndarray, right: bool = True, include_lowest: bool = False, digits: int = 3) -> list[str]:
    """`(a,b]` and so on, with as many digits, up to 12, as tell neighbouring breaks apart."""
    for shown in range(digits, max(12, digits) + 1):
        texts = [" Inf" if edge == math.inf else format_c(edge + 0.0, shown, width=1) for edge in breaks.tolist()]
        if all(low != high for low, high in zip(texts, texts[1:])):
            break
    else:
        return [f"Range_{position}" for position in range(1, len(breaks))]
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in zip(texts, texts[1:])]
    if include_lowest:
        end = 0 if right else -1
        labels[end] = f"[{labels[end][1:-1]}]"
    return labels
