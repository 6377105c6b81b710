"""predict() for gam and bam."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from rflex.additive.smooths.smooth import Smooth
from rflex.additive.state import GamState
from rflex.arguments import as_count, as_flag, as_number, match_choice, suggestion, warn
from rflex.columns.column import UNSEEN_CODE, Column
from rflex.design.frame import ModelFrame
from rflex.design.matrix import INTERCEPT
from rflex.design.missing import na_action_name
from rflex.families.family import Family
from rflex.formatting.labelled_array import with_attributes
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, NaAction, RowMatrix, RowVector
from rflex.language.expression import Expr

if TYPE_CHECKING:
    from rflex.additive.smooths.columns import TermRows
    from rflex.additive.smooths.matrix import ModelMatrix
    from rflex.additive.smooths.structured import Matrix

TermLabels: TypeAlias = str | Sequence[str] | np.ndarray | None
TYPES = ("link", "terms", "iterms", "response", "lpmatrix")


def predict_gam(
    fit: GamState,
    newdata: Data | None,
    type: str,
    se_fit: bool | float,
    terms: TermLabels = None,
    exclude: TermLabels = None,
    na_action: NaAction = "na.pass",
    unconditional: bool = False,
    iterms_type: int | None = None,
    discrete: bool = True,
    n_jobs: int | None = None,
) -> RowVector | RowMatrix | NamedList:
    type = match_choice(type, TYPES, "type")
    level, rounds = read_level(se_fit), as_flag(discrete, "discrete") and fit.additive_terms.groups is not None
    if type == "iterms" and rounds:
        warn("iterms reset to terms, as for every discrete fit; pass discrete=False to get them")
        type = "terms"
    spans = term_spans(fit)
    chosen = chosen_spans(spans, terms, exclude)
    beta, mask = fit.coefficients, None
    if len(chosen) < len(spans) or terms is not None:
        mask = column_mask(fit, chosen)
        beta = beta * mask
    frame = fit.frame if newdata is None else new_frame(fit, newdata, na_action, mask)
    parts = fit.additive_terms.on(frame, rounds)
    covariance = None if level is None else covariance_of(fit, unconditional)
    offset = formula_offset(frame)

    if type == "lpmatrix":
        dense = prediction_matrix(fit, parts, n_jobs).dense()
        table = frame.rows.result(dense if mask is None else dense * mask, fit.names)
        return with_attributes(table, {"model.offset": 0.0 if offset is None else offset})
    if type in ("terms", "iterms"):
        chosen = [(label, span) for label, span in chosen if label != INTERCEPT]
        means = mean_row(fit, iterms_type) if type == "iterms" and covariance is not None else None
        values, errors = by_term(fit, prediction_matrix(fit, parts, n_jobs), chosen, covariance, means)
        names: list[str] | None = [label for label, _ in chosen]
    else:
        from rflex.additive.smooths.columns import linear_predictor

        values, errors, names = linear_predictor(fit.additive_terms.coding, *parts, beta, n_jobs), None, None
        if offset is not None:
            values += offset
        if covariance is not None:
            kept = covariance if mask is None else masked(covariance, mask)
            errors = np.sqrt(np.maximum(prediction_matrix(fit, parts, n_jobs).row_quadratic(kept), 0))

    results = on_scale(fit.family if type == "response" else None, values, errors, level)
    labelled = NamedList({name: frame.rows.result(result, names) for name, result in results.items()})
    if names is not None:
        constant = float(fit.coefficients[0]) if fit.additive_terms.has_intercept else 0.0
        labelled["fit"] = with_attributes(labelled["fit"], {"constant": constant})
    return labelled["fit"] if level is None else labelled


def read_level(se_fit: bool | float) -> float | None:
    """None for no standard errors, 1 for them, or a confidence level."""
    if se_fit is False or se_fit is True:
        return 1.0 if se_fit else None
    return min(as_number(se_fit, "se_fit", minimum=0), 1.0) or None


def on_scale(
    family: Family | None, values: np.ndarray, errors: np.ndarray | None, level: float | None
) -> dict[str, np.ndarray]:
    """On the scale of the response if a `family` is given."""
    if family is not None and not family.is_on_response_scale:
        return _by_delta_method(family, values, errors, level)
    inverse = (lambda eta: eta) if family is None else family.linkinv
    if errors is None or level is None:
        return {"fit": inverse(values)}
    if level == 1:
        return {"fit": inverse(values), "se.fit": errors if family is None else errors * np.abs(family.mu_eta(values))}
    from scipy.special import ndtri

    reach = errors * ndtri(0.5 + level / 2)
    first, second = inverse(values - reach), inverse(values + reach)
    return {"fit": inverse(values), "ll": np.minimum(first, second), "ul": np.maximum(first, second)}


def _by_delta_method(
    family: Family, eta: np.ndarray, errors: np.ndarray | None, level: float | None
) -> dict[str, np.ndarray]:
    """For a response that need not rise with eta. Its limits are symmetric, as far as its range allows."""
    values, slopes = family.predicted_response(eta)
    results = on_scale(None, values, None if errors is None else (np.abs(slopes).T * errors).T, level)
    return results | {name: np.clip(results[name], *family.response_bounds) for name in ("ll", "ul") if name in results}


def term_spans(fit: GamState) -> list[tuple[str, slice]]:
    """The label and columns of the intercept, of each parametric term and of each smooth."""
    terms = fit.additive_terms
    parametric = terms.parametric_columns.items() if terms.coding.labels else ()
    return [*terms.intercepts, *parametric, *((smooth.label, smooth.columns) for smooth in terms.smooths)]


def chosen_spans(spans: list[tuple[str, slice]], terms: TermLabels, exclude: TermLabels) -> list[tuple[str, slice]]:
    def labels(given: str | Sequence[str] | np.ndarray, name: str) -> list[str]:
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


def column_mask(fit: GamState, chosen: list[tuple[str, slice]]) -> np.ndarray:
    """1 for the columns of the `chosen` terms, and 0 for the rest."""
    mask = np.zeros(len(fit.coefficients))
    for _, span in chosen:
        mask[span] = 1
    return mask


def variables_of(fit: GamState, mask: np.ndarray | None, with_random: bool) -> set[Expr]:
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


def new_frame(
    fit: GamState, newdata: Data, na_action: NaAction, mask: np.ndarray | None, with_response: bool = False
) -> ModelFrame:
    spec, action = fit.spec, na_action_name(na_action)
    response = spec.terms.variables[:with_response]
    spec = replace(spec, predictors=response + spec.predictors) if response else spec
    # As in R, only an offset in the formula counts; the argument offset= does not.
    if spec.has_offset_values or len(spec.offsets) > len(spec.terms.offsets):
        spec = replace(spec, offsets=spec.offsets[: len(spec.terms.offsets)], has_offset_values=False)
    if mask is None and not any(smooth.is_random for smooth in fit.smooths):
        return _of_like_shapes(fit, spec.new_frame(newdata, summed=summed_matrices(fit)).under(action).complete())
    needed = variables_of(fit, mask, with_random=True)
    open_levels = needed - variables_of(fit, mask, with_random=False)
    needed.update(variable.expr for variable in response)
    frame = spec.new_frame(newdata, only=needed, open_levels=open_levels, summed=summed_matrices(fit))
    frame = _of_like_shapes(fit, frame.under(action).complete())
    for variable in spec.predictors:
        expr, column = variable.expr, frame.columns.get(variable.expr)
        if column is None:
            # Its terms are set to zero, so any value of the fit will do.
            frame.columns[expr] = fit.covariates[expr].take(np.zeros(frame.n_rows, np.intp))
        elif expr in open_levels and column.is_factor and (column.values == UNSEEN_CODE).any():
            warn(f"factor {variable.name!r} has levels that are not in the original fit; their random effects are 0")
    return frame


def summed_matrices(fit: GamState) -> set[Expr]:
    """The matrices that only smooths use. A vector in place of one gives the smooth at single points."""
    if not (matrices := {expr for expr, kind in fit.spec.types.items() if kind.names}):
        return matrices
    plain = {part.expr for parts in fit.additive_terms.coding.parts for part in parts}
    return matrices.intersection(expr for smooth in fit.smooths for expr in _inputs(smooth)) - plain


def _inputs(smooth: Smooth) -> list[Expr]:
    return [*smooth.covariates, *([] if smooth.by_variable is None else [smooth.by_variable])]


def _of_like_shapes(fit: GamState, frame: ModelFrame) -> ModelFrame:
    for smooth in fit.smooths if any(kind.names for kind in fit.spec.types.values()) else ():
        given = [frame.columns.get(expr) for expr in _inputs(smooth) if fit.spec.types[expr].names]
        if len({column.values.ndim for column in given if column is not None}) > 1:
            raise ValueError(f"the matrices of {smooth.label} must all be matrices in newdata, or all vectors")
    return frame


def formula_offset(frame: ModelFrame) -> np.ndarray | None:
    offsets: list[Column] = [frame.columns[frame.terms.variables[position].expr] for position in frame.terms.offsets]
    return np.sum([column.values for column in offsets], axis=0) if offsets else None


def covariance_of(fit: GamState, unconditional: bool) -> Matrix:
    if not as_flag(unconditional, "unconditional"):
        return fit.covariances.bayesian
    if fit.corrected_covariance is None:
        warn("Smoothness uncertainty corrected covariance not available; it needs method='REML' or 'ML'")
    return fit.covariances.bayesian if fit.corrected_covariance is None else fit.corrected_covariance


def masked(covariance: Matrix, mask: np.ndarray) -> Matrix:
    return ((covariance * mask).T * mask).T


def mean_row(fit: GamState, kind: int | None = None) -> np.ndarray:
    """The column means of the model matrix; of `kind` 2, with zeros for the smooths."""
    means = fit.column_means.copy()
    if kind is not None and as_count(kind, "iterms_type", minimum=1, maximum=2) == 2:
        means[np.setdiff1d(np.arange(len(means)), fit.additive_terms.parametric_positions)] = 0
    return means


def term_errors(rows: np.ndarray, span: slice, covariance: Matrix, means: np.ndarray | None = None) -> np.ndarray:
    """Standard errors of one term from its own columns, with all other columns at `means` if those are given."""
    variances = np.einsum("ij,ij->i", rows @ covariance[span, span], rows)
    if means is not None:
        others = means.copy()
        others[span] = 0
        pull = covariance @ others
        variances += 2 * (rows @ pull[span]) + others @ pull
    return np.sqrt(np.maximum(variances, 0))


def prediction_matrix(
    fit: GamState, parts: tuple[ModelFrame, list[TermRows]], n_jobs: int | None = None
) -> ModelMatrix:
    from rflex.additive.smooths.columns import model_matrix

    return model_matrix(fit.additive_terms.coding, *parts, len(fit.coefficients), n_jobs=n_jobs)


def by_term(
    fit: GamState,
    matrix: ModelMatrix,
    chosen: list[tuple[str, slice]],
    covariance: Matrix | None,
    means: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray | None]:
    coefficients = np.zeros((len(fit.coefficients), len(chosen)))
    for position, (_, span) in enumerate(chosen):
        coefficients[span, position] = fit.coefficients[span]
    if covariance is None:
        return matrix.times(coefficients), None
    centred = {smooth.columns.start for smooth in fit.smooths if smooth.is_centred}
    values, errors = np.empty((2, matrix.n_rows, len(chosen)))
    if fit.is_factored:
        for position, (_, span) in enumerate(chosen):
            mask = column_mask(fit, [("", span)])
            variances = matrix.row_quadratic(masked(covariance, mask))
            if means is not None and span.start in centred:
                pull = covariance @ (others := means * (1 - mask))
                variances += 2 * matrix.times(pull * mask) + others @ pull
            errors[:, position] = np.sqrt(np.maximum(variances, 0))
        return matrix.times(coefficients), errors
    for rows, block in matrix.blocks():
        values[rows] = block @ coefficients
        for position, (_, span) in enumerate(chosen):
            own_means = means if span.start in centred else None
            errors[rows, position] = term_errors(block[:, span], span, covariance, own_means)
    return values, errors
