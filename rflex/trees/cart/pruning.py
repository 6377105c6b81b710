"""Smaller trees from a fitted one."""

from dataclasses import replace

import numpy as np

from rflex.arguments import as_number, match_choice
from rflex.hints import Numbers
from rflex.state import Absent
from rflex.trees.cart.components import csplit_width, importances
from rflex.trees.cart.state import RpartState


def _without(fit: RpartState, tossed: np.ndarray, table: np.ndarray, importance: dict[str, float] | None) -> RpartState:
    (tree, position), per_row = fit.tree.snipped(tossed), fit.per_row
    if not isinstance(per_row, Absent):
        per_row = replace(per_row, ends=position[per_row.ends])
    width = csplit_width(fit)
    return replace(
        fit, tree=tree, per_row=per_row, cp_columns=table, kept_csplit_width=width, kept_importance=importance
    )


def pruned(fit: RpartState, cp: float | str) -> RpartState:
    if isinstance(cp, str):
        rule = match_choice(cp, ("1se", "min"), "cp, unless it is a number,")
        errors, spreads = validated_errors(fit, f"cp={rule!r}")
        best = lowest(errors)
        cp = fit.cp_columns[0, best if rule == "min" else np.argmax(errors <= errors[best] + spreads[best])]
    else:
        cp = as_number(cp, "cp", finite=False)
    tossed = fit.tree.is_inner & (fit.tree.nodes["complexity"] <= cp)
    if not tossed.any():
        return fit
    table = fit.cp_columns[:, np.sort(np.unique(np.maximum(fit.cp_columns[0], cp), return_index=True)[1])]
    table[0, -1] = cp
    return _without(fit, tossed, table, None)


def snipped(fit: RpartState, numbers: Numbers) -> RpartState:
    tossed = np.zeros(len(fit.tree.nodes), dtype=bool)
    tossed[fit.tree.shape.positions_of(numbers, "toss")] = True
    return _without(fit, tossed, fit.cp_columns, importances(fit))


def validated_errors(fit: RpartState, purpose: str) -> tuple[np.ndarray, np.ndarray]:
    """`xerror` and `xstd`."""
    if len(fit.cp_columns) < 5:
        raise ValueError(f"{purpose} needs cross-validation; fit the tree with xval above 1")
    return fit.cp_columns[3], fit.cp_columns[4]


def lowest(errors: np.ndarray) -> int:
    """The first row with the least error."""
    return int(np.argmin(np.where(np.isnan(errors), np.inf, errors)))
