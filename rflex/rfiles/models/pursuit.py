"""`ppr`."""

import numpy as np

from rflex.language.scope import Scope
from rflex.pursuit.model import Ppr
from rflex.pursuit.state import PprRows, PprState, Ridges
from rflex.rfiles.calls import read_call
from rflex.rfiles.formulas import formula_spec, matrix_spec, read_coding
from rflex.rfiles.frames import STRIPPED, read_rows, require_agreement, rows_like
from rflex.rfiles.objects import RObject, require
from rflex.state import Absent


def read_ppr(model: RObject, caller: Scope) -> Ppr:
    names, ridges = model["xnames"].strings(), _ridges(model)
    require(len(names) == ridges.directions.shape[1], "directions")
    has_names = names != [f"X{j + 1}" for j in range(len(names))]
    spec = formula_spec(model, caller, names) if model.has("terms") else matrix_spec(names, has_names)
    shape = ridges.values.shape[1], len(ridges.means)
    per_row: PprRows | Absent = STRIPPED
    if model.has("fitted.values", "residuals"):
        fitted = model["fitted.values"].numbers(*shape)
        require_agreement(ridges.combine(ridges.values), fitted)
        per_row = PprRows(fitted + model["residuals"].numbers(*shape), None)
    state = PprState(
        call=read_call(model, "ppr", spec),
        spec=spec,
        rows=rows_like(model, model["residuals"]) if model.has("residuals") else read_rows(model, shape[0]),
        n_terms=model["mu"].integer(),
        max_terms=model["ml"].integer(),
        df=model["df"].number() if model.has("df") else 0.0,
        coding=read_coding(spec, model.get("contrasts"), names, intercept=False),
        response_names=model.get("ynames").strings() or None,
        ridges=ridges,
        per_row=per_row,
    )
    require(len(ridges.values) <= state.n_terms <= state.max_terms == len(ridges.errors), "numbers of terms")
    return Ppr(state)


def _ridges(model: RObject) -> Ridges:
    packed = model["smod"].numbers(-1)
    require(len(packed) > 5 and np.isfinite(packed).all(), "ridge functions")
    most, p, q, n, count = map(int, packed[:5])
    require(min(most, p, q, n) > 0 and 0 <= count <= most, "ridge functions")
    require(len(packed) >= 6 + q + most * (p + q + 2 * n), "ridge functions")
    ends = np.cumsum([5, q, 1, most * p, most * q, most * n, most * n])
    _, means, (scale,), *by_term, _ = np.split(packed, ends)
    directions, coefficients, values, projections = (part.reshape(most, -1)[:count].copy() for part in by_term)
    unit = n * scale * scale
    edf = model["edf"].numbers(-1) if model.has("edf") else np.zeros(count)
    errors, error = model["gofn"].numbers(-1) / unit, float(model["gof"].number() / unit)
    return Ridges(means.copy(), float(scale), directions, coefficients, projections, values, edf, errors, error)
