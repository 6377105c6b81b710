"""Random data and choices for the generators in models/."""

import numpy as np
import pandas as pd


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def some_arguments(rng, chance, options):
    """Each argument with that chance, at one of its listed values. Python's numbers and flags are written as R's."""
    chosen = {name: pick(rng, *values) for name, values in options.items() if rng.random() < chance}
    return {name: str(value).upper() if isinstance(value, bool) else str(value) for name, value in chosen.items()}


def random_predictors(rng, n, numeric, factors=0, *, ties=0.3, max_levels=6, kinds=("factor", "ordered", "logical")):
    """Correlated columns x1, x2, ..., each skewed or not and, with the chance `ties`, rounded; and f1, f2, ...

    The `kinds` of the latter may include "string" too.
    """
    common = rng.normal(size=n)
    columns = {}
    for j in range(numeric):
        x = rng.uniform(0, 1.2) * common + rng.normal(size=n)
        x = pick(rng, x, x, np.exp(x / 2), rng.uniform(size=n))
        x = np.round(x / x.std() * pick(rng, 2, 5, 20)) if rng.random() < ties else x
        columns[f"x{j + 1}"] = x * pick(rng, 1, 1, 0.1, 10, 250) + pick(rng, 0, 0, 5, -40)
    for j in range(factors):
        kind = pick(rng, *kinds)
        count = 2 if kind == "logical" else int(rng.integers(2, max_levels + 1))
        codes = rng.choice(count, n, p=rng.dirichlet(np.full(count, 5.0)))
        levels = [f"{'abcdefghijklmnopqrstuvwxyz'[k % 26]}{k // 26 or ''}" for k in rng.permutation(count)]
        factor = pd.Categorical.from_codes(codes, levels, ordered=kind == "ordered")
        columns[f"f{j + 1}"] = codes == 1 if kind == "logical" else np.asarray(factor) if kind == "string" else factor
    return pd.DataFrame(columns)


def random_signal(rng, predictors):
    """A non-linear function of the predictors, with an interaction, at mean 0 and variance 1."""
    parts = []
    for _, column in predictors.items():
        if column.dtype.kind == "f":
            z = ((column - column.mean()) / (column.std() or 1)).fillna(0).to_numpy()
            shape = pick(rng, z, np.sin(2 * z), np.abs(z), np.tanh(2 * z), np.maximum(z, 0), np.minimum(z * z, 4))
        else:
            codes = pd.factorize(column)[0]
            shape = rng.normal(size=codes.max() + 1)[codes]
        parts.append(rng.normal() * shape)
    signal = np.sum(parts, axis=0) + rng.normal(0, 0.5) * parts[0] * parts[-1]
    return (signal - signal.mean()) / (signal.std() or 1)


def random_response(rng, predictors, kind="numeric", classes=2):
    """A response of the kind "numeric", "positive", "count", "binary" (0 and 1), "proportion" or "class"."""
    signal = random_signal(rng, predictors)
    noisy = signal + rng.normal(size=len(signal)) * pick(rng, 0.2, 0.5, 1)
    if kind == "class":
        cuts = np.quantile(noisy, np.cumsum(rng.dirichlet(np.full(classes, 8.0)))[:-1])
        return pd.Categorical.from_codes(np.searchsorted(cuts, noisy), [f"k{k + 1}" for k in range(classes)])
    bounded = np.clip(signal, -2.5, 2.5)
    chance = 1 / (1 + np.exp(-bounded))
    return {
        "numeric": lambda: noisy * pick(rng, 1, 1, 0.05, 30) + pick(rng, 0, 10),
        "positive": lambda: rng.gamma(6, np.exp(1 + bounded / 2) / 6),
        "count": lambda: rng.poisson(np.exp(1.2 + bounded / 2)),
        "binary": lambda: rng.binomial(1, chance),
        "proportion": lambda: np.clip(rng.beta(12 * chance, 12 * (1 - chance)), 1e-3, 1 - 1e-3),
    }[kind]()


def random_weights(rng, n):
    return pick(rng, rng.uniform(0.2, 3, n), rng.integers(1, 5, n).astype(float))


def with_missing(rng, frame, share):
    """A copy with about that share of the cells missing in about half of the columns."""
    frame = frame.copy()
    for name, column in frame.items():
        if rng.random() < 0.5:
            nullable = column.astype("boolean") if column.dtype.kind == "b" else column
            frame[name] = nullable.mask(rng.random(len(frame)) < share)
    return frame
