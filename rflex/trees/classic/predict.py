"""Sends rows down a tree, and gives their predictions and residuals."""

from dataclasses import replace

import numpy as np

from rflex.base.random import borrowed_stream
from rflex.base.sampling import sample_positions
from rflex.columns.reading import read_weights
from rflex.columns.source import read_table
from rflex.design.frame import ModelFrame
from rflex.hints import Data, Numbers, RowResult
from rflex.language.expression import Expr
from rflex.numerics.threads import parallel_map, row_blocks
from rflex.state import present
from rflex.trees.classic.costs import Measure
from rflex.trees.classic.nodes import Nodes
from rflex.trees.classic.state import TreeRows, TreeState
from rflex.trees.predictors import vectors_of

BLOCK_ROWS = 65_536
MOST_PATHS = 2_000_000  # that rows which go both ways may be on at once


def response_of(frame: ModelFrame) -> np.ndarray:
    """The numbers less any offset, or the classes from 0."""
    response = frame[frame.terms.variables[0].expr]
    if response.values.ndim > 1 and response.values.shape[1] > 1:
        raise ValueError(f"tree takes one response, and {response.name} has {response.values.shape[1]} columns")
    if response.is_factor and frame.offset is not None:
        raise ValueError("a classification tree cannot use an offset")
    return response.numbers().ravel() - (response.is_factor if frame.offset is None else frame.offset.ravel())


def _vectors(fit: TreeState, frame: ModelFrame) -> list[np.ndarray]:
    vectors = vectors_of([frame[variable.expr] for variable in fit.spec.predictors])
    for j in fit.filled:
        vectors[j] = np.nan_to_num(vectors[j], nan=len(fit.predictors.levels[j]))
    return vectors


def _ends(fit: TreeState, frame: ModelFrame, n_jobs: int | None = None) -> np.ndarray:
    def of_block(block: tuple[slice, ModelFrame]) -> np.ndarray:
        return fit.nodes.ends_of(_vectors(fit, block[1]), block[1].n_rows)

    return np.concatenate(parallel_map(of_block, frame.blocks(BLOCK_ROWS), n_jobs))


def predict_rows(fit: TreeState, newdata: Data | None, kind: str, split: bool, n_jobs: int | None) -> RowResult:
    nodes = fit.nodes
    table = nodes.chances if nodes.n_classes else nodes.table["value"]
    if newdata is None:
        rows, ends = fit.rows, present(fit.per_row).ends
    else:
        frame = fit.spec.new_frame(newdata, allow_infinite=True, with_offset=False)
        rows, ends = frame.rows, _ends(fit, frame, n_jobs)
        if split and len(stopped := np.flatnonzero(nodes.is_inner[ends])):
            vectors = _vectors(fit, frame.take(stopped))
            table = np.concatenate([table, _mixed(nodes, table, vectors, ends[stopped])])
            ends[stopped] = len(nodes) + np.arange(len(stopped))
    if kind == "where":
        return rows.label(ends.astype(np.int64) + 1)
    if kind == "class":
        return rows.label(fit.class_values(_likeliest(table, ends)))
    return rows.label(table.take(ends, axis=0), list(fit.class_names) or None)


def _mixed(nodes: Nodes, table: np.ndarray, vectors: list[np.ndarray], stops: np.ndarray) -> np.ndarray:
    """The mean of `table` over the leaves of rows that go both ways wherever they would stop."""
    weights, rights = nodes.table["weight"], nodes.table["right"]
    sizes = np.trunc(weights) if weights.min() >= 1 else weights  # R counts whole rows
    mixed = np.zeros((len(stops), *table.shape[1:]))
    for block in row_blocks(len(stops), max(1, MOST_PATHS // len(nodes))):
        rows, ends = np.arange(block.start, block.stop), stops[block]
        shares = np.ones(len(rows))
        while len(rows):
            children = np.concatenate([ends + 1, rights[ends]])
            rows, both = np.tile(rows, 2), sizes[ends + 1] + sizes[rights[ends]]
            shares = np.tile(shares, 2) * sizes[children] / np.tile(both, 2)
            ends = nodes.ends_of([vector[rows] for vector in vectors], children)
            goes_on = nodes.is_inner[ends]
            np.add.at(mixed, rows[~goes_on], (table[ends[~goes_on]].T * shares[~goes_on]).T)
            rows, ends, shares = rows[goes_on], ends[goes_on], shares[goes_on]
    return mixed


def _likeliest(chances: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Each row with a tie draws among its tied classes from R's stream, in the order of the rows."""
    is_best = chances == chances.max(axis=1, keepdims=True)
    classes, n_best = is_best.argmax(axis=1)[ends], is_best.sum(axis=1)
    if n_best.max() > 1 and len(tied := np.flatnonzero(n_best[ends] > 1)):
        counts = n_best[ends[tied]]
        edges = [0, *(np.flatnonzero(np.diff(counts)) + 1).tolist(), len(tied)]
        with borrowed_stream() as stream:
            runs = [sample_positions(stream, int(counts[a]), b - a, replace=True) for a, b in zip(edges, edges[1:])]
        classes[tied] = np.argsort(~is_best, axis=1, kind="stable")[ends[tied], np.concatenate(runs)]
    return classes


def scored_rows(
    fit: TreeState, newdata: Data, nwts: Numbers | None, needs_response: bool = True
) -> tuple[ModelFrame, TreeRows]:
    """New rows with their response and weights."""
    spec, response = fit.spec, fit.spec.terms.variables[0]
    has_response = needs_response or set(spec.data_columns([response])) <= set(read_table(newdata, "newdata").names)
    spec = replace(spec, predictors=(response, *spec.predictors)) if has_response else spec
    frame = spec.new_frame(newdata, allow_infinite=True, with_offset=has_response)
    y = response_of(frame) if has_response else np.full(frame.n_rows, np.nan)
    if np.isinf(y).any():
        raise ValueError(f"the response {response.name!r} has infinite values in newdata")
    frame.rows.align(nwts, "nwts")
    weights = np.ones(len(y)) if nwts is None else read_weights(nwts, "nwts", len(y), "rows of newdata")
    return frame, TreeRows(_ends(fit, frame), y, weights)


def on_new_rows(fit: TreeState, newdata: Data, nwts: Numbers | None, eps: float, edit: Expr) -> TreeState:
    """The same splits and predictions, with the counts and the deviances of new rows."""
    frame, rows = scored_rows(fit, newdata, nwts, needs_response=False)
    table, counts = fit.nodes.table.copy(), np.bincount(rows.ends, minlength=len(fit.nodes))
    for position, parent in reversed(list(enumerate(table["parent"].tolist()))[1:]):
        counts[parent] += counts[position]
    table["weight"], table["deviance"] = counts, Measure(eps=eps).of_new_rows(fit.nodes, rows)[0]
    values = np.array(_vectors(fit, frame)).reshape(len(fit.predictors.names), frame.n_rows)
    nodes = Nodes(table, fit.nodes.chances)
    return replace(
        fit, rows=frame.rows, nodes=nodes, per_row=rows, predictor_values=values, edit=edit, kept_totals=None,
        has_new_rows=True,
    )  # fmt: skip


def residual_values(fit: TreeState, kind: str) -> np.ndarray:
    if kind == "usual" or not fit.nodes.n_classes:
        return fit.errors()
    rows = present(fit.per_row)
    own = np.where(np.isnan(rows.y), np.nan, fit.nodes.chances[rows.ends, np.nan_to_num(rows.y).astype(np.intp)])
    with np.errstate(divide="ignore"):
        return (1 - own) / own if kind == "pearson" else -2 * np.log(own)
