"""`nnet` and `multinom`."""

from typing import TypedDict

import numpy as np

from rflex.columns.column import ColumnType
from rflex.columns.rows import Rows
from rflex.language.scope import Scope
from rflex.neural.layout import Layout
from rflex.neural.model import NeuralNet
from rflex.neural.multinom_model import Multinom
from rflex.neural.newton import pseudo_inverse
from rflex.neural.state import MultinomState, MultinomTotals, NetworkRows, NnetState
from rflex.rfiles.calls import read_call
from rflex.rfiles.formulas import formula_spec, matrix_spec, read_coding
from rflex.rfiles.frames import NO_PREDICTORS, STRIPPED, not_saved, rows_like
from rflex.rfiles.objects import RObject, require
from rflex.state import Absent

_NO_HESSIAN = not_saved("the Hessian", "in R, fit with Hess = TRUE")


class _Network(TypedDict):
    rows: Rows
    layout: Layout
    weights: np.ndarray
    decay: np.ndarray | float
    criterion: float
    converged: bool
    per_row: NetworkRows | Absent


def _network(model: RObject) -> _Network:
    weights, decay = model["wts"].numbers(-1), model["decay"].numbers(-1)
    sizes = n_inputs, n_hidden, n_outputs = model["n"].integers(3).tolist()
    require(min(n_inputs, n_outputs) > 0 and n_hidden >= 0 and max(sizes) <= len(weights), "layers")
    is_linear = model["nsunits"].integer() < 1 + sum(sizes)
    loss = next((name for name in ("censored", "softmax", "entropy") if model[name].flag()), None)
    loss = loss or ("linear" if is_linear else "logistic")
    has_skip = len(weights) > Layout(n_inputs, n_hidden, n_outputs, False, loss).n_weights
    layout = Layout(n_inputs, n_hidden, n_outputs, has_skip, loss)
    require(layout.n_weights == len(weights) and len(decay) in (1, len(weights)), "weights")
    require(np.array_equal(layout.connections()[0], model["conn"].integers(-1)), "connections")
    rows = rows_like(model, model.get("fitted.values") or model.get("residuals"))
    per_row: NetworkRows | Absent = STRIPPED
    if model.has("fitted.values", "residuals"):
        per_row = NetworkRows(*(model[name].numbers(rows.n_kept, n_outputs) for name in ("fitted.values", "residuals")))
    return _Network(
        rows=rows,
        layout=layout,
        weights=weights,
        decay=decay.item() if len(decay) == 1 else decay,
        criterion=model["value"].number(),
        converged=not model.get("convergence").flag(),
        per_row=per_row,
    )


def read_nnet(model: RObject, caller: Scope) -> NeuralNet:
    network, names = _network(model), model.get("coefnames").strings()
    layout = network["layout"]
    if model.has("terms"):
        spec = formula_spec(model, caller, names)
    else:
        spec = matrix_spec([str(j + 1) for j in range(layout.n_inputs)], has_names=False)
    coding = read_coding(spec, model.get("contrasts"), names, intercept_column=False)
    require(len(coding.names) == layout.n_inputs, "inputs")
    outputs = model.get("fitted.values") or model.get("residuals")
    levels = model.get("lev").strings()
    output_names = levels or outputs.labels(1).strings()
    classes = None
    if levels or (layout.loss in ("softmax", "censored") and output_names):
        classes = ColumnType("factor", tuple(output_names))
        require(len(output_names) == max(layout.n_outputs, 2), "classes")
    elif layout.loss == "entropy":
        classes = ColumnType("factor", ("0", "1"), categories=(0, 1))
    hessian = model["Hessian"].numbers(layout.n_weights, layout.n_weights) if model.has("Hessian") else None
    call = read_call(model, "nnet", spec)
    return NeuralNet(
        NnetState(
            call=call, spec=spec, coding=coding, classes=classes, output_names=output_names, hessian=hessian, **network
        )
    )


def read_multinom(model: RObject, caller: Scope) -> Multinom:
    network, names = _network(model), model["vcoefnames"].strings()
    spec, layout = formula_spec(model, caller, names), network["layout"]
    require(layout.n_inputs == len(names) + layout.n_outputs * bool(spec.offsets) and not layout.n_hidden, "inputs")
    levels = (model.get("lev") or model["lab"]).strings()
    require(len(levels) == max(layout.n_outputs, 2), "classes")
    weights = model["weights"].numbers(-1) if model.has("weights") else np.full(1, np.nan)
    information: np.ndarray | Absent = _NO_HESSIAN
    covariance, n_undetermined = information, 0
    if model.has("Hessian"):
        size = len(names) * (len(levels) - 1)
        information = model["Hessian"].numbers(size, size)
        covariance, n_undetermined = _inverse(information)
    total, n_weighted = float(weights.sum()), int(np.count_nonzero(weights))
    state = MultinomState(
        call=read_call(model, "multinom", spec),
        spec=spec,
        coding=read_coding(spec, model.get("contrasts"), names),
        classes=ColumnType("factor", tuple(levels)),
        output_names=levels,
        has_counts=not model.has("lev"),
        shows_hessian=model.has("Hessian"),
        cases=NO_PREDICTORS,
        totals=MultinomTotals(model["rank"].integer(), total, n_weighted, information, covariance, n_undetermined),
        **network,
    )
    return Multinom(state)


def _inverse(information: np.ndarray) -> tuple[np.ndarray, int]:
    """With a unit diagonal first, so that the units of the predictors do not decide the rank."""
    require(np.isfinite(information).all(), "second derivatives")
    roots = np.sqrt(np.where(information.diagonal() > 0, information.diagonal(), 1))
    inverse, rank = pseudo_inverse(information / np.outer(roots, roots), 1e-12)
    return inverse / np.outer(roots, roots), len(roots) - rank
