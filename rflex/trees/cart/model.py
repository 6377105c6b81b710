"""A fitted tree, under R's names."""

from __future__ import annotations

import copy
import itertools
import os
from functools import cached_property
from typing import TYPE_CHECKING, Literal, overload

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_digits, as_flag, as_number, match_choice
from rflex.effect_methods import EffectVariables, inputs_by_predictor
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, NaAction, RowClasses, RowMatrix, RowResult, RowVector
from rflex.model import SummaryOfFit
from rflex.state import present
from rflex.trees.cart import branches, components, report
from rflex.trees.cart.predict import predict_rows, residual_values
from rflex.trees.cart.pruning import pruned
from rflex.trees.cart.state import RpartState
from rflex.trees.single import SingleTree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels


class Rpart(SingleTree[RpartState]):
    """A tree from `rpart`.

    R's components are `frame`, `splits`, `csplit`, `cptable`, `where`, `variable_importance`, `method`, `parms`,
    `control`, `numresp`, `ordered`, `call`, `terms`, `na_action`, `y`, `x`, `wt` and `model`. One that R would leave
    out is None.
    """

    @property
    def method(self) -> str:
        return self.state.method.name

    @property
    def parms(self) -> NamedList | None:
        return self.state.method.parms

    @property
    def control(self) -> NamedList:
        return NamedList({name: copy.copy(present(value)) for name, value in self.state.control.items()})

    @property
    def numresp(self) -> int:
        return 1 + self.state.tree.tallies.shape[1]

    @property
    def ylevels(self) -> list[str] | None:
        return self.state.method.levels or None

    @property
    def ordered(self) -> pd.Series:
        return pd.Series([kind == "ordered" for kind in self.state.predictors.kinds], self.state.predictors.names)

    @cached_property
    def y(self) -> RowResult | None:
        if "y" not in self.state.offered or "model" in self.state.offered:
            return None
        return self.rows.label(*self.state.method.shown_response(present(self.state.per_row).observed))

    @cached_property
    def wt(self) -> np.ndarray | None:
        return present(self.state.per_row).observed.row_weights().copy() if "x" in self.state.offered else None

    @cached_property
    def where(self) -> RowVector:
        """The row of `frame`, from 1, where each training row ends."""
        return self.rows.label(present(self.state.per_row).ends.astype(np.int64) + 1)

    @cached_property
    def cptable(self) -> pd.DataFrame:
        return components.cptable(self.state)

    @cached_property
    def frame(self) -> pd.DataFrame:
        return components.frame(self.state)

    @cached_property
    def splits(self) -> pd.DataFrame | None:
        return components.splits(self.state)

    @cached_property
    def csplit(self) -> np.ndarray | None:
        return components.csplit(self.state)

    @cached_property
    def variable_importance(self) -> pd.Series | None:
        totals = components.importances(self.state)
        return pd.Series(totals) if totals else None

    @overload
    def predict(
        self, newdata: Data | None = ..., *, type: Literal["class"], na_action: NaAction = ..., n_jobs: int | None = ...
    ) -> RowClasses: ...
    @overload
    def predict(
        self, newdata: Data | None = ..., *, type: Literal["prob"], na_action: NaAction = ..., n_jobs: int | None = ...
    ) -> RowMatrix: ...
    @overload
    def predict(
        self,
        newdata: Data | None = ...,
        *,
        type: Literal["vector"],
        na_action: NaAction = ...,
        n_jobs: int | None = ...,
    ) -> RowVector: ...
    @overload
    def predict(
        self, newdata: Data | None = ..., type: str | None = ..., na_action: NaAction = ..., *, n_jobs: int | None = ...
    ) -> RowResult: ...
    def predict(
        self,
        newdata: Data | None = None,
        type: str | None = None,
        na_action: NaAction = "na.pass",
        *,
        n_jobs: int | None = None,
    ) -> RowResult:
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
        return predict_rows(self.state, newdata, type, na_action, n_jobs)

    def stored_residuals(self) -> RowVector:
        return self.rows.label(residual_values(self.state, "usual"))

    def get_residuals(self, type: str = "usual") -> RowVector:
        """The residuals of the `type` "usual", "pearson" or "deviance". For anova all three are y less its fit."""
        return self.rows.pad(residual_values(self.state, match_choice(type, ("usual", "pearson", "deviance"), "type")))

    def nobs(self) -> int:
        return self.state.n_weighted

    def fitted(self) -> RowResult:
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
        digits = as_digits(7 if digits is None else digits)
        nsmall = as_count(min(20, digits) if nsmall is None else nsmall, "nsmall", maximum=20)
        shown = self.state if cp is None else pruned(self.state, cp)
        return report.tree_text(shown, digits, as_count(minlength, "minlength"), as_count(spaces, "spaces"), nsmall)

    def summary(self, cp: float = 0, digits: int = 7, file: str | os.PathLike[str] | None = None) -> RpartSummary:
        """The cp table, the importances and each node's splits, down to the complexity `cp`.

        The text is also written to `file`, a path, if that is given.
        """
        summary = RpartSummary(self, as_number(cp, "cp"), as_digits(digits))
        if file is not None:
            with open(file, "w", encoding="utf-8") as stream:
                print(summary, file=stream)
        return summary

    def prune(self, cp: float | str) -> Rpart:
        """The subtree for the complexity `cp`, which may also be "1se" or "min"; see `prune`."""
        smaller = pruned(self.state, cp)
        return self if smaller is self.state else Rpart(smaller)

    def plot(
        self,
        uniform: bool = False,
        branch: float = 1,
        compress: bool = False,
        nspace: float | None = None,
        margin: float = 0,
        minbranch: float = 0.3,
        branch_col: object = 1,
        branch_lty: object = 1,
        branch_lwd: float = 1,
        *,
        ax: Panels = None,
        **cosmetics: object,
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
        from rflex.trees.cart.dendrogram import plot_tree

        style = Style.of(cosmetics, Rpart.plot, col=branch_col, lty=branch_lty, lwd=branch_lwd)
        return plot_tree(self.state.tree, uniform, branch, compress, nspace, margin, minbranch, style, ax)

    def text(
        self,
        splits: bool = True,
        all: bool = False,
        pretty: int | None = None,
        digits: int = 4,
        use_n: bool = False,
        fancy: bool = False,
        bg: object = None,
        minlength: int | None = None,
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
        all : bool
            Give the value of inner nodes too.
        pretty, minlength : optional
            How to show factor levels, as for `labels`.
        digits : int
        use_n : bool
            Add each node's size, class weights, or events and size.
        fancy : bool
            Draw ellipses and rectangles, filled with `bg`, and put the conditions on the branches.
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
        from rflex.trees.cart.dendrogram import node_texts
        from rflex.trees.dendrogram import label_branches

        fit, length = self.state, branches.level_length(minlength, pretty)
        conditions = branches.branch_pairs(fit, 4, length) if as_flag(splits, "splits") else {}
        values = node_texts(fit, as_count(digits, "digits", maximum=22), as_flag(use_n, "use_n"), as_flag(all, "all"))
        fancy = as_flag(fancy, "fancy")
        return label_branches(
            fit.tree.shape, conditions, values, ax, cex=cex, col=col, font=font, adj=adj, fancy=fancy, bg=bg
        )

    def labels(
        self, digits: int = 4, minlength: int | None = None, pretty: int | None = None, collapse: bool = True
    ) -> np.ndarray | pd.DataFrame:
        """The condition on the branch into each node of a tree.

        Parameters
        ----------
        digits : int
        minlength : int, optional
            Levels show in full (0), as letters (1, the default), or abbreviated to this length.
        pretty : optional
            In place of `minlength`: 0 or False for full levels, and True for four characters.
        collapse : bool
            If False, return the conditions of each node's own two branches, without the predictor's name.
        """
        digits, length = as_count(digits, "digits", maximum=22), branches.level_length(minlength, pretty)
        if as_flag(collapse, "collapse"):
            return np.array(branches.branch_labels(self.state, digits, length), dtype=object)
        return branches.condition_table(self.state, digits, length)

    def effect_variables(self) -> EffectVariables:
        """The variables that split, and each with that of the split above it."""
        sources = inputs_by_predictor(self.spec)
        inputs = {node: sources.get(str(name), []) for node, name in self.frame["var"].items()}
        pairs = [pair for node, names in inputs.items() for pair in itertools.product(names, inputs.get(node // 2, ()))]
        return EffectVariables([name for names in inputs.values() for name in names], pairs)

    def effect_response(self, columns: np.ndarray) -> np.ndarray:
        """Of times and events, R shows the times."""
        return columns[:, 0]


class RpartSummary(SummaryOfFit[Rpart]):
    """The long account of a tree, down to the complexity `cp`. As in R, it has the tree's own components."""

    cp: float
    digits: int

    def r_text(self, digits: int | None = None) -> str:
        return report.summary_text(self.fit.state, self.cp, digits or self.digits)
