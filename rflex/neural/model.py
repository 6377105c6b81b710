"""A fitted network, under R's names."""

from __future__ import annotations

import copy
import functools
import itertools
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd

from rflex.arguments import match_choice
from rflex.hints import Data, Options, RowMatrix, RowResult, RowVector
from rflex.model import Model, SummaryOfFit
from rflex.neural import predict, report
from rflex.neural.state import NetworkState, NnetState
from rflex.state import present

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn, Panels

State = TypeVar("State", bound=NetworkState, covariant=True)


class NeuralModel(Model[State]):
    """What `nnet` and `multinom` share: the weights `wts`, and the outputs that they give."""

    @property
    def wts(self) -> np.ndarray:
        return self.state.weights.copy()

    @property
    def value(self) -> float:
        return self.state.criterion

    @property
    def convergence(self) -> int:
        return int(not self.state.converged)

    @property
    def decay(self) -> np.ndarray | float:
        return copy.copy(self.state.decay)

    @property
    def n(self) -> np.ndarray:
        return np.array(self.state.layout.sizes)

    @property
    def nunits(self) -> int:
        return 1 + int(self.n.sum())

    @property
    def nsunits(self) -> int:
        return self.nunits - (0 if self.state.layout.loss in ("logistic", "entropy") else self.state.layout.n_outputs)

    @property
    def nconn(self) -> np.ndarray:
        return np.cumsum(
            [0] * (2 + self.state.layout.n_inputs) + [len(sources) for sources in self.state.layout.sources()]
        )

    @property
    def conn(self) -> np.ndarray:
        return self.state.layout.connections()[0]

    @property
    def entropy(self) -> bool:
        return self.state.layout.loss == "entropy"

    @property
    def softmax(self) -> bool:
        return self.state.layout.loss in ("softmax", "censored")

    @property
    def censored(self) -> bool:
        return self.state.layout.loss == "censored"

    @property
    def lev(self) -> np.ndarray | None:
        return None if self.state.classes is None else np.array(self.state.classes.levels, dtype=object)

    @property
    def coefnames(self) -> np.ndarray:
        return np.array(self.state.coding.names, dtype=object)

    @property
    def contrasts(self) -> Options | None:
        return copy.deepcopy(self.state.coding.contrasts) or None

    @functools.cached_property
    def fitted_values(self) -> RowVector | RowMatrix:
        return predict.labelled_outputs(self.state, present(self.state.per_row).fitted.copy(), self.rows)

    def fitted(self) -> RowVector | RowMatrix:
        return self.rows.pad(predict.labelled_outputs(self.state, present(self.state.per_row).fitted, self.rows))

    def stored_residuals(self) -> RowVector | RowMatrix:
        return predict.labelled_outputs(self.state, present(self.state.per_row).residuals.copy(), self.rows)

    def plot(self, *, ax: Panels = None, **cosmetics: object) -> Drawn:
        """Draw the network. An edge's width shows the size of its weight, and its colour the sign.

        `col` gives the colours of positive and of negative weights, `lwd` scales the widths and `cex` the labels.
        """
        from rflex.neural.plots import plot_network

        return plot_network(self.state, ax=ax, **cosmetics)


class NeuralNet(NeuralModel[NnetState]):
    """A fit from `nnet`."""

    @property
    def Hessian(self) -> np.ndarray | None:
        return copy.copy(self.state.hessian)

    def coef(self) -> pd.Series:
        """The weights, named `b->h1`, `i1->h1` and so on."""
        return pd.Series(self.wts, list(itertools.chain(*self.state.layout.weight_names())))

    def predict(self, newdata: Data | None = None, type: str = "raw", *, n_jobs: int | None = None) -> RowResult:
        """The outputs, or with `type="class"` the labels of the likeliest classes. Near ties draw from R's stream."""
        wants_classes = match_choice(type, ("raw", "class"), "type") == "class"
        return predict.predict_nnet(self.state, newdata, wants_classes, n_jobs)

    def r_text(self, digits: int | None = None) -> str:
        return report.network_text(self.state)

    def summary(self) -> NeuralNetSummary:
        return NeuralNetSummary(self)


class NeuralNetSummary(SummaryOfFit[NeuralNet]):
    """A fit's own components, printed with its weights unit by unit."""

    def r_text(self, digits: int | None = None) -> str:
        return report.network_summary_text(self.fit.state)
