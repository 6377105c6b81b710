"""A fitted network."""

import copy
import functools
import itertools
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import match_choice
from rflex.columns.column import ColumnType
from rflex.columns.rows import Rows
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.language.call import Call
from rflex.neural.classes import chosen_classes
from rflex.neural.hessian import criterion_hessian
from rflex.neural.network import Layout, Trained, outputs_of
from rflex.unconverted import Model


class NeuralModel(Model):
    """What `nnet` and `multinom` share: the weights `wts`, and the outputs that they give."""

    classes: ColumnType | None
    output_names: list[str]

    def __init__(self, call: Call, frame: ModelFrame, coding: Coding, layout: Layout, trained: Trained) -> None:
        self.call, self.spec, self.rows = call, frame.spec, frame.rows
        self.coding, self.layout = coding, layout
        self.wts, self.value, self.convergence, self.decay = trained

    def record_outputs(self, inputs: np.ndarray, targets: np.ndarray, n_jobs: int | None) -> None:
        self.fitted_array = outputs_of(self.layout, self.wts, len(inputs), inputs.__getitem__, n_jobs)
        self.residual_array = targets - self.fitted_array

    def hessian_on(self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return criterion_hessian(
            self.layout, np.asarray(self.wts, dtype=np.float64), self.decay, inputs, targets, weights
        )

    @property
    def n(self) -> np.ndarray:
        return np.array([self.layout.n_inputs, self.layout.n_hidden, self.layout.n_outputs])

    @property
    def nunits(self) -> int:
        return 1 + int(self.n.sum())

    @property
    def nsunits(self) -> int:
        return self.nunits - (0 if self.layout.loss in ("logistic", "entropy") else self.layout.n_outputs)

    @property
    def nconn(self) -> np.ndarray:
        return np.cumsum([0] * (2 + self.layout.n_inputs) + [len(sources) for sources in self.layout.sources()])

    @property
    def conn(self) -> np.ndarray:
        return np.concatenate(self.layout.sources())

    @property
    def entropy(self) -> bool:
        return self.layout.loss == "entropy"

    @property
    def softmax(self) -> bool:
        return self.layout.loss in ("softmax", "censored")

    @property
    def censored(self) -> bool:
        return self.layout.loss == "censored"

    @property
    def lev(self) -> np.ndarray | None:
        return None if self.classes is None else np.array(self.classes.levels, dtype=object)

    @property
    def coefnames(self) -> np.ndarray:
        return np.array(self.coding.names, dtype=object)

    @property
    def contrasts(self) -> dict[str, Any] | None:
        return self.coding.contrasts or None

    @functools.cached_property
    def fitted_values(self) -> Any:
        return self._labelled(self.fitted_array.copy(), self.rows)

    def stored_residuals(self) -> Any:
        return self._labelled(self.residual_array.copy(), self.rows)

    def _labelled(self, outputs: np.ndarray, rows: Rows) -> Any:
        if outputs.shape[1] == 1:
            return rows.label(outputs[:, 0])
        return rows.label(outputs, self.output_names if any(self.output_names) else None)

    def inputs_of(self, frame: ModelFrame, rows: slice = slice(None)) -> np.ndarray:
        """The values of the input units."""
        return self.coding.matrix(frame, rows)

    def _outputs(self, newdata: Any, n_jobs: int | None) -> tuple[np.ndarray, Rows]:
        """A row of outputs for each row of the result, with NaN where an input is missing."""
        if newdata is None:
            if not self.rows.pads or self.rows.kept is None:
                return self.fitted_array.copy(order="F"), self.rows
            return np.array(self.rows.pad(self.fitted_array)), self.rows.padded()
        frame = self.spec.new_frame(newdata)
        outputs = outputs_of(self.layout, self.wts, frame.n_rows, functools.partial(self.inputs_of, frame), n_jobs)
        if frame.incomplete is not None:
            outputs[frame.incomplete] = np.nan
        return outputs, frame.rows

    def plot(self, *, ax: Any = None, **cosmetics: Any) -> Any:
        """Draw the network. An edge's width shows the size of its weight, and its colour the sign.

        `col` gives the colours of positive and of negative weights, `lwd` scales the widths and `cex` the labels.
        """
        from rflex.neural.plots import plot_network

        return plot_network(self, ax=ax, **cosmetics)


class NeuralNet(NeuralModel):
    """A fit from `nnet`."""

    Hessian: np.ndarray | None = None

    def coef(self) -> pd.Series:
        """The weights, named `b->h1`, `i1->h1` and so on."""
        return pd.Series(self.wts, list(itertools.chain(*self.layout.weight_names())), copy=True)

    def predict(self, newdata: Any = None, type: str = "raw", *, n_jobs: int | None = None) -> Any:
        """The outputs, or with `type="class"` the labels of the likeliest classes. Near ties draw from R's stream."""
        wants_classes = match_choice(type, ("raw", "class"), "type") == "class"
        if wants_classes and (self.classes is None or (self.entropy and self.layout.n_outputs > 1)):
            raise ValueError(
                "inappropriate fit for class: it needs a factor response, entropy=True with one output, "
                "or softmax=True with named columns"
            )
        outputs, rows = self._outputs(newdata, n_jobs)
        if not wants_classes or self.classes is None:
            return self._labelled(outputs, rows)
        codes = chosen_classes(outputs)
        # As objects, since beside NaN the integer labels would become floats.
        labels = pd.Index(self.classes.categories or self.classes.levels, object if (codes < 0).any() else None)
        return rows.label(labels.array.take(codes, allow_fill=True))

    def r_text(self, digits: int | None = None) -> str:
        from rflex.neural.report import network_text

        return network_text(self)

    def summary(self) -> "NeuralNetSummary":
        """The fit, with its components, printing its weights unit by unit."""
        summary = copy.copy(self)
        summary.__class__ = NeuralNetSummary
        return summary  # type: ignore[return-value]


class NeuralNetSummary(NeuralNet):
    def r_text(self, digits: int | None = None) -> str:
        from rflex.neural.report import network_summary_text

        return network_summary_text(self)
