"""predict() for gam and bam."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, match_choice, suggestion, warn
from rflex.columns.column import UNSEEN_CODE, Column
from rflex.design.frame import ModelFrame
from rflex.design.matrix import INTERCEPT
from rflex.design.missing import na_action_name
from rflex.formatting.labelled_array import with_attributes
from rflex.formatting.named_list import NamedList
from rflex.language.expression import Expr
from rflex.numerics.threads import parallel_map, row_blocks, single_threaded_blas

if TYPE_CHECKING:
    from rflex.additive.model import Gam

TYPES = ("link", "terms", "iterms", "response", "lpmatrix")
_BLOCK_ROWS = 16384


def predict_gam(
    self: "Gam",
    newdata: Any = None,
    type: str = "link",
    se_fit: bool | float = False,
    terms: Any = None,
    exclude: Any = None,
    block_size: int | None = None,
    newdata_guaranteed: bool = False,
    na_action: Any = "na.pass",
    unconditional: bool = False,
    iterms_type: int | None = None,
    discrete: bool = True,
    n_jobs: int | None = None,
) -> Any:
    """Predictions of a gam or bam, for the fitted rows or for `newdata`.

    Parameters
    ----------
    newdata : DataFrame, optional
    type : str
        "link", "response", "terms" (a column for each term), "iterms" (the same, with standard errors that include the
        uncertainty of the mean) or "lpmatrix" (the model matrix).
    se_fit : bool or float
        True gives `fit` and `se_fit`. A level such as 0.9 gives `fit` with its limits `ll` and `ul`.
    terms, exclude : str or list of str
        Labels of the terms to keep, or to set to zero. "(Intercept)" is one.
    block_size : int, optional
        Accepted for R's sake; rows are always taken in blocks.
    newdata_guaranteed : bool
        Accepted for R's sake; the variables of terms that are left out are never read.
    na_action : function or str
        By default an incomplete row gives NaN; `na_omit` drops it.
    unconditional : bool
        Allow for the uncertainty of the smoothing parameters, after REML or ML.
    iterms_type : int, optional
        2 counts only the uncertainty of the parametric part of the mean.
    discrete : bool
        After `bam(discrete=True)`, whether to round the covariates as the fit did.
    n_jobs : int, optional
        The most threads to use on many rows.

    Examples
    --------
    >>> fit = gam("dist ~ s(speed)", data("cars"))
    >>> predict(fit, {"speed": [10, 20]}, se_fit=True).se_fit.round(2).tolist()
    [3.16, 3.0]
    """
    type = match_choice(type, TYPES, "type")
    level, rounds = _level(se_fit), as_flag(discrete, "discrete") and self.additive_terms.groups is not None
    if type == "iterms" and rounds:
        warn("iterms reset to terms, as for every discrete fit; pass discrete=False to get them")
        type = "terms"
    if block_size is not None:
        as_count(block_size, "block_size", minimum=None)
    as_flag(newdata_guaranteed, "newdata_guaranteed")
    spans = term_spans(self)
    chosen = _chosen_spans(spans, terms, exclude)
    beta, mask = self.beta, None
    if len(chosen) < len(spans) or terms is not None:
        mask = np.zeros(len(beta))
        for _, span in chosen:
            mask[span] = 1
        beta = beta * mask
    frame = self.frame if newdata is None else _new_frame(self, newdata, na_action, mask)
    parts = self.additive_terms.on(frame, rounds)
    covariance = None if level is None else covariance_of(self, unconditional)
    offset = _formula_offset(frame)

    if type == "lpmatrix":
        dense = prediction_matrix(self, parts, n_jobs).dense()
        table = frame.rows.result(dense if mask is None else dense * mask, self.additive_terms.names)
        return with_attributes(table, {"model.offset": 0.0 if offset is None else offset})
    if type in ("terms", "iterms"):
        chosen = [(label, span) for label, span in chosen if label != INTERCEPT]
        means = mean_row(self, iterms_type) if type == "iterms" and covariance is not None else None
        values, errors = _by_term(self, prediction_matrix(self, parts, n_jobs), chosen, covariance, means)
        names: Any = [label for label, _ in chosen]
    else:
        values, errors, names = linear_predictor(self, parts, beta, n_jobs), None, None
        if offset is not None:
            values += offset
        if covariance is not None:
            kept = covariance if mask is None else covariance * np.outer(mask, mask)
            errors = np.sqrt(np.maximum(prediction_matrix(self, parts, n_jobs).row_quadratic(kept), 0))

    results = _results(self.family if type == "response" else None, values, errors, level)
    labelled = NamedList({name: frame.rows.result(result, names) for name, result in results.items()})
    if names is not None:
        constant = float(self.beta[0]) if self.additive_terms.has_intercept else 0.0
        labelled["fit"] = with_attributes(labelled["fit"], {"constant": constant})
    return labelled["fit"] if level is None else labelled


def _level(se_fit: Any) -> float | None:
    """None for no standard errors, 1 for them, or a confidence level."""
    if se_fit is False or se_fit is True:
        return 1.0 if se_fit else None
    return min(as_number(se_fit, "se_fit", minimum=0), 1.0) or None


def _results(family: Any, values: np.ndarray, errors: np.ndarray | None, level: float | None) -> dict[str, np.ndarray]:
    """On the scale of the response if a `family` is given."""
    inverse = (lambda eta: eta) if family is None else family.linkinv
    if errors is None or level is None:
        return {"fit": inverse(values)}
    if level == 1:
        return {"fit": inverse(values), "se.fit": errors if family is None else errors * np.abs(family.mu_eta(values))}
    from scipy.special import ndtri

    reach = errors * ndtri(0.5 + level / 2)
    first, second = inverse(values - reach), inverse(values + reach)
    return {"fit": inverse(values), "ll": np.minimum(first, second), "ul": np.maximum(first, second)}


def term_spans(fit: "Gam") -> list[tuple[str, slice]]:
    """The label and columns of the intercept, of each parametric term and of each smooth."""
    terms = fit.additive_terms
    intercept = [(INTERCEPT, slice(0, 1))] * terms.has_intercept
    parametric = terms.parametric_columns.items() if terms.coding.labels else ()
    return [*intercept, *parametric, *((smooth.label, smooth.columns) for smooth in terms.smooths)]


def _chosen_spans(spans: list[tuple[str, slice]], terms: Any, exclude: Any) -> list[tuple[str, slice]]:
    def labels(given: Any, name: str) -> list[str]:
        listed, known = [given] if isinstance(given, str) else list(np.ravel(given)), [label for label, _ in spans]
        for label in listed:
            if label not in known:
                advice = suggestion(str(label), known) or f"; the terms are {', '.join(map(repr, known))}"
                raise ValueError(f"{name} names {str(label)!r}, which is no term of the model{advice}")
        return list(dict.fromkeys(listed))

    if terms is not None:
        spans_kept = [span for label in labels(terms, "terms") for span in spans if span[0] == label]
    else:
        spans_kept = spans
    unwanted = [] if exclude is None else labels(exclude, "exclude")
    return [span for span in spans_kept if span[0] not in unwanted]


def _variables(fit: "Gam", mask: np.ndarray | None, with_random: bool) -> set[Expr]:
    """The variables of the terms whose columns `mask` keeps."""
    terms = fit.additive_terms
    found: set[Expr] = set()
    for parts, span in zip(terms.coding.parts, terms.parametric_columns.values()):
        if mask is None or mask[span.start]:
            found.update(part.expr for part in parts)
    for smooth in terms.smooths:
        if mask is None or mask[smooth.columns.start]:
            found.update(smooth.covariates if with_random or not smooth.is_random else ())
            found.update([] if smooth.by_variable is None else [smooth.by_variable])
    return found


def _new_frame(fit: "Gam", newdata: Any, na_action: Any, mask: np.ndarray | None) -> ModelFrame:
    spec, action = fit.spec, na_action_name(na_action)
    # As in R, only an offset in the formula counts; the argument offset= does not.
    if spec.has_offset_values or len(spec.offsets) > len(spec.terms.offsets):
        spec = replace(spec, offsets=spec.offsets[: len(spec.terms.offsets)], has_offset_values=False)
    if mask is None and not any(smooth.is_random for smooth in fit.smooth):
        return spec.new_frame(newdata).under(action).complete()
    needed = _variables(fit, mask, with_random=True)
    open_levels = needed - _variables(fit, mask, with_random=False)
    frame = spec.new_frame(newdata, only=needed, open_levels=open_levels).under(action).complete()
    for variable in spec.predictors:
        expr, column = variable.expr, frame.columns.get(variable.expr)
        if column is None:
            # Its terms are set to zero, so any value of the fit will do.
            frame.columns[expr] = fit.frame.columns[expr].take(np.zeros(frame.n_rows, np.intp))
        elif expr in open_levels and column.is_factor and (column.values == UNSEEN_CODE).any():
            warn(f"factor {variable.name!r} has levels that are not in the original fit; their random effects are 0")
    return frame


def _formula_offset(frame: ModelFrame) -> np.ndarray | None:
    offsets: list[Column] = [frame.columns[frame.terms.variables[position].expr] for position in frame.terms.offsets]
    return np.sum([column.values for column in offsets], axis=0) if offsets else None


def covariance_of(fit: "Gam", unconditional: Any) -> np.ndarray:
    if not as_flag(unconditional, "unconditional"):
        return fit.Vp
    if fit.Vc is None:
        warn("Smoothness uncertainty corrected covariance not available; it needs method='REML' or 'ML'")
    return fit.Vp if fit.Vc is None else fit.Vc


def mean_row(fit: "Gam", kind: int | None = None) -> np.ndarray:
    """The column means of the model matrix; of `kind` 2, with zeros for the smooths."""
    means = fit.additive_terms.column_means(fit.frame).copy()
    if kind is not None and as_count(kind, "iterms_type", minimum=1, maximum=2) == 2:
        means[fit.nsdf :] = 0
    return means


def term_errors(rows: np.ndarray, span: slice, covariance: np.ndarray, means: np.ndarray | None = None) -> np.ndarray:
    """Standard errors of one term from its own columns, with all other columns at `means` if those are given."""
    variances = np.einsum("ij,ij->i", rows @ covariance[span, span], rows)
    if means is not None:
        others = means.copy()
        others[span] = 0
        pull = covariance @ others
        variances += 2 * (rows @ pull[span]) + others @ pull
    return np.sqrt(np.maximum(variances, 0))


def prediction_matrix(fit: "Gam", parts: tuple[ModelFrame, list[Any]], n_jobs: int | None = None) -> Any:
    from rflex.additive.smooths.columns import model_matrix

    return model_matrix(fit.additive_terms.coding, *parts, len(fit.beta), n_jobs=n_jobs)


def linear_predictor(
    fit: "Gam", parts: tuple[ModelFrame, list[Any]], beta: np.ndarray, n_jobs: int | None = None
) -> np.ndarray:
    """X times `beta`, one term at a time, with the coefficients folded into each basis."""
    (frame, terms), coding = parts, fit.additive_terms.coding
    values = np.empty(frame.n_rows)

    def fill(rows: slice) -> None:
        total = values[rows]
        total[:] = coding.matrix(frame, rows) @ beta[: len(coding.names)] if coding.parts else 0.0
        if coding.has_intercept and not coding.parts:
            total += beta[0]
        for term in terms:
            total += term.times(rows, beta)

    if frame.n_rows <= _BLOCK_ROWS // 16:
        fill(slice(0, frame.n_rows))
    else:
        widest = max([len(coding.names), *(4 * term.basis.n_bands for term in terms)])
        with single_threaded_blas():
            parallel_map(fill, row_blocks(frame.n_rows, min(_BLOCK_ROWS, 2**21 // widest + 1)), n_jobs)
    return values


def _by_term(
    fit: "Gam", matrix: Any, chosen: list[tuple[str, slice]], covariance: np.ndarray | None, means: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    coefficients = np.zeros((len(fit.beta), len(chosen)))
    for position, (_, span) in enumerate(chosen):
        coefficients[span, position] = fit.beta[span]
    if covariance is None:
        return matrix.times(coefficients), None
    centred = {smooth.columns.start for smooth in fit.smooth if smooth.is_centred}
    values, errors = np.empty((2, matrix.n_rows, len(chosen)))
    for rows, block in matrix.blocks():
        values[rows] = block @ coefficients
        for position, (_, span) in enumerate(chosen):
            own_means = means if span.start in centred else None
            errors[rows, position] = term_errors(block[:, span], span, covariance, own_means)
    return values, errors
