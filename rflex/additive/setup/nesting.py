"""Side conditions: a smooth loses the unpenalised directions that nested smooths provide or its sums cancel."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from rflex.additive.setup.bases.algebra import EPSILON, numerical_rank
from rflex.additive.setup.finishing import Term
from rflex.additive.smooths.algebra import last_dependent, upper_factor
from rflex.additive.smooths.basis import Basis
from rflex.additive.smooths.columns import term_rows
from rflex.additive.smooths.smooth import Smooth, Summed
from rflex.arguments import warn
from rflex.columns.column import Column
from rflex.design.coded import compact_matrix
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.linear.least_squares import spans_constant
from rflex.numerics.threads import row_blocks

_TOLERANCE = EPSILON**0.5
_CANCELLED = 1e-9


def _keys(smooth: Smooth) -> set[tuple[object, ...]]:
    return {(covariate, smooth.by_variable, smooth.by_code) for covariate in smooth.covariates}


def drop_cancelled_columns(terms: list[Term], coding: Coding, frame: ModelFrame) -> None:
    """A sum over matrix covariates cancels some functions, such as those of the lag alone. Change terms in place."""
    for term in terms:
        smooth = term.smooths[0]
        if frame.columns[smooth.covariates[0]].values.ndim == 1:
            continue
        null = np.eye(smooth.df)
        if smooth.S:
            values, vectors = np.linalg.eigh(_balanced(smooth.S))
            null = vectors[:, values <= EPSILON**0.75 * values[-1]]
        if not null.size:
            continue
        (source,) = term_rows([smooth], frame.columns)
        has_constant = smooth.is_centred and _spans_constant(coding, frame)
        lost = _cancelled(smooth.basis.mapped(null), source.covariates, has_constant)
        if lost.shape[1] == smooth.df:
            raise ValueError(f"{smooth.label} has the same sum in every row, so it cannot be estimated; leave it out")
        if lost.size:
            dependent = last_dependent(np.arange(smooth.df), np.linalg.qr(null @ lost)[0], 1e-5)
            if has_constant and term.reported_basis:
                # A t2 term that loses a column is reported as it was fitted, so it hands its mean to the intercept.
                means = source.basis.evaluate(source.covariates).mean(axis=0) / source.covariates[-1].values[0].sum()
                smooth = replace(smooth, basis=smooth.basis.mapped(np.eye(smooth.df), means))
            term.smooths[0] = _without(smooth, np.array(dependent))


def _cancelled(basis: Basis, covariates: list[Column], has_constant: bool) -> np.ndarray:
    """The combinations of the basis whose sums are nothing beside the values summed, or are the model's constant."""
    n_rows = len(covariates[0])
    some = [column.take(slice(None, None, n_rows // (32 + 4 * basis.size) + 1)) for column in covariates]
    *points, by = (Column(column.values.ravel()) for column in some)
    sizes = np.linalg.norm(basis.evaluate(points) * (by.values[:, None] if by.values.any() else 1.0), axis=0)
    sizes[sizes == 0] = 1
    # A few rows are enough to show that nothing cancels.
    for rows in (some, covariates):
        sums = Summed(basis).evaluate(rows) / sizes
        _, values, axes = np.linalg.svd(upper_factor(sums - has_constant * sums.mean(axis=0)))
        lost = axes[np.count_nonzero(values > _CANCELLED * np.sqrt(len(rows[0]) / len(some[0]))) :]
        if not lost.size:
            break
    return (lost / sizes).T


def _balanced(penalties: list[np.ndarray]) -> np.ndarray:
    return np.asarray(sum(penalty / np.linalg.norm(penalty) for penalty in penalties))


def impose_side_conditions(terms: list[Term], coding: Coding, frame: ModelFrame) -> None:
    """Change the terms in place."""
    covariates = [expr for term in terms if term.can_nest for expr in term.spec.covariates]
    if len(set(covariates)) == len(covariates):
        return
    keyed = [(smooth, _keys(smooth)) for term in terms if term.can_nest for smooth in term.smooths]
    nested = [smooth for smooth, keys in keyed if sum(bool(keys & others) for _, others in keyed) > 1]
    if not nested:
        return
    if all(smooth.dim == 1 for term in terms for smooth in term.smooths):
        warn("model has repeated 1-d smooths of same variable.")
    root, spans, magnitudes = _reduce(nested, terms, frame)
    constant = root[:, : int(_spans_constant(coding, frame))]
    done: list[tuple[Smooth, np.ndarray, np.ndarray]] = []
    for position in sorted(range(len(nested)), key=lambda position: nested[position].dim):
        smooth, rows, sizes = nested[position], root[:, spans[position]], magnitudes[spans[position]]
        earlier = [entry[1:] for entry in done if _keys(entry[0]) & _keys(smooth)]
        penalty_root = _penalty_root(smooth, sizes)
        if earlier and len(lost := _dependent_columns(constant, earlier, rows, penalty_root)):
            siblings = terms[smooth.term_number].smooths
            place = siblings.index(smooth)
            smooth = siblings[place] = _without(smooth, lost)
            rows, penalty_root = np.delete(rows, lost, axis=1), _penalty_root(smooth, np.delete(sizes, lost))
        done.append((smooth, rows, penalty_root))


def _spans_constant(coding: Coding, frame: ModelFrame) -> bool:
    if coding.has_intercept or not coding.names:
        return coding.has_intercept
    return spans_constant(compact_matrix(coding, frame), EPSILON**0.75 * 100)


def _reduce(smooths: list[Smooth], terms: list[Term], frame: ModelFrame) -> tuple[np.ndarray, list[slice], np.ndarray]:
    """A triangular factor of a column of ones beside the smooths, their places in it, and mean magnitudes by column."""
    placed, size = [], 1
    for smooth in smooths:
        placed.append(smooth.placed(size + 1))
        size += smooth.df
    sources = term_rows(placed, frame.columns, {number: term.rows for number, term in enumerate(terms)})
    root, magnitudes = np.empty((0, size)), np.zeros(size)
    for rows in row_blocks(frame.n_rows, max(2048, 4 * size)):
        block = np.ones((rows.stop - rows.start, size))
        for source in sources:
            source.fill(rows, block)
        magnitudes += np.abs(block).sum(axis=0)
        root = upper_factor(np.concatenate([root, block]))
    return root, [smooth.columns for smooth in placed], magnitudes / frame.n_rows


def _penalty_root(smooth: Smooth, magnitudes: np.ndarray) -> np.ndarray:
    """Rows whose cross-product is the total penalty, at the size of the smooth's columns."""
    root = np.zeros((smooth.df, smooth.df))
    if not smooth.S:
        return root
    touched = [penalty.any(axis=0) for penalty in smooth.S]
    total = sum(penalty / np.abs(penalty[np.ix_(used, used)]).mean() for penalty, used in zip(smooth.S, touched))
    factor, pivots, rank, _ = linalg.lapack.dpstrf(total * magnitudes[touched[0]].mean() ** 2)
    root[:rank, pivots - 1] = np.triu(factor)[:rank]
    return root


def _dependent_columns(
    constant: np.ndarray, earlier: list[tuple[np.ndarray, np.ndarray]], rows: np.ndarray, penalty_root: np.ndarray
) -> np.ndarray:
    upper = np.hstack([constant, *(part for part, _ in earlier), rows])
    lower = linalg.block_diag(*(root for _, root in earlier), penalty_root)
    whole = np.vstack([upper, np.pad(lower, [(0, 0), (constant.shape[1], 0)])])
    size = rows.shape[1]
    lengths = np.linalg.norm(whole, axis=0)
    # R measures against the earlier columns, which the unit of a `by` can make any number of times longer or shorter.
    limit = _TOLERANCE * np.clip(lengths[:-size].max(), lengths[-size:].max() / 100, lengths[-size:].max() * 100)
    remainder = upper_factor(whole)[-size:, -size:]
    triangle, pivots = linalg.qr(remainder, mode="r", pivoting=True)
    count = 0
    while count < size and np.abs(triangle[-count - 1 :, -count - 1 :]).mean() < limit:
        count += 1
    return pivots[size - count :]


def _without(smooth: Smooth, lost: np.ndarray) -> Smooth:
    if len(lost) == smooth.df:
        raise ValueError(f"{smooth.label} adds nothing to the smooths of the same variables; leave it out")
    kept = np.delete(np.arange(smooth.df), lost)
    cut = [penalty[np.ix_(kept, kept)] for penalty in smooth.S]
    penalties = [penalty for penalty in cut if penalty.any()]
    return replace(
        smooth,
        kept=kept if smooth.kept is None else smooth.kept[kept],
        S=penalties,
        S_scale=[scale for scale, penalty in zip(smooth.S_scale, cut) if penalty.any()],
        rank=[numerical_rank(penalty, EPSILON**0.75) for penalty in penalties],
        null_space_dim=len(kept) - (numerical_rank(_balanced(penalties), EPSILON**0.75) if penalties else 0),
    )
