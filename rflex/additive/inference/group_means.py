"""The part of a gam that gives each level of a `by` factor its mean."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rflex.additive.inference.points import grid_points, smooth_rows
from rflex.additive.state import GamState

if TYPE_CHECKING:
    from rflex.additive.smooths.smooth import Smooth


def group_mean_rows(fit: GamState, smooth: Smooth) -> tuple[list[int], np.ndarray]:
    """The columns of the terms in the smooth's `by` factor alone and its predictor, and their rows at each level."""
    terms, factor = fit.additive_terms, smooth.by_variable
    assert factor is not None
    n_levels = len(fit.covariates[factor].levels)
    own = terms.beside(smooth.columns)

    def is_beside(span: slice) -> bool:
        return bool(np.isin(own, terms.beside(span)).all())

    columns: list[int] = []
    blocks = [np.zeros((n_levels, 0))]
    for (label, span), (part, *others) in zip(terms.parametric_columns.items(), terms.coding.parts):
        if factor not in (part.expr, *(other.expr for other in others)) or not is_beside(span):
            continue
        if others:
            raise ValueError(
                f"group_means=True needs one mean for each level of {smooth.by}, and under the term {label} it "
                "depends on another variable; compare fitted_samples() at the values that you want"
            )
        columns += range(span.start, span.stop)
        blocks.append(np.eye(n_levels, part.width, -part.first_level) if part.table is None else part.table)
    for effect in fit.smooths:
        if effect.covariates == (factor,) and effect.by_variable is None and is_beside(effect.columns):
            columns += range(effect.columns.start, effect.columns.stop)
            blocks.append(smooth_rows(effect, grid_points(fit, effect, 2).covariates))
    if not columns:
        raise ValueError(f"group_means=True needs {smooth.by} as a term of its own, as in y ~ {smooth.by} + ...")
    return columns, np.hstack(blocks)
