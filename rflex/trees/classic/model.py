"""A fitted tree, its summary and its sequence of subtrees, under R's names."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Literal, overload

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_digits, as_flag, as_number, match_choice, public
from rflex.formatting.printing import r_text
from rflex.generics import predict
from rflex.hints import Data, Numbers, RowClasses, RowResult, RowVector
from rflex.language.call import Call
from rflex.language.expression import Expr, call_of
from rflex.model import Components
from rflex.state import present
from rflex.trees.classic import report
from rflex.trees.classic.costs import misclassification
from rflex.trees.classic.predict import on_new_rows, predict_rows, residual_values
from rflex.trees.classic.state import TreeState, as_tree
from rflex.trees.single import SingleTree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels


class _EditedCall(Call):
    """Shows the call that changed a tree, and is otherwise that of its fit."""

    def __init__(self, call: Call, edit: Expr) -> None:
        self.__dict__.update(call.__dict__)
        self.edit = edit

    def tree(self) -> Expr:
        return self.edit


class ClassicTree(SingleTree[TreeState]):
    """A tree from `tree`.

    R's components are `frame`, `where`, `terms`, `call`, `y`, `weights`, `x` and `model`, and its attributes `xlevels`
    and `ylevels`. One that R would leave out is None.
    """

    @property
    def call(self) -> Call:
        return self.state.call if self.state.edit is None else _EditedCall(self.state.call, self.state.edit)

    @cached_property
    def frame(self) -> pd.DataFrame:
        return report.node_frame(self.state)

    @cached_property
    def where(self) -> RowVector:
        """The line of `frame`, from 1, where each row of the fit ends."""
        return self.predict(type="where")

    @cached_property
    def y(self) -> RowResult | None:
        if "y" not in self.state.offered:
            return None
        y = present(self.state.per_row).y
        return self.rows.label(self.state.class_values(np.nan_to_num(y, nan=-1)) if self.ylevels else y.copy())

    @cached_property
    def weights(self) -> np.ndarray | None:
        return present(self.state.per_row).weights.copy() if "wts" in self.state.offered else None

    @property
    def ylevels(self) -> list[str] | None:
        return list(self.state.class_names) or None

    @overload
    def predict(
        self, newdata: Data | None = ..., *, type: Literal["tree"], nwts: Numbers | None = ..., eps: float = ...
    ) -> ClassicTree: ...
    @overload
    def predict(
        self, newdata: Data | None = ..., *, type: Literal["class"], split: bool = ..., n_jobs: int | None = ...
    ) -> RowClasses: ...
    @overload
    def predict(self, newdata: Data | None = ..., *, type: Literal["where"], n_jobs: int | None = ...) -> RowVector: ...
    @overload
    def predict(
        self, newdata: Data | None = ..., type: str = ..., split: bool = ..., *, n_jobs: int | None = ...
    ) -> RowResult: ...
    def predict(
        self,
        newdata: Data | None = None,
        type: str = "vector",
        split: bool = False,
        nwts: Numbers | None = None,
        eps: float = 0.001,
        *,
        n_jobs: int | None = None,
    ) -> RowResult | ClassicTree:
        """Predict for new rows, or for those of the fit.

        A row stops at a split whose predictor it lacks, or where its level did not occur, and takes that node's value.

        Parameters
        ----------
        newdata : DataFrame, optional
        type : {"vector", "class", "where", "tree"}
            The node's mean or its class probabilities; the likeliest class, with ties drawn from R's stream; the line
            of `frame`; or the tree with the counts and deviances of the new rows.
        split : bool
            Send a new row that would stop down both branches, in proportion to their weights.
        nwts, eps : optional
            For "tree", as in `prune_tree`.
        n_jobs : int, optional
        """
        kind, split = match_choice(type, ("vector", "tree", "class", "where"), "type"), as_flag(split, "split")
        if split and kind in ("tree", "where"):
            raise ValueError(f"split=True mixes several leaves, so it does not go with type={kind!r}")
        if nwts is not None and (kind != "tree" or newdata is None):
            raise ValueError("nwts count only for newdata under type='tree'")
        if kind == "class":
            self.state.require_classes("type='class'")
        if kind != "tree":
            return predict_rows(self.state, newdata, kind, split, n_jobs)
        if newdata is None:
            return self
        edit = _predict_call({"object": self, "newdata": newdata}, {"type": type, "nwts": nwts})
        return ClassicTree(on_new_rows(self.state, newdata, nwts, as_number(eps, "eps", minimum=0, maximum=1), edit))

    def fitted(self) -> RowResult:
        """The same as `predict(fit)`."""
        return self.predict()

    def stored_residuals(self) -> RowVector:
        return self.get_residuals()

    def get_residuals(self, type: str = "usual") -> RowVector:
        """y less its fit. For classes, "usual" marks the wrong ones, "pearson" is (1 - p)/p and "deviance" -2 log p."""
        return self.rows.label(
            residual_values(self.state, match_choice(type, ("usual", "pearson", "deviance"), "type"))
        )

    def deviance(self, detail: bool = False) -> float | np.ndarray:
        """The sum over the leaves, or with `detail` that of each node."""
        return self.state.nodes.table["deviance"].copy() if as_flag(detail, "detail") else self.state.nodes.deviance

    def nobs(self) -> int:
        return self.state.totals().n_weighted

    def refit(self, call: Call, changed: Iterable[str], own_name: Expr) -> ClassicTree:
        if self.state.edit is not None:
            raise ValueError(f"update() would undo {self.state.edit.value}; update the tree that this one came from")
        return super().refit(call, changed, own_name)

    def r_text(self, digits: int | None = None, pretty: int | None = 0, spaces: int = 2) -> str:
        """One line for each node. `pretty` is as for `labels`."""
        digits = as_digits(4 if digits is None else digits)
        return report.tree_text(self.state, report.level_length(pretty), as_count(spaces, "spaces"), digits)

    def summary(self) -> TreeSummary:
        """The predictors in use, the number of leaves, the deviance, and the residuals or the error rate."""
        return TreeSummary(self)

    def labels(self, pretty: int | None = True, collapse: bool = True) -> np.ndarray:
        """The condition on the branch into each node.

        Parameters
        ----------
        pretty : int or None
            Levels show in full (0), abbreviated to this length, or as letters (None).
        collapse : bool
            If False, give a matrix of the conditions on each node's own two branches.
        """
        pairs, nodes = report.branch_pairs(self.state, report.level_length(pretty)), self.state.nodes
        if as_flag(collapse, "collapse"):
            return np.array(nodes.shape.entering_labels(pairs), dtype=object)
        return np.array([pairs.get(position, ("<leaf>", "<leaf>")) for position in range(len(nodes))], dtype=object)

    def plot(self, type: str = "proportional", *, ax: Panels = None, **cosmetics: object) -> Axes:
        """Draw the branches, for `text` to label. Returns the axes.

        Parameters
        ----------
        type : {"proportional", "uniform"}
            Whether a branch is as long as the fall in deviance that its split brings, or all are alike.
        ax, **cosmetics
        """
        from rflex.graphics.style import Style
        from rflex.trees.classic.plots import plot_branches

        is_uniform = match_choice(type, ("proportional", "uniform"), "type") == "uniform"
        return plot_branches(self.state, is_uniform, Style.of(cosmetics, ClassicTree.plot), ax)

    def text(
        self,
        splits: bool = True,
        label: str | None = "yval",
        all: bool = False,
        pretty: int | None = None,
        digits: int = 4,
        *,
        cex: float | None = None,
        col: object = "black",
        font: int = 1,
        adj: float = 0.5,
        xpd: bool | None = None,
        ax: Panels = None,
    ) -> Axes:
        """Label the tree that `plot` drew, in the largest type at which no labels collide. Returns the axes.

        Parameters
        ----------
        splits : bool
            Write above each split the condition for going left.
        label : str or None
            What to write below the leaves: "yval", "n", "dev", "yprob", or a class for its probability.
        all : bool
            Write it below inner nodes too.
        pretty : int, optional
            As for `labels`.
        digits : int
        cex : float, optional
            Limits the size of the type.
        col, font : optional
        adj : float
            Where a label meets its node, from 0 for its left end to 1 for its right.
        xpd : optional
            Labels are never clipped, whatever its value.
        ax : optional
            By default the current axes.
        """
        from rflex.trees.classic.plots import node_texts
        from rflex.trees.dendrogram import label_branches

        fit = self.state
        conditions = report.branch_pairs(fit, report.level_length(pretty)) if as_flag(splits, "splits") else {}
        shown = np.flatnonzero(~fit.nodes.is_inner | as_flag(all, "all"))
        values = {} if label is None else node_texts(fit, label, shown, as_digits(digits))
        return label_branches(fit.nodes.shape, conditions, values, ax, cex=cex, col=col, font=font, adj=adj)


def _predict_call(positional: dict[str, object], named: dict[str, object]) -> Expr:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("rflex."):
        frame = frame.f_back
    given = {name: value for name, value in named.items() if value is not None}
    return call_of("predict.tree", named=Call.capture(predict, frame, positional, given).expressions)


class TreeSummary(Components):
    """R's components are `call`, `type`, `used`, `size`, `df`, `dev`, and `residuals` or `misclass`."""

    fit: ClassicTree

    @property
    def call(self) -> Call:
        return self.fit.call

    @property
    def type(self) -> str:
        return "\nClassification tree:\n" if self.fit.ylevels else "\nRegression tree:\n"

    @property
    def used(self) -> pd.Categorical | None:
        """The predictors that split, unless all do."""
        used, names = self.fit.state.nodes.used, self.fit.state.predictors.names
        return pd.Categorical([names[j] for j in used], ["<leaf>", *names]) if len(used) < len(names) else None

    @property
    def size(self) -> int:
        return self.fit.state.nodes.n_leaves

    @property
    def df(self) -> float:
        return float(self.fit.state.nodes.table["weight"][0]) - self.size

    @property
    def dev(self) -> float:
        return self.fit.state.nodes.deviance

    @property
    def residuals(self) -> RowVector | None:
        return None if self.fit.ylevels else self.fit.get_residuals()

    @property
    def misclass(self) -> np.ndarray | None:
        """The weight of the misclassified rows, and of all."""
        state = self.fit.state
        return np.array([state.totals().misclassified, state.nodes.table["weight"][0]]) if self.fit.ylevels else None

    def r_text(self, digits: int | None = None) -> str:
        return report.summary_text(self.fit.state, self.call.r_text(), as_digits(4 if digits is None else digits))


class TreeSequence(Components):
    """Nested subtrees: their numbers of leaves, their scores by the `method`, and the complexity `k` of each."""

    size: np.ndarray
    dev: np.ndarray
    k: np.ndarray
    method: str

    def r_text(self, digits: int | None = None) -> str:
        parts = r_text({"size": self.size, "dev": self.dev, "k": self.k, "method": self.method}, digits)
        return f'{parts}\nattr(,"class")\n{r_text(["prune", "tree.sequence"])}'

    def plot(self, order: str = "increasing", *, ax: Panels = None, **cosmetics: object) -> Axes:
        """Draw `dev` against `size`, with `k` along the top. Returns the axes.

        Parameters
        ----------
        order : {"increasing", "decreasing"}
            Of the sizes, from left to right.
        ax, **cosmetics
        """
        from rflex.graphics.style import Style
        from rflex.trees.classic.plots import plot_sequence

        is_reversed = match_choice(order, ("increasing", "decreasing"), "order") == "decreasing"
        style = Style.of(cosmetics, TreeSequence.plot, xlab="size", ylab=self.method)
        return plot_sequence(self.size, self.dev, self.k, is_reversed, style, ax)


@public
def misclass_tree(tree: ClassicTree, detail: bool = False) -> float | pd.Series:
    """The weight of the rows that a classification tree gets wrong.

    Parameters
    ----------
    tree : classification tree from `tree`
    detail : bool
        Give for each node the weight of its rows that are not of its own class.

    Returns
    -------
    float, or Series by node number

    Examples
    --------
    >>> misclass_tree(tree("Species ~ .", data("iris")))
    4.0
    """
    fit = as_tree(tree, "misclass_tree")
    fit.require_classes("misclass_tree")
    if not as_flag(detail, "detail"):
        return fit.totals().misclassified
    costs = misclassification(fit.nodes.n_classes).of_own_rows(fit.nodes, present(fit.per_row))
    return pd.Series(costs[0], fit.nodes.table["number"].astype(np.int64))
