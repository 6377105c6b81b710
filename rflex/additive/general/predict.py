"""predict() for a gam with a general family."""

from collections.abc import Sequence

import numpy as np

from rflex.additive.general.state import GeneralState
from rflex.additive.predict import (
    TYPES,
    TermLabels,
    by_term,
    chosen_spans,
    column_mask,
    covariance_of,
    new_frame,
    on_scale,
    read_level,
    term_spans,
)
from rflex.arguments import match_choice, warn
from rflex.design.frame import ModelFrame
from rflex.families.general.survival import times_and_strata
from rflex.families.series import variables
from rflex.formatting.labelled_array import with_attributes
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, NaAction, RowMatrix, RowVector


def predict_general(
    fit: GeneralState,
    newdata: Data | None,
    type: str,
    se_fit: bool | float,
    terms: TermLabels = None,
    exclude: TermLabels = None,
    na_action: NaAction = "na.pass",
    unconditional: bool = False,
    *_: object,
) -> RowVector | RowMatrix | NamedList:
    type, level, joint = match_choice(type, TYPES, "type"), read_level(se_fit), fit.additive_terms
    if type == "iterms":
        warn("iterms is not available for a general family, so it is reset to terms")
        type = "terms"
    spans = term_spans(fit)
    chosen = chosen_spans(spans, joint.in_every_formula(terms), joint.in_every_formula(exclude))
    mask = None if len(chosen) == len(spans) else column_mask(fit, chosen)
    needs_times = type == "response" and fit.family.has_baseline
    frame = fit.frame if newdata is None else new_frame(fit, newdata, na_action, mask, with_response=needs_times)
    covariance = None if level is None else np.asarray(covariance_of(fit, unconditional))

    if type == "lpmatrix":
        dense = joint.matrix_for(frame).dense()
        offsets = [0.0 if offset is None else offset for offset in joint.offsets(frame)]
        attributes: dict[str, object] = {"model.offset": offsets[0] if len(joint.parts) == 1 else offsets}
        attributes["lpi"] = [columns + 1 for columns in joint.predictor_columns]
        return with_attributes(frame.rows.result(dense if mask is None else dense * mask, fit.names), attributes)
    if type == "terms":
        chosen = [span for span in chosen if span not in joint.intercepts]
        results = on_scale(None, *by_term(fit, joint.matrix_for(frame), chosen, covariance, None), level)
        labels = [label for label, _ in chosen]
        labelled = NamedList({name: frame.rows.result(values, labels) for name, values in results.items()})
        constant = float(fit.coefficients[0]) if joint.has_intercept else 0.0
        labelled["fit"] = with_attributes(labelled["fit"], {"constant": constant})
    else:
        with np.errstate(all="ignore"):
            results = _by_row(fit, frame, mask, covariance, level, type == "response")
        columns = {name: values[:, 0] if values.shape[1] == 1 else values for name, values in results.items()}
        labelled = NamedList({name: frame.rows.result(values) for name, values in columns.items()})
    return labelled["fit"] if level is None else labelled


def _by_row(
    fit: GeneralState,
    frame: ModelFrame,
    mask: np.ndarray | None,
    covariance: np.ndarray | None,
    level: float | None,
    is_response: bool,
) -> dict[str, np.ndarray]:
    joint, family, blocks = fit.additive_terms, fit.family, []
    columns, offsets = joint.predictor_columns, joint.offsets(frame)
    for rows, x in joint.matrix_for(frame).blocks():
        x = x if mask is None else x * mask
        eta = [x[:, own] @ fit.coefficients[own] + (0 if o is None else o[rows]) for own, o in zip(columns, offsets)]
        if is_response and family.has_baseline:
            y = times_and_strata(frame[fit.spec.terms.variables[0].expr].values[rows])
            survival, errors = fit.baseline.survival(y, eta[0], x, covariance)
            blocks.append(on_scale(None, survival[:, None], None if errors is None else errors[:, None], level))
        else:
            blocks.append(_predictions(fit, x, eta, covariance, level, is_response))
    if not blocks:
        empty = np.zeros((0, len(fit.coefficients)))
        return _predictions(fit, empty, [empty[:, 0]] * len(columns), covariance, level, is_response)
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _predictions(
    fit: GeneralState,
    x: np.ndarray,
    eta: Sequence[np.ndarray],
    covariance: np.ndarray | None,
    level: float | None,
    is_response: bool,
) -> dict[str, np.ndarray]:
    """Standard errors are by the delta method. Limits are those of the predictors, transformed, where they can be."""
    family, columns = fit.family, fit.additive_terms.predictor_columns
    if covariance is None:
        return {"fit": np.column_stack(family.predictions(*eta) if is_response else eta)}
    transforms_limits = is_response and family.predicts_parameters and level != 1
    series, errors = variables(eta, 1), []
    series = list(family.predictions(*series)) if is_response and not transforms_limits else series
    for prediction in series:
        slopes = np.zeros_like(x)
        for predictor, own in enumerate(columns):
            slopes[:, own] += x[:, own] * prediction.derivative(predictor)[:, None]
        errors.append(np.sqrt(np.maximum(np.einsum("ij,ij->i", slopes @ covariance, slopes), 0)))
    results = on_scale(None, np.column_stack([each.value for each in series]), np.column_stack(errors), level)
    if not transforms_limits:
        return results
    middle, first, second = (np.column_stack(family.predictions(*values.T)) for values in results.values())
    return {"fit": middle, "ll": np.minimum(first, second), "ul": np.maximum(first, second)}
