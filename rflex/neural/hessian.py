"""Second derivatives. Their rounding steers nothing, so they are matrix products over blocks of rows."""

import numpy as np

from rflex.neural.layout import Layout, outputs_of
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import row_blocks

_BLOCK_CELLS = 2**17


def criterion_hessian(
    layout: Layout, weights: np.ndarray, decay: np.ndarray | float, x: np.ndarray, t: np.ndarray, c: np.ndarray | None
) -> np.ndarray:
    """Over all weights: the sum over rows of c (J' L J + sum_k delta_k S_k), plus 2 decay on the diagonal.

    With s the outputs' inputs, J holds the first and S_k the second derivatives of s_k, and delta and L those of the
    loss by s.
    """
    count = layout.n_weights
    require_memory(16 * count**2, f"the Hessian of {count:,} weights")
    hessian = np.diag(np.resize(2.0 * np.asarray(decay), count))
    y = outputs_of(layout, weights, len(x), x.__getitem__)
    c = np.ones(len(x)) if c is None else c
    for rows in row_blocks(len(x), max(64, _BLOCK_CELLS // count)):
        _add_rows(hessian, layout, weights, x[rows], y[rows], t[rows], c[rows, None])
    return (hessian + hessian.T) / 2


def _loss_derivatives(loss: str, y: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[tuple]]:
    """delta, and L as its diagonal part and its terms (factor, v) of the form factor v v'."""
    slope = y * (1 - y)
    if loss == "linear":
        return 2 * (y - t), np.full(y.shape, 2.0), []
    if loss == "logistic":
        return 2 * (y - t) * slope, 2 * slope * (slope + (y - t) * (1 - 2 * y)), []
    if loss == "entropy":
        return y - t, slope, []
    if loss == "softmax":
        total = t.sum(axis=1, keepdims=True)
        return total * y - t, total * y, [(-total, y)]
    possible = y * (t == 1)
    with np.errstate(invalid="ignore"):
        possible /= possible.sum(axis=1, keepdims=True)
    return y - possible, y - possible, [(-1.0, y), (1.0, possible)]


def _add_rows(
    hessian: np.ndarray, layout: Layout, weights: np.ndarray, x: np.ndarray, y: np.ndarray, t: np.ndarray, c: np.ndarray
) -> None:
    into_hidden, into_outputs = layout.layers(weights)
    n, h, split = len(x), layout.n_hidden, layout.n_into_hidden
    from_hidden = into_outputs[:, 1 : 1 + h]
    inputs = np.column_stack([np.ones(n), x])
    sums = inputs @ into_hidden.T
    hidden = np.where(np.abs(sums) > 15, sums > 0, 1 / (1 + np.exp(-sums.clip(-15, 15))))
    slope = hidden * (1 - hidden)
    sources = np.column_stack([np.ones(n), hidden, x if layout.skip else x[:, :0]])
    delta, diagonal, outer_terms = _loss_derivatives(layout.loss, y, t)

    def by_rows(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return (left[:, :, None] * right[:, None, :]).reshape(n, left.shape[1] * right.shape[1])

    for factor, v in outer_terms:
        combined = np.hstack([by_rows(v @ from_hidden * slope, inputs), by_rows(v, sources)])
        hessian += combined.T @ (c * factor * combined)
    # Each hidden unit's derivatives by its own weights.
    responses = by_rows(slope, inputs)
    width, size = sources.shape[1], inputs.shape[1]
    for k in range(layout.n_outputs):
        own = slice(split + k * width, split + (k + 1) * width)
        through_hidden, weighted = responses * np.repeat(from_hidden[k], size), c * diagonal[:, [k]]
        hessian[:split, :split] += through_hidden.T @ (weighted * through_hidden)
        hessian[own, own] += sources.T @ (weighted * sources)
        across = through_hidden.T @ (weighted * sources)
        across[np.arange(split), 1 + np.arange(split) // size] += (c[:, 0] * delta[:, k]) @ responses
        hessian[:split, own] += across
        hessian[own, :split] += across.T
    bends = c * (delta @ from_hidden) * slope * (1 - 2 * hidden)
    for j in range(h):
        own = slice(j * size, (j + 1) * size)
        hessian[own, own] += inputs.T @ (bends[:, [j]] * inputs)


def multinomial_information(x: np.ndarray, probabilities: np.ndarray, c: np.ndarray) -> np.ndarray:
    """The sum over rows of c (diag(p) - p p') kron x x', for the classes after the first."""
    r, n_free = x.shape[1], probabilities.shape[1] - 1
    require_memory(24 * (r * n_free) ** 2, f"the Hessian of {r * n_free:,} coefficients")
    information, own_blocks = np.zeros((r * n_free, r * n_free)), np.zeros((n_free, r, r))
    for rows in row_blocks(len(x), max(64, _BLOCK_CELLS // (r * n_free))):
        p, scaled = probabilities[rows].T, x[rows].T * np.sqrt(c[rows])
        spread = (p[1:, None, :] * scaled).reshape(r * n_free, -1)
        if n_free > 1:
            information -= spread @ spread.T
        for k in range(n_free):
            # 1 - p as the sum of the others, which loses nothing where p is near 1.
            others = p[: k + 1].sum(axis=0) + p[k + 2 :].sum(axis=0)
            own_blocks[k] += spread[k * r : (k + 1) * r] @ (scaled * others).T
    for k, block in enumerate(own_blocks):
        information[k * r : (k + 1) * r, k * r : (k + 1) * r] = (block + block.T) / 2
    return information
