"""The fits of cross-validation on one model matrix, many folds at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

from rflex.design.coded import CodedMatrix
from rflex.design.frame import FrameSpec
from rflex.design.transforms import FACTOR_MAKERS
from rflex.families.family import Family, Response
from rflex.language.expression import function_name
from rflex.linear.control import Control
from rflex.linear.state import RegressionState
from rflex.numerics.threads import parallel_map, row_blocks, single_threaded_blas

BLOCK_CELLS = 2**14  # folds times rows, so that a block's arrays stay in the cache
SMALLEST_PIVOT = 1e-6  # of a fold's information, where that of all rows is the identity
MOST_WARM_STEPS = 8
_AFFINE = ("poly", "scale")


def spans_alike(spec: FrameSpec) -> bool:
    """Whether the model matrix of some rows spans what those rows of the whole matrix do.

    `poly` and `scale` learn from the rows, but only move within the span of their term and its margin.
    """
    terms = spec.terms
    present = {frozenset(term) for term in (*terms.terms, *[()] * terms.intercept)}
    positions = {variable.expr: position for position, variable in enumerate(terms.variables)}
    for expr in spec.memory:
        if expr.kind == "name" and not spec.memory[expr].is_per_row:
            continue
        if function_name(expr) in FACTOR_MAKERS and expr in positions:
            continue  # a fold that takes a whole level away shows in its rank
        if function_name(expr) not in _AFFINE or positions.get(expr, -1) < terms.has_response:
            return False
        if any(term - {positions[expr]} not in present for term in present):
            return False
    return not spec.unrepeatable


def fold_means(
    fit: RegressionState,
    family: Family,
    response: Response,
    control: Control,
    folds: Sequence[np.ndarray],
    n_jobs: int | None,
) -> Iterator[np.ndarray | None]:
    """For each fold, the means of all rows of positive weight from the fit without it; None if it needs a whole fit."""
    x = fit.matrix()
    # The basis below would be dense, and whole fits from a large factor's codes cost less.
    if not fit.rank or not spans_alike(fit.spec) or (isinstance(x, CodedMatrix) and x.has_codes):
        yield from [None] * len(folds)
        return
    used = response.weights > 0
    offset = 0.0 if fit.frame.offset is None else fit.frame.offset[used]
    # In this basis the whole fit's information is the identity, so normal equations lose nothing.
    basis = np.ascontiguousarray((np.asarray(x[used]) @ fit.solution.inverse_root).T)
    counted = Response(*(part[used] for part in response))
    # Newton's steps end at the same point from any start. Fisher's end short of it, so they must be R's.
    start = fit.eta[used] if family.is_canonical else family.linkfun(counted.mustart)
    if family.is_canonical:
        control = control._replace(maxit=min(control.maxit, MOST_WARM_STEPS))
    blocks = row_blocks(len(folds), max(1, BLOCK_CELLS // basis.shape[1]))

    def solve(block: slice) -> np.ndarray:
        with np.errstate(all="ignore"):
            return _coefficients(basis, offset, family, counted, start, control, folds[block])

    with single_threaded_blas():
        found = parallel_map(solve, blocks, 1 if len(folds) * basis.size < 2**22 else n_jobs)
    for coefficients in found:
        with np.errstate(all="ignore"):
            means = family.linkinv(coefficients @ basis + offset)
        yield from (row if is_solved else None for row, is_solved in zip(means, ~np.isnan(coefficients[:, 0])))


def _coefficients(
    basis: np.ndarray,
    offset: np.ndarray | float,
    family: Family,
    response: Response,
    start: np.ndarray,
    control: Control,
    folds: Sequence[np.ndarray],
) -> np.ndarray:
    """A row for each fold, by scoring steps for all at once. A fold that meets any trouble gets NaN."""
    y, prior = response.y, np.tile(response.weights, (len(folds), 1))
    for row, fold in zip(prior, folds):
        row[fold] = 0
    result, active = np.full((len(folds), len(basis)), np.nan), np.arange(len(folds))
    eta, mu = start, family.linkinv(start)
    deviance = prior @ family.unit_deviance(y, mu)
    for iteration in range(control.maxit):
        slope = family.mu_eta(eta)
        weights = prior * (slope * slope / family.variance(mu))
        information = np.array([(weights * column) @ basis.T for column in basis]).transpose(1, 0, 2)
        scores = (weights * (eta - offset + (y - mu) / slope)) @ basis.T
        if not np.isfinite(information).all():
            break
        values = np.linalg.eigvalsh(information)
        is_sound = values[:, 0] > SMALLEST_PIVOT * values[:, -1] if len(basis) > 1 else values[:, 0] > 0
        information[~is_sound] = np.eye(len(basis))
        coefficients = np.linalg.solve(information, scores[:, :, None])[:, :, 0]
        if family.is_least_squares:
            result[is_sound] = coefficients[is_sound]
            break
        eta = coefficients @ basis + offset
        mu = family.linkinv(eta)
        if not (family.keeps_means_valid or (family.valideta(eta) and family.validmu(mu))):
            break
        earlier, deviance = deviance, np.einsum("ij,ij->i", prior, family.unit_deviance(y, mu))
        is_sound &= (deviance <= earlier * (1 + 1e-6)) if iteration else np.isfinite(deviance)
        has_settled = np.abs(deviance - earlier) < control.epsilon * np.minimum(deviance + 0.1, 100 * deviance)
        result[active[is_sound & has_settled]] = coefficients[is_sound & has_settled]
        going = is_sound & ~has_settled
        if not going.any():
            break
        if not going.all():
            active, prior, eta, mu, deviance = (part[going] for part in (active, prior, eta, mu, deviance))
    return result
