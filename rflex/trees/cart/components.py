"""R's tables of a tree: `frame`, `splits`, `csplit`, `cptable` and the importances."""

import numpy as np
import pandas as pd

from rflex.formatting.collation import sort_key
from rflex.numerics.sums import r_sum
from rflex.trees.cart.state import RpartState
from rflex.trees.cart.tree import LEFT, NEITHER, RIGHT
from rflex.trees.node_table import NodeTable

CP_COLUMNS = ("CP", "nsplit", "rel error", "xerror", "xstd")
_CSPLIT_CODES = {LEFT: 1, NEITHER: 2, RIGHT: 3}


def cptable(fit: RpartState) -> pd.DataFrame:
    n_columns, n_rows = fit.cp_columns.shape
    return pd.DataFrame(fit.cp_columns.T.copy(), pd.RangeIndex(1, n_rows + 1), CP_COLUMNS[:n_columns])


def frame(fit: RpartState) -> pd.DataFrame:
    nodes, names = fit.tree.nodes, np.array([*fit.predictors.names, "<leaf>"], dtype=object)
    predictor = np.full(len(nodes), -1)
    predictor[fit.tree.is_inner] = fit.tree.primaries()["predictor"]
    fields = {"n": "size", "wt": "weight", "dev": "risk", "yval": "value", "complexity": "complexity"}
    fields |= {"ncompete": "n_competitors", "nsurrogate": "n_surrogates"}
    columns = {"var": names[predictor]} | {name: nodes[field] + np.int64(0) for name, field in fields.items()}
    numbers = nodes["number"].astype(np.int64)
    if not (parts := fit.method.value_names(fit.tree)):
        return pd.DataFrame(columns, numbers)
    return NodeTable(columns | {f"yval2.{part}": values for part, values in zip(parts, fit.node_values.T)}, numbers)


def _factor_splits(fit: RpartState) -> np.ndarray:
    """The splits that the rows of `csplit` describe. Until a tree is snipped, R lists ordered factors last."""
    splits = fit.tree.splits
    found = np.flatnonzero(np.array([len(levels) for levels in fit.predictors.levels])[splits["predictor"]])
    if fit.kept_csplit_width is not None:
        return found
    return found[np.argsort(splits["direction"][found] != 0, kind="stable")]


def csplit_width(fit: RpartState) -> int:
    if fit.kept_csplit_width is not None:
        return fit.kept_csplit_width
    lists_ordered = fit.tree.splits["direction"][_factor_splits(fit)].any()
    return max(map(len, fit.predictors.levels) if lists_ordered else fit.predictors.unordered_levels())


def csplit(fit: RpartState) -> np.ndarray | None:
    """For each split on a factor, whether each level goes left (1), right (3) or neither way (2)."""
    chosen = _factor_splits(fit)
    codes = np.full((len(chosen), csplit_width(fit)), _CSPLIT_CODES[NEITHER])
    for row, split, predictor in zip(codes, chosen, fit.tree.splits["predictor"][chosen]):
        sides = fit.tree.sides(split, len(fit.predictors.levels[predictor]))
        row[: len(sides)] = [_CSPLIT_CODES[side] for side in sides]
    return codes if len(chosen) else None


def splits(fit: RpartState) -> pd.DataFrame | None:
    splits, chosen = fit.tree.splits, _factor_splits(fit)
    if not len(splits) and fit.kept_csplit_width is None:
        return None
    table = np.column_stack([splits[field] for field in ("count", "direction", "improve", "cut", "adj")])
    table[chosen, 1] = [len(fit.predictors.levels[predictor]) for predictor in splits["predictor"][chosen]]
    table[chosen, 3] = np.arange(1, len(chosen) + 1)
    names = np.array(fit.predictors.names, dtype=object)[splits["predictor"]]
    return pd.DataFrame(table, names, ["count", "ncat", "improve", "index", "adj"])


def importances(fit: RpartState) -> dict[str, float]:
    """A primary split earns its improvement, and each surrogate that times its `adj`."""
    if fit.kept_importance is not None:
        return fit.kept_importance
    nodes, splits = fit.tree.nodes, fit.tree.splits
    owner, is_surrogate = fit.tree.split_roles()
    earned = splits["improve"][nodes["first_split"][owner]] * fit.method.improvement_units(fit.tree)[owner]
    earned[is_surrogate] *= splits["adj"][is_surrogate]
    earning = np.concatenate([nodes["first_split"][fit.tree.is_inner], np.flatnonzero(is_surrogate)])
    earned, earner = earned[earning], splits["predictor"][earning]
    totals = {fit.predictors.names[j]: r_sum(earned[earner == j]) for j in set(earner.tolist())}
    return dict(sorted(totals.items(), key=lambda item: (-item[1], sort_key(item[0]))))
