"""A fitted tree: R's components, predictions and residuals."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_digits, as_number, match_choice, require_model
from rflex.columns.column import categorical
from rflex.columns.rows import Rows
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.design.missing import na_action_name
from rflex.formatting.collation import sort_key
from rflex.formatting.named_list import NamedList
from rflex.language.call import Call
from rflex.numerics.sums import column_sums, r_sum
from rflex.numerics.threads import parallel_map
from rflex.trees.cart.response import Response
from rflex.trees.cart.tree import LEFT, NEITHER, RIGHT, Predictors, Tree, vectors_of
from rflex.unconverted import Model, mutable_dataclass

if TYPE_CHECKING:
    from rflex.trees.cart.report import TreeSummary

CP_COLUMNS = ("CP", "nsplit", "rel error", "xerror", "xstd")
BLOCK_ROWS = 32_768
_CSPLIT_CODES = {LEFT: 1, NEITHER: 2, RIGHT: 3}


class NodeTable(pd.DataFrame):
    """A tree's `frame`. R holds the `yval2` columns as one matrix, and prints them in one format."""

    @property
    def _constructor(self) -> type["NodeTable"]:
        return NodeTable

    def r_text(self, digits: int = 7, **options: Any) -> str:
        from rflex.formatting.numbers import format_numbers
        from rflex.formatting.printing import r_text

        shown, joint = pd.DataFrame(self), [name for name in self.columns if str(name).startswith("yval2.")]
        cells = np.reshape(format_numbers(shown[joint].to_numpy(float), digits), (len(shown), len(joint)))
        return r_text(shown.assign(**dict(zip(joint, cells.T))), digits, **options)


@mutable_dataclass
class Rpart(Model):
    """A tree from `rpart`.

    R's components are `frame`, `splits`, `csplit`, `cptable`, `where`, `variable_importance`, `method`, `parms`,
    `control`, `numresp`, `ordered`, `call`, `terms`, `na_action`, `y`, `x`, `wt` and `model`. One that R would leave
    out is None.
    """

    call: Call
    spec: FrameSpec
    rows: Rows
    predictors: Predictors
    predictor_values: np.ndarray  # a row for each predictor, for xpred_rpart and the plots
    response: Response
    control: NamedList
    tree: Tree
    cp_columns: np.ndarray
    offered: tuple[str, ...]  # which of model, x and y were asked for
    model: pd.DataFrame | None
    # Snipping leaves these two as they were.
    kept_csplit_width: int | None = None
    kept_importance: dict[str, float] | None = None

    @property
    def method(self) -> str:
        return self.response.method

    @property
    def parms(self) -> NamedList | None:
        return self.response.parms

    @property
    def numresp(self) -> int:
        return 1 + self.tree.tallies.shape[1]

    @property
    def ylevels(self) -> list[str] | None:
        return list(self.response.classes.levels) if self.response.classes else None

    @property
    def ordered(self) -> pd.Series:
        return pd.Series([kind == "ordered" for kind in self.predictors.kinds], self.predictors.names)

    @cached_property
    def y(self) -> Any:
        if "y" not in self.offered or "model" in self.offered:
            return None
        y, exposure = self.response.y, self.response.exposure
        if exposure is not None:
            return self.rows.label(np.column_stack([exposure, y]), ["time", "events"])
        return self.rows.label(y + 1 if self.method == "class" else y.copy())

    @cached_property
    def x(self) -> pd.DataFrame | None:
        return self.rows.label(self.predictor_values.T.copy(), self.predictors.names) if "x" in self.offered else None

    @cached_property
    def wt(self) -> np.ndarray | None:
        weights = self.response.weights
        return None if "x" not in self.offered else np.ones(len(self.tree.ends)) if weights is None else weights.copy()

    @cached_property
    def where(self) -> pd.Series:
        """The row of `frame`, from 1, where each training row ends."""
        return self.rows.label(self.tree.ends.astype(np.int64) + 1)

    @cached_property
    def cptable(self) -> pd.DataFrame:
        n_columns, n_rows = self.cp_columns.shape
        return pd.DataFrame(self.cp_columns.T.copy(), pd.RangeIndex(1, n_rows + 1), CP_COLUMNS[:n_columns])

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Each node's class probabilities under the priors."""
        totals = self.response.class_weights
        if totals is None or self.parms is None:
            raise AttributeError("only a classification tree has probabilities")
        masses = self.tree.tallies[:, :-1] * (self.parms["prior"] / np.where(totals > 0, totals, 1))
        with np.errstate(invalid="ignore"):
            return masses / column_sums(masses.T)[:, None]

    @cached_property
    def node_values(self) -> np.ndarray:
        """R's `frame$yval2`, or `yval` for anova, as a matrix."""
        value, tallies = self.tree.nodes["value"], self.tree.tallies
        if self.method != "class":
            return np.column_stack([value, tallies])
        share = tallies[:, -1] / self.tree.nodes["weight"][0]
        return np.column_stack([value, tallies[:, :-1], self.probabilities, share])

    @cached_property
    def frame(self) -> pd.DataFrame:
        nodes, names = self.tree.nodes, np.array([*self.predictors.names, "<leaf>"], dtype=object)
        predictor = np.full(len(nodes), -1)
        predictor[self.tree.is_inner] = self.tree.primaries()["predictor"]
        fields = {"n": "size", "wt": "weight", "dev": "risk", "yval": "value", "complexity": "complexity"}
        fields |= {"ncompete": "n_competitors", "nsurrogate": "n_surrogates"}
        columns = {"var": names[predictor]} | {name: nodes[field] + np.int64(0) for name, field in fields.items()}
        numbers = nodes["number"].astype(np.int64)
        if self.method == "anova":
            return pd.DataFrame(columns, numbers)
        width = self.node_values.shape[1]
        parts = [*(f"V{j}" for j in range(1, width)), "nodeprob"] if self.method == "class" else ["1", "2"]
        return NodeTable(
            columns | {f"yval2.{part}": values for part, values in zip(parts, self.node_values.T)}, numbers
        )

    def _factor_splits(self) -> np.ndarray:
        """The splits that the rows of `csplit` describe. Until a tree is snipped, R lists ordered factors last."""
        splits = self.tree.splits
        found = np.flatnonzero(np.array([len(levels) for levels in self.predictors.levels])[splits["predictor"]])
        if self.kept_csplit_width is not None:
            return found
        return found[np.argsort(splits["direction"][found] != 0, kind="stable")]

    def csplit_width(self) -> int:
        if self.kept_csplit_width is not None:
            return self.kept_csplit_width
        lists_ordered = self.tree.splits["direction"][self._factor_splits()].any()
        return max(map(len, self.predictors.levels) if lists_ordered else self.predictors.unordered_levels())

    @cached_property
    def csplit(self) -> np.ndarray | None:
        """For each split on a factor, whether each level goes left (1), right (3) or neither way (2)."""
        chosen = self._factor_splits()
        codes = np.full((len(chosen), self.csplit_width()), _CSPLIT_CODES[NEITHER])
        for row, split, predictor in zip(codes, chosen, self.tree.splits["predictor"][chosen]):
            sides = self.tree.sides(split, len(self.predictors.levels[predictor]))
            row[: len(sides)] = [_CSPLIT_CODES[side] for side in sides]
        return codes if len(chosen) else None

    @cached_property
    def splits(self) -> pd.DataFrame | None:
        splits, chosen = self.tree.splits, self._factor_splits()
        if not len(splits) and self.kept_csplit_width is None:
            return None
        table = np.column_stack([splits[field] for field in ("count", "direction", "improve", "cut", "adj")])
        table[chosen, 1] = [len(self.predictors.levels[predictor]) for predictor in splits["predictor"][chosen]]
        table[chosen, 3] = np.arange(1, len(chosen) + 1)
        names = np.array(self.predictors.names, dtype=object)[splits["predictor"]]
        return pd.DataFrame(table, names, ["count", "ncat", "improve", "index", "adj"])

    def importances(self) -> dict[str, float]:
        """A primary split earns its improvement, and each surrogate that times its `adj`."""
        if self.kept_importance is not None:
            return self.kept_importance
        nodes, splits = self.tree.nodes, self.tree.splits
        owner, is_surrogate = self.tree.split_roles()
        earned = splits["improve"][nodes["first_split"][owner]] * (
            nodes["risk"][owner] if self.method == "anova" else 1
        )
        earned[is_surrogate] *= splits["adj"][is_surrogate]
        earning = np.concatenate([nodes["first_split"][self.tree.is_inner], np.flatnonzero(is_surrogate)])
        earned, earner = earned[earning], splits["predictor"][earning]
        totals = {self.predictors.names[j]: r_sum(earned[earner == j]) for j in set(earner.tolist())}
        return dict(sorted(totals.items(), key=lambda item: (-item[1], sort_key(item[0]))))

    @cached_property
    def variable_importance(self) -> pd.Series | None:
        totals = self.importances()
        return pd.Series(totals) if totals else None

    @cached_property
    def _router(self) -> Any:
        from rflex.trees.cart._descend import Router

        tree, n_levels = self.tree, self.predictors.unordered_levels()
        return Router(
            tree.nodes.copy(), tree.splits.copy(), tree.level_sides.copy(), n_levels, self.control["usesurrogate"]
        )

    def ends_of(self, vectors: list[np.ndarray], ends: np.ndarray | None = None) -> np.ndarray:
        """The position of the node where each row ends, given the values of every predictor."""
        ends = np.empty(len(vectors[0]), dtype=np.int32) if ends is None else ends
        if len(ends):
            self._router.route([np.ascontiguousarray(vectors[j]) for j in self._router.used], ends)
        return ends

    def _route(self, frame: ModelFrame, n_jobs: int | None) -> np.ndarray:
        ends = np.empty(frame.n_rows, dtype=np.int32)
        if frame.n_rows <= BLOCK_ROWS and n_jobs is None:
            return self.ends_of(vectors_of(frame.predictors), ends)
        blocks = frame.blocks(BLOCK_ROWS)
        parallel_map(lambda block: self.ends_of(vectors_of(block[1].predictors), ends[block[0]]), blocks, n_jobs)
        return ends

    def predict(
        self, newdata: Any = None, type: str | None = None, na_action: Any = "na.pass", *, n_jobs: int | None = None
    ) -> Any:
        """Predict for new rows, or for the training rows. Missing values go by the surrogate splits.

        Parameters
        ----------
        newdata : DataFrame, optional
        type : {"vector", "prob", "class", "matrix"}, optional
            The node's mean, rate or class number; its class probabilities, which are a classification tree's default;
            its class; or all its values, as in the `yval2` columns of `frame`.
        na_action : optional
            `na_omit` or `na_exclude` leaves out incomplete new rows, and `na_fail` refuses them.
        n_jobs : int, optional
        """
        classes = self.response.classes
        kind = "prob" if classes else "vector"
        if type is not None:
            kind = match_choice(type, ("vector", "prob", "class", "matrix"), "type")
        if kind in ("prob", "class") and not classes:
            raise ValueError(f"type={kind!r} needs a classification tree; this one has the types 'vector' and 'matrix'")
        rows, ends = self.rows, self.tree.ends
        if newdata is not None:
            frame = self.spec.new_frame(newdata, allow_infinite=True, with_offset=False)
            if na_action != "na.pass":
                action = na_action_name(na_action)
                frame = frame.under("na.omit" if action == "na.exclude" else action)  # R does not pad here
            rows, ends = frame.rows, self._route(frame, n_jobs)
        columns = None
        if classes and kind == "class":
            values: Any = categorical((self.tree.nodes["value"].astype(np.int32) - 1).take(ends), classes)
        elif classes and kind == "prob":
            values, columns = self._all_probabilities.take(ends, axis=0), self._class_index.copy()
        elif kind == "matrix" and self.method != "anova":
            values, columns = self.node_values.take(ends, axis=0), range(1, self.node_values.shape[1] + 1)
        else:
            values = self.tree.nodes["value"][ends]
        return rows.result(values, columns)

    @cached_property
    def _class_index(self) -> pd.Index:
        return pd.Index(self.ylevels)

    @cached_property
    def _all_probabilities(self) -> np.ndarray:
        """Declared classes after the last that occurs have probability 0."""
        return np.pad(self.probabilities, ((0, 0), (0, len(self._class_index) - self.probabilities.shape[1])))

    def _residuals(self, kind: str) -> np.ndarray:
        y, ends, exposure = self.response.y, self.tree.ends, self.response.exposure
        value = self.tree.nodes["value"][ends]
        if self.parms is None:
            return y - value
        with np.errstate(divide="ignore", invalid="ignore"):
            if exposure is None:
                if kind == "usual":
                    return self.parms["loss"][y, value.astype(np.intp) - 1]
                chance = self.probabilities[ends, y]
                return (1 - chance) / chance if kind == "pearson" else -2 * np.log(chance)
            expected = value * exposure
            if kind == "deviance":
                deviance = 2 * (np.where(y > 0, y * np.log(y / expected), 0) - (y - expected))
                return np.sign(y - expected) * np.sqrt(np.maximum(deviance, 0))
            return y - expected if kind == "usual" else np.where(y == expected, 0, (y - expected) / np.sqrt(expected))

    def stored_residuals(self) -> pd.Series:
        return self.rows.label(self._residuals("usual"))

    def get_residuals(self, type: str = "usual") -> pd.Series:
        """The residuals of the `type` "usual", "pearson" or "deviance". For anova all three are y less its fit."""
        return self.rows.pad(self._residuals(match_choice(type, ("usual", "pearson", "deviance"), "type")))

    def nobs(self) -> int:
        return len(self.response.y) if self.response.weights is None else int(np.count_nonzero(self.response.weights))

    def fitted(self) -> Any:
        """The same as `predict(fit)`."""
        return self.predict()

    def r_text(
        self,
        digits: int | None = None,
        minlength: int = 0,
        spaces: int = 2,
        cp: float | str | None = None,
        nsmall: int | None = None,
    ) -> str:
        """One line for each node, after pruning at `cp` if that is given. `minlength` is as for `labels`."""
        from rflex.trees.cart.pruning import prune
        from rflex.trees.cart.report import tree_text

        digits = as_digits(7 if digits is None else digits)
        nsmall = as_count(min(20, digits) if nsmall is None else nsmall, "nsmall", maximum=20)
        shown = self if cp is None else prune(self, cp)
        return tree_text(shown, digits, as_count(minlength, "minlength"), as_count(spaces, "spaces"), nsmall)

    def summary(self, cp: float = 0, digits: int = 7, file: Any = None) -> "TreeSummary":
        """The cp table, the importances and each node's splits, down to the complexity `cp`.

        The text is also written to `file`, a path, if that is given.
        """
        from rflex.trees.cart.report import TreeSummary

        summary = TreeSummary(self, as_number(cp, "cp"), as_digits(digits))
        if file is not None:
            with open(file, "w", encoding="utf-8") as stream:
                print(summary, file=stream)
        return summary

    def prune(self, cp: float | str) -> "Rpart":
        """The subtree for the complexity `cp`, which may also be "1se" or "min"; see `prune`."""
        from rflex.trees.cart.pruning import prune

        return prune(self, cp)

    def plot(
        self,
        uniform: bool = False,
        branch: float = 1,
        compress: bool = False,
        nspace: float | None = None,
        margin: float = 0,
        minbranch: float = 0.3,
        branch_col: Any = 1,
        branch_lty: Any = 1,
        branch_lwd: float = 1,
        *,
        ax: Any = None,
        **cosmetics: Any,
    ) -> NamedList:
        """Draw the branches, for `text` to label. Returns the nodes' `x` and `y`, and the axes as `ax`.

        Parameters
        ----------
        uniform : bool
            Space the levels evenly. Otherwise a branch is as long as the fall in risk that its split brings.
        branch : float
            From 0, for branches like a V, to 1, for square shoulders.
        compress : bool
            Slide subtrees together, keeping clear the share `nspace` (by default `branch`) of each shoulder.
        margin : float
            More room on each side, as a share of the tree's extent.
        minbranch : float
            The shortest branch, as a share of the average.
        branch_col, branch_lty, branch_lwd, ax, **cosmetics
        """
        from rflex.graphics.style import Style
        from rflex.trees.cart.dendrogram import draw_branches

        style = Style.of(cosmetics, Rpart.plot, col=branch_col, lty=branch_lty, lwd=branch_lwd)
        return draw_branches(self, uniform, branch, compress, nspace, margin, minbranch, style, ax)


def as_tree(fit: Any, function: str) -> Rpart:
    return require_model(fit, Rpart, function, "rpart")
