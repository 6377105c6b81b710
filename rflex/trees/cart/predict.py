"""Sends rows down a tree, and gives their predictions and residuals."""

from collections.abc import Sequence

import numpy as np

from rflex.arguments import match_choice
from rflex.columns.column import categorical
from rflex.columns.rows import Rows
from rflex.design.frame import ModelFrame
from rflex.design.missing import na_action_name
from rflex.hints import Data, NaAction, RowResult
from rflex.numerics.threads import parallel_map
from rflex.state import present
from rflex.trees.cart.state import RpartState
from rflex.trees.predictors import vectors_of

BLOCK_ROWS = 32_768


def ends_of(fit: RpartState, vectors: Sequence[np.ndarray], ends: np.ndarray | None = None) -> np.ndarray:
    """The position of the node where each row ends, given the values of every predictor."""
    ends = np.empty(len(vectors[0]), dtype=np.int32) if ends is None else ends
    if len(ends):
        fit.router.route([np.ascontiguousarray(vectors[j]) for j in fit.router.used], ends)
    return ends


def _route(fit: RpartState, frame: ModelFrame, n_jobs: int | None) -> np.ndarray:
    ends = np.empty(frame.n_rows, dtype=np.int32)
    if frame.n_rows <= BLOCK_ROWS and n_jobs is None:
        return ends_of(fit, vectors_of(frame.predictors), ends)
    blocks = frame.blocks(BLOCK_ROWS)
    parallel_map(lambda block: ends_of(fit, vectors_of(block[1].predictors), ends[block[0]]), blocks, n_jobs)
    return ends


def routed_rows(
    fit: RpartState, newdata: Data | None, na_action: NaAction, n_jobs: int | None
) -> tuple[Rows, np.ndarray]:
    if newdata is None:
        rows, ends = fit.rows, present(fit.per_row).ends
    else:
        frame = fit.spec.new_frame(newdata, allow_infinite=True, with_offset=False)
        if na_action != "na.pass":
            action = na_action_name(na_action)
            frame = frame.under("na.omit" if action == "na.exclude" else action)  # R does not pad here
        rows, ends = frame.rows, _route(fit, frame, n_jobs)
    return rows, ends


def predict_rows(
    fit: RpartState, newdata: Data | None, type: str | None, na_action: NaAction, n_jobs: int | None
) -> RowResult:
    classes = fit.method.class_type
    kind = "prob" if classes else "vector"
    if type is not None:
        kind = match_choice(type, ("vector", "prob", "class", "matrix"), "type")
    if kind in ("prob", "class") and not classes:
        raise ValueError(f"type={kind!r} needs a classification tree; this one has the types 'vector' and 'matrix'")
    rows, ends = routed_rows(fit, newdata, na_action, n_jobs)
    if classes and kind == "class":
        return rows.result(categorical(fit.tree.classes.take(ends), classes))
    if kind == "prob":
        chances, names = fit.declared_probabilities
        return rows.result(chances.take(ends, axis=0), names.copy())
    if kind == "matrix" and (width := fit.node_values.shape[1]) > 1:
        return rows.result(fit.node_values.take(ends, axis=0), range(1, width + 1))
    return rows.result(fit.tree.nodes["value"][ends])


def residual_values(fit: RpartState, kind: str) -> np.ndarray:
    per_row = present(fit.per_row)
    with np.errstate(divide="ignore", invalid="ignore"):
        return fit.method.residuals(fit.tree, per_row.ends, per_row.observed, kind)
