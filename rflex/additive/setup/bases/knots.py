"""Knots: those that the user gives, and the distinct covariate values in the order in which R lists them."""

import functools
from collections.abc import Sequence

import numpy as np

from rflex.additive.smooths.distinct import sorted_distinct_rows
from rflex.additive.smooths.spec import SmoothSpec
from rflex.arguments import as_count
from rflex.base._stream import RandomStream
from rflex.base.random import borrowed_stream
from rflex.base.sampling import sample_positions
from rflex.columns.reading import read_column
from rflex.formatting.numbers import number_text

MAX_KNOTS = 2000


def private_stream(seed: int) -> RandomStream:
    """A stream that leaves the user's alone, but follows its `sample.kind`."""
    with borrowed_stream() as stream:
        return RandomStream(seed, stream.rounding)


def text_ranks(x: np.ndarray) -> np.ndarray:
    """Ranks by the bytes of `as.character(x)`."""
    values, positions = np.unique(x + 0.0, return_inverse=True)
    texts = (b"%.15g " * len(values) % tuple(values.tolist())).split()
    # Only here can R choose between fixed and scientific notation otherwise than %g does.
    magnitudes = np.abs(values)
    for i in np.flatnonzero((magnitudes < 1e-3) | (magnitudes >= 99999.5)).tolist():
        texts[i] = number_text(float(values[i])).encode()
    return np.unique(np.array(texts), return_inverse=True)[1][positions]


def listed_rows(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """As `sorted_distinct_rows`, in R's order: by value for one covariate, and as text for several."""
    if len(columns) == 1:
        return sorted_distinct_rows(columns)
    keys = [text_ranks(columns[0])]
    if keys[0].max() + 1 < len(keys[0]):
        keys += [text_ranks(column) for column in columns[1:]]
    return sorted_distinct_rows(keys)


def most_knots(spec: SmoothSpec) -> int:
    given = spec.option("max.knots")
    return MAX_KNOTS if given is None else as_count(given, f"{spec.label}: max.knots", minimum=1)


def subsample(spec: SmoothSpec, count: int) -> np.ndarray | slice:
    """Which of `count` listed rows are knots."""
    if count <= most_knots(spec):
        return slice(None)
    seed = as_count(spec.option("seed", 1), f"{spec.label}: seed", minimum=None)
    return _drawn(count, most_knots(spec), seed, private_stream(seed).rounding)


@functools.lru_cache(maxsize=16)
def _drawn(count: int, size: int, seed: int, rounding: bool) -> np.ndarray:
    return sample_positions(RandomStream(seed, rounding), count, size)


def given_knots(spec: SmoothSpec) -> np.ndarray | None:
    """What `knots=` holds for the term, with one covariate in each row."""
    given = [knots for knots in spec.knots if knots is not None]
    if not given:
        return None
    if len(given) < len(spec.term) or len({np.size(knots) for knots in given}) > 1:
        raise ValueError(f"{spec.label}: knots must have the same length for each of its covariates")
    try:
        knots = np.array([np.ravel(knots) for knots in given], dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{spec.label}: knots must be numbers") from None
    if not knots.size or not np.isfinite(knots).all():
        raise ValueError(f"{spec.label}: knots must be finite numbers")
    return knots


def require_distinct(spec: SmoothSpec, count: int, k: int, least: int) -> None:
    if count < k:
        advice = f"k can be at most {count}" if count >= least else "use a plain term or a factor instead"
        raise ValueError(
            "A term has fewer unique covariate combinations than specified maximum degrees of freedom: "
            f"{spec.label} has {count} unique value{'s' * (count > 1)} and k = {k}; {advice}"
        )


def given_regions(spec: SmoothSpec) -> list[str]:
    """The regions that `knots=` lists, which may include some without data."""
    if not spec.knots or spec.knots[0] is None:
        return []
    return list(read_column(spec.knots[0], "knots").as_factor().levels)
