"""bam_update: a Gaussian bam with more rows, on the bases that it has."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rflex.additive.fit import fitted_model
from rflex.additive.fitting.autocorrelation import starts_among
from rflex.additive.fitting.start import Start
from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_count, public
from rflex.columns import checks
from rflex.columns.column import Column
from rflex.columns.rows import Rows
from rflex.columns.source import read_table
from rflex.design.build import row_values
from rflex.design.evaluate import Evaluator
from rflex.design.frame import ModelFrame
from rflex.hints import Table
from rflex.model import Model

if TYPE_CHECKING:
    from rflex.additive.model import Gam
    from rflex.additive.setup.terms import Setup


@public
def bam_update(b: Model[GamState], data: Table, chunk_size: int = 10000) -> "Gam":
    """Fit a Gaussian `bam` again with further rows, keeping its bases and starting from its smoothing parameters.

    Parameters
    ----------
    b : model from `bam`, with the identity link and without `discrete`
    data : DataFrame
        The new rows. If `weights` or `AR_start` was given as an array, it needs a column of that name.
    chunk_size : int
        Accepted for R's sake; rows are always taken in blocks.

    Returns
    -------
    model
        That of the old rows followed by the new.

    References
    ----------
    Wood, Goude and Shaw (2015), Generalized additive models for large data sets, Journal of the Royal Statistical
    Society C 64.

    Examples
    --------
    >>> ozone = data("ozone")
    >>> nobs(bam_update(bam("upo3 ~ s(sbtp)", ozone[:200]), ozone[200:]))
    330
    """
    from rflex.additive.fitting.big import big_task, fit_big

    fit = gam_state(b, "bam_update")
    as_count(chunk_size, "chunk_size", minimum=1)
    if fit.call.function != "bam" or not fit.family.is_linear_model or fit.additive_terms.groups is not None:
        raise ValueError(
            "bam_update() needs a model from bam() with the gaussian family, its own link, and no discrete"
        )
    given, errors = fit.call.as_fitted, fit.observed.autocorrelation
    frame, starts = _with_new_rows(fit, data)
    # The call's data are no longer the model's, so update() must not fall back on them.
    call = fit.call.changed(dict.fromkeys(fit.call.arguments.keys() & {"data", "subset"}))
    method, scale = "GCV.Cp" if fit.selection.method in ("GCV", "UBRE") else fit.selection.method, given.get("scale", 0)
    task = big_task(call, _setup_on(fit, frame), fit.family, method, scale, given.get("gamma", 1.0), fit.control)
    task.start = Start(np.log(fit.smoothing.values), float(np.log(fit.scale)))
    if errors:
        task.errors = errors._replace(starts=np.append(errors.starts, starts))
        task.errors = task.errors.without(task.idle.positions) if task.idle else task.errors
    return fitted_model(task, lambda task: fit_big(task, False), is_big=True)


def _with_new_rows(fit: GamState, data: Table) -> tuple[ModelFrame, np.ndarray]:
    """The old rows and the complete new ones, and which of the latter start a series."""
    old, new, source = fit.frame, fit.spec.new_frame(data), read_table(data)
    evaluator, errors = Evaluator(source, None, fit.spec.memory, copy=False), fit.observed.autocorrelation

    def per_row(name: str, is_needed: bool, default: float) -> np.ndarray:
        if not is_needed:
            return np.full(new.n_rows, default)
        if not isinstance(code := fit.call.as_fitted.get(name), str):
            code = name if name in source.positions else name.replace("_", ".")
            if code not in source.positions:
                raise ValueError(f"the model was fitted with {name}, so data needs a column {name!r}")
        return row_values(code, name, evaluator).values

    variable = old.terms.variables[0]
    new.columns[variable.expr] = response = evaluator.variable(variable.expr)
    if response.is_factor:
        raise TypeError(f"the response {variable.name} must be numbers")
    weights, starts = (
        per_row("weights", old.weights is not None, 1),
        per_row("AR_start", bool(errors and errors.has_sections), 0),
    )
    checks.refuse_infinite(response, new.rows, "the response ")
    checks.refuse_bad_weights(Column(weights, name="weights"), new.rows)
    is_kept = ~np.isnan(response.values + weights + starts) & (True if new.incomplete is None else ~new.incomplete)

    def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.concatenate([first, second[is_kept]])

    columns = {
        expr: Column(joined(column.values, new.columns[expr].values), column.type, column.name)
        for expr, column in old.columns.items()
    }
    kept = np.append(np.ones(old.n_rows, bool) if old.rows.kept is None else old.rows.kept, is_kept)
    has_labels = old.rows.has_labels and new.rows.has_labels
    rows = Rows.of(old.rows.selected.append(new.rows.selected) if has_labels else None, len(kept))
    frame = ModelFrame(
        old.spec,
        columns,
        replace(rows, kept=None if kept.all() else kept, pads=old.rows.pads),
        int(kept.sum()),
        columns[variable.expr],
        None if old.weights is None else joined(old.weights, weights),
        None if old.offset is None or new.offset is None else joined(old.offset, new.offset),
    )
    return frame, starts_among(starts == 1, np.flatnonzero(is_kept))


def _setup_on(fit: GamState, frame: ModelFrame) -> "Setup":
    from rflex.additive.setup.bases.algebra import EPSILON, numerical_rank
    from rflex.additive.setup.links import Links, Penalty
    from rflex.additive.setup.terms import Setup

    def given(first: int, S: np.ndarray) -> Penalty:
        return Penalty(S, slice(first, first + len(S)), numerical_rank(S, 10 * len(S) * EPSILON), 1.0, "", None)

    smoothing, terms = fit.smoothing, fit.additive_terms
    penalties = [given(*pair) for pair in smoothing.parametric]
    for place, smooth in enumerate(fit.smooths):
        penalties += [Penalty(S, smooth.columns, rank, 1.0, "", place) for S, rank in zip(smooth.S, smooth.rank)]
    sharing = (smoothing.owners[:, None] == np.arange(len(smoothing.values))).astype(float)
    log_offset = np.where(smoothing.owners < 0, np.log(smoothing.strengths), 0.0)
    links = Links(sharing, log_offset, list(smoothing.names), smoothing.penalty_names)
    return Setup(
        frame, terms, terms.matrix_for(frame), penalties, links, None, [given(*pair) for pair in smoothing.fixed]
    )
