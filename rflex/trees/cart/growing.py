"""Runs the kernels: the sort, the tree of all rows, and the trees of the folds."""

from collections.abc import Iterator

import numpy as np

from rflex.arguments import warn
from rflex.base.random import RandomStream
from rflex.base.sampling import sample_positions
from rflex.columns.rows import Rows
from rflex.hints import Options
from rflex.numerics.threads import parallel_map, row_blocks, thread_count
from rflex.trees.cart._grow import Batch, Grown, root_risk
from rflex.trees.cart._order import order_rows
from rflex.trees.cart._problem import Problem
from rflex.trees.cart._pruning import HeldOut, finish, fold_scalings, relate_to_root
from rflex.trees.cart.methods.method import Method
from rflex.trees.cart.methods.scoring import Observed
from rflex.trees.cart.tree import NODE, SPLIT, Tree
from rflex.trees.predictors import TreePredictors

CELLS_WORTH_A_THREAD = 2_500
CELLS_WORTH_A_SORTING_THREAD = 20_000
FOLDS_AT_ONCE = 64
LEVELS_WORTH_A_WARNING = 25


def draw_folds(xval: int | np.ndarray, rows: Rows, n_rows: int, stream: RandomStream) -> np.ndarray | None:
    """Each row's fold from 1, or None for no cross-validation. As in R, one fold draws from the stream too."""
    if isinstance(xval, int):
        if xval == 0:
            return None
        folds = (sample_positions(stream, n_rows) % min(xval, n_rows) + 1).astype(np.int32)
        return folds if xval > 1 else None
    if rows.kept is not None and len(xval) == len(rows.kept):
        xval = xval[rows.kept]
    if len(xval) != n_rows:
        raise ValueError(f"xval has {len(xval)} fold numbers, but there are {n_rows} rows")
    labels = np.unique(xval)
    if (labels != np.arange(1, len(labels) + 1)).any():
        raise ValueError(f"the folds in xval must be numbered 1 to {len(labels)}; they are {labels[:12].tolist()}")
    return xval.astype(np.int32) if len(labels) > 1 else None


class Grower:
    """One fit's sorted data. `x` has a row for each predictor, and its infinite values become NaN."""

    def __init__(
        self,
        x: np.ndarray,
        predictors: TreePredictors,
        method: Method,
        observed: Observed,
        control: Options,
        cost: np.ndarray,
        n_jobs: int | None,
    ) -> None:
        self.predictors, self.method, self.observed, self.control = predictors, method, observed, control
        self.scoring = method.scoring(observed)
        n_levels = np.array(predictors.unordered_levels(), dtype=np.int32)
        self._refuse_mismatch(x, n_levels)
        work = x.size
        if self.scoring.width > 2:
            self._warn_of_long_searches(x, n_levels)
            work += 2 ** int(n_levels.max()) // 2  # every subset of a factor's levels is tried
        worthwhile = 1 + work // CELLS_WORTH_A_THREAD
        self.threads = 1 if worthwhile == 1 and n_jobs is None else min(thread_count(n_jobs), worthwhile)
        order, incomplete = np.empty(x.shape, dtype=np.int32), np.zeros(len(x), dtype=np.uint8)
        if self.threads == 1 or x.size < CELLS_WORTH_A_SORTING_THREAD:
            order_rows(x, n_levels, order, incomplete, 0, len(x))
        else:
            blocks = row_blocks(len(x), max(1, len(x) // (8 * self.threads)))
            parallel_map(lambda at: order_rows(x, n_levels, order, incomplete, at.start, at.stop), blocks, self.threads)
        self.problem = Problem(x, order, n_levels, incomplete, cost, self.scoring, control)

    def _refuse_mismatch(self, x: np.ndarray, n_levels: np.ndarray) -> None:
        """`xpred_rpart` brings arrays from a fitted model, which the kernels trust."""
        scoring = self.scoring
        if (
            not x.size
            or x.shape != (len(n_levels), len(self.observed.y))
            or not len(scoring.mass) == len(scoring.amount) == len(scoring.weights) == x.shape[1]
            or (scoring.exposure is not None and len(scoring.exposure) != x.shape[1])
            or (scoring.loss is not None and len(scoring.loss) != scoring.width**2)
            or (scoring.classes is not None and scoring.classes.min() < 0)
            or any(((x[j] < 1) | (x[j] > count)).any() for j, count in enumerate(n_levels.tolist()) if count)
        ):
            raise ValueError("the tree's training data do not fit together; were they edited?")

    def _warn_of_long_searches(self, x: np.ndarray, n_levels: np.ndarray) -> None:
        for j in np.flatnonzero(n_levels >= LEVELS_WORTH_A_WARNING):
            if (count := len(np.unique(x[j][~np.isnan(x[j])]))) >= LEVELS_WORTH_A_WARNING:
                warn(
                    f"the factor {self.predictors.names[j]!r} has {count} levels, so with more than two classes each "
                    f"node tries up to 2^{count - 1} splits; merge some levels or order them, or stop with Ctrl-C"
                )

    def fit(self, folds: np.ndarray | None) -> tuple[Tree, np.ndarray, np.ndarray]:
        """The tree, the position where each row ends, and the cp table with a row for each of R's columns."""
        alpha = self.control["cp"] * root_risk(self.problem)
        trees = self._trees(folds, alpha, with_whole=True) if folds is not None else iter(())
        grown = self._grown(None, 0, [alpha], 0)[0] if folds is None else next(trees)[0]
        nodes, tallies, splits, level_sides, ends, table = finish(grown, NODE, SPLIT, 3 if folds is None else 5)
        if folds is not None and len(splits):
            self._judged(trees, table).complete(table, nodes["weight"][0], self.observed.weight_of_one_case())
        relate_to_root(nodes, table)
        if "ordered" in self.predictors.kinds:
            # Once fitted, a level that lies exactly on the cut belongs to the lower side.
            is_ordered = (np.array(self.predictors.kinds) == "ordered")[splits["predictor"]]
            splits["cut"][is_ordered] = np.floor(splits["cut"][is_ordered]) + 0.5
        return Tree(nodes, tallies, splits, level_sides), ends, table

    def _judged(self, trees: Iterator[tuple[Grown, float]], table: np.ndarray) -> HeldOut:
        held_out = HeldOut.between(table)
        for tree, scaling in trees:
            held_out.add_errors(tree, scaling, self.scoring.judges_roots)
        if held_out.charged_stale_errors:
            warn(
                "with usesurrogate below 2, some held-out rows stop at inner nodes; xerror is R's, which charges them "
                "the errors of other rows"
            )
        if not self.scoring.unit_loss:
            self.method.warn_of_xerror()
        return held_out

    def held_out_values(self, folds: np.ndarray, cp: np.ndarray, risk: float, width: int) -> np.ndarray:
        """For each row and cp, the first `width` of its predicting node's value and tallies."""
        held_out, values = HeldOut(cp * risk), np.empty((len(folds), len(cp), width))
        for tree, scaling in self._trees(folds, self.control["cp"] * risk, with_whole=False):
            held_out.predict(tree, scaling, values)
        return values

    def _trees(self, folds: np.ndarray, alpha: float, with_whole: bool) -> Iterator[tuple[Grown, float]]:
        """The tree of all rows if wanted, then each fold's, with the factor from the last thresholds to its own."""
        scalings = [1.0, *fold_scalings(self.scoring.weights, folds)]
        alphas = [alpha := alpha * scaling for scaling in scalings]
        largest = 0.0
        for start in range(0 if with_whole else 1, len(alphas), FOLDS_AT_ONCE):
            for k, tree in enumerate(self._grown(folds, start, alphas[start : start + FOLDS_AT_ONCE], largest), start):
                # R measures a split against the largest improvement in all earlier trees, which seldom matters.
                if k and not tree.stands_beside(largest):
                    (tree,) = self._grown(folds, k, [alphas[k]], largest)
                largest = max(largest, tree.largest_improvement)
                yield tree, scalings[k]

    def _grown(self, folds: np.ndarray | None, first: int, alphas: list[float], largest: float) -> list[Grown]:
        batch, threads = Batch(self.problem, folds, first, alphas, largest), min(self.threads, len(alphas))
        if threads == 1:
            batch.work()
        else:
            parallel_map(Batch.work, [batch] * threads, threads)
        return batch.trees
