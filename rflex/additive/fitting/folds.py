"""The folds of neighbourhood cross-validation, and the Newton step that leaving one out makes."""

from typing import NamedTuple

import numpy as np

from rflex.additive.fitting.solution import FitFailure
from rflex.additive.setup.given_numbers import as_numbers
from rflex.arguments import as_options
from rflex.columns.rows import Rows
from rflex.hints import Options
from rflex.numerics.threads import row_blocks

_BATCH_ENTRIES = 2**16
# A fold that magnifies a step this much held all that was known of some coefficient.
_LARGEST_GAIN = 1e10


class Folds(NamedTuple):
    """Folds of one size, each in a row: the rows of the data that it leaves out, and those that it predicts."""

    dropped: np.ndarray
    predicted: np.ndarray


def read_folds(nei: Options | None, rows: Rows, width: int) -> list[Folds]:
    """In batches that fit the cache. `nei` numbers the rows from 1, counting those that have missing values."""
    if nei is None:
        singles = np.arange(rows.n_kept)[:, None]
        return [Folds(singles[part], singles[part]) for part in row_blocks(len(singles), _BATCH_ENTRIES // width + 1)]
    given, count = as_options(nei, ("a", "ma", "d", "md"), "nei"), len(rows.selected)
    if "d" not in given and "md" not in given:
        given["d"] = given["md"] = np.arange(1, count + 1)
    kept = np.ones(count, bool) if rows.kept is None else rows.kept
    (dropped, a_ends), (predicted, d_ends) = (_listed(given, name, kept) for name in "ad")
    if len(a_ends) != len(d_ends):
        raise ValueError(f"nei has {len(a_ends)} folds in ma, but {len(d_ends)} in md or, without that, in the data")
    sizes = np.column_stack([np.diff(ends, prepend=0) for ends in (a_ends, d_ends)])
    batches = []
    for n_dropped, n_predicted in np.unique(sizes[sizes[:, 1] > 0], axis=0).tolist():
        alike = np.flatnonzero((sizes == [n_dropped, n_predicted]).all(axis=1))
        for part in row_blocks(len(alike), _BATCH_ENTRIES // (width * max(n_dropped, n_predicted)) + 1):
            left_out = np.sort(dropped[a_ends[alike[part], None] + np.arange(-n_dropped, 0)], axis=1)
            if not np.diff(left_out, axis=1).all():
                raise ValueError("a fold of nei leaves out the same row twice")
            batches.append(Folds(left_out, predicted[d_ends[alike[part], None] + np.arange(-n_predicted, 0)]))
    if not batches:
        raise ValueError("nei predicts no row")
    return batches


def _listed(given: dict[str, object], name: str, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions among the kept rows, and where each fold ends among those."""
    if name not in given or f"m{name}" not in given:
        raise ValueError(f"nei needs both {name}, the rows of each fold in turn, and m{name}, where each fold ends")
    numbers, ends = (as_numbers(given[key], f"{key} of nei").ravel() for key in (name, f"m{name}"))
    if (numbers % 1).any() or not len(numbers) or numbers.min() < 1 or numbers.max() > len(kept):
        raise ValueError(f"{name} of nei must hold row numbers from 1 to {len(kept)}")
    if (ends % 1).any() or (np.diff(ends, prepend=0) < 0).any() or ends[-1:].tolist() != [len(numbers)]:
        raise ValueError(f"m{name} of nei must rise to {len(numbers)}, the length of {name}")
    is_kept = kept[positions := numbers.astype(np.intp) - 1]
    return (np.cumsum(kept) - 1)[positions[is_kept]], np.append(0, np.cumsum(is_kept))[ends.astype(np.intp)]


class Downdate:
    """Solves with X'WX + S less each fold's share of it. Z is X times the inverse of the whole.

    As in R, a negative weight counts in that share by its size.
    """

    def __init__(self, X: np.ndarray, Z: np.ndarray, weights: np.ndarray, dropped: np.ndarray) -> None:
        self.X, self.Z, self.weights, self.dropped = X, Z, np.abs(weights[dropped]), dropped
        # Woodbury's identity needs a matrix of the fold's size, unless that of the coefficients is smaller.
        self.is_small = dropped.shape[1] <= X.shape[1]
        if dropped.shape[1] == 1:
            share = (self.weights * along(X[dropped], Z[dropped[:, 0]]))[:, :, None]
        else:
            left, right = X[dropped] * self.weights[:, :, None], Z[dropped].transpose(0, 2, 1)
            share = left @ right if self.is_small else right @ left
        system = np.eye(share.shape[1]) - share
        try:
            self.inverse = 1 / system if system.shape[1] == 1 else np.linalg.inv(system)
        except np.linalg.LinAlgError:
            self.inverse = np.full(1, np.inf)
        if not np.abs(self.inverse).max(initial=0) < _LARGEST_GAIN:
            raise FitFailure(
                "a fold of NCV holds every row that bears on some coefficient, as a level with one row does; "
                "merge such levels, use smaller neighbourhoods, or choose another method"
            )

    def solved(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each fold, the solution whose right-hand side is the sum of its `values` times those `rows` of X."""
        whole = _combined(values, self.Z[rows])
        if not self.is_small:
            return along(self.inverse, whole)
        pulls = along(self.inverse, self.weights * along(self.X[self.dropped], whole))
        return whole + _combined(pulls, self.Z[self.dropped])

    def step(self, slopes: np.ndarray) -> np.ndarray:
        """`solved` for the rows that were left out, with their entries of `slopes`."""
        if not self.is_small:
            return self.solved(self.dropped, slopes[self.dropped])
        return _combined(along(self.inverse, slopes[self.dropped]), self.Z[self.dropped])


def along(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each fold's matrix times its vector."""
    return np.einsum("fij,fj->fi", matrices, vectors)


def _combined(values: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    return np.einsum("fi,fij->fj", values, matrices)
