"""Predictions, intervals and residuals of an earth model. A `frame` of None stands for the rows of the fit."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_level, as_number, match_choice, warn
from rflex.columns.column import categorical
from rflex.columns.rows import Rows
from rflex.design.frame import ModelFrame
from rflex.hints import Data, Numbers, RowMatrix, RowResult, RowVector
from rflex.mars._terms import combine
from rflex.mars.arguments import class_boundary
from rflex.mars.glms import GlmProblem
from rflex.mars.state import SD_PER_ABSOLUTE, EarthGlm, EarthState
from rflex.numerics.threads import parallel_map, row_blocks, thread_count
from rflex.state import present

TYPES = ("link", "response", "earth", "class", "terms")
INTERVALS = ("none", "pint", "cint", "se", "abs.residual")
_GLM_RESIDUALS = ("pearson", "working", "partial")
RESIDUALS = ("earth", "deviance", "response", "standardize", "delever", *_GLM_RESIDUALS) + tuple(
    f"glm.{kind}" for kind in ("response", *_GLM_RESIDUALS)
)
# A block of the model matrix has about this many values, so that it stays in cache.
BLOCK_VALUES = 2**17


def by_response(state: EarthState, values: np.ndarray, rows: Rows) -> RowVector | RowMatrix:
    """A vector for one response and a matrix for several, from an array with a row for each."""
    if len(values) == 1 and rows.has_labels:
        return pd.Series(values[0], rows.index, name=state.response_names[0], copy=False)
    return rows.label(values[0] if len(values) == 1 else values.T, state.response_names)


def new_frame(state: EarthState, newdata: Data | None, with_offset: bool = True) -> ModelFrame | None:
    if newdata is None:
        return None
    return state.spec.new_frame(newdata, allow_infinite=True, by_position=True, with_offset=with_offset)


def _over_rows(
    state: EarthState, frame: ModelFrame | None, task: Callable[[np.ndarray], np.ndarray], n_jobs: int | None = None
) -> np.ndarray:
    """`task` of the predictors, in blocks for many new rows. Both have a column for each row."""
    if frame is None:
        return task(state.problem.x)
    coding = state.coding
    block_rows = max(256, BLOCK_VALUES // len(coding.names))
    if frame.n_rows <= block_rows:
        return task(coding.matrix(frame).T)
    result = np.empty((len(task(np.empty((len(coding.names), 0)))), frame.n_rows))

    def fill(rows: slice) -> None:
        result[:, rows] = task(coding.matrix(frame, rows).T)

    parallel_map(fill, row_blocks(frame.n_rows, block_rows), n_jobs)
    return result


def predicted(state: EarthState, frame: ModelFrame | None, type: str, n_jobs: int | None = None) -> np.ndarray:
    """A row for each response, of the type "earth", "link" or "response"."""
    glm = None if type == "earth" else state.glm
    coefficients = state.mars.coefficients if glm is None else np.nan_to_num(glm.fits.coefficients)
    if frame is None:
        values = state.combined(coefficients)
    else:
        values = _over_rows(state, frame, lambda x: state.mars.predict(x, coefficients), n_jobs)
    offset = (present(state.per_row) if frame is None else frame).offset
    if offset is not None:
        values += offset.T
    return glm.family.linkinv(values) if glm and type == "response" else values


def predict_rows(
    state: EarthState,
    newdata: Data | None,
    type: str,
    interval: str,
    level: float,
    thresh: float | None,
    n_jobs: int | None,
) -> RowResult:
    type, interval = match_choice(type, TYPES, "type"), match_choice(interval, INTERVALS, "interval")
    n_jobs = None if n_jobs is None else thread_count(n_jobs)
    frame = new_frame(state, newdata, with_offset=type != "terms")
    rows = (state if frame is None else frame).rows
    if interval != "none":
        return _intervals(state, frame, predicted(state, frame, "earth", n_jobs)[0], type, interval, level)
    if type == "terms":
        return _additive_terms(state, frame, rows, n_jobs)
    if type == "class":
        return rows.label(_classes(state, predicted(state, frame, "response", n_jobs), thresh))
    return by_response(state, predicted(state, frame, type, n_jobs), rows)


def _classes(
    state: EarthState, values: np.ndarray, thresh: float | None
) -> np.ndarray | pd.Categorical | pd.arrays.BooleanArray:
    kind, levels, missing = state.response_type, state.classes, np.isnan(values).any(axis=0)
    is_numbered = kind.kind == "numeric" and levels is not None
    if len(values) > 1 or len(kind.levels) == 1:
        codes = values.argmax(axis=0)
        kind = kind if kind.kind == "factor" else kind._replace(levels=tuple(state.response_names))
    else:
        boundary = class_boundary(levels) if thresh is None else as_number(thresh, "thresh")
        codes = (values[0] > boundary).astype(np.int8)
    if kind.kind == "factor" or len(values) > 1:
        return categorical(np.where(missing, -1, codes), kind)
    if levels and is_numbered:
        numbers = np.where(missing, np.nan, float(levels[0]) + codes)
        return numbers.astype(np.int64) if kind.is_integer and not missing.any() else numbers
    return pd.arrays.BooleanArray(codes == 1, missing) if missing.any() else codes == 1


def _additive_terms(state: EarthState, frame: ModelFrame | None, rows: Rows, n_jobs: int | None) -> RowMatrix:
    if state.glm:
        warn('predict(type="terms") gives the least-squares terms, not those of the GLM')
    mars = state.mars
    dirs, cuts = mars.dirs[mars.selected], mars.cuts[mars.selected]
    uses = (dirs != 0) & (np.count_nonzero(dirs, axis=1) == 1)[:, None]
    predictors = np.flatnonzero(uses.any(axis=0))

    def parts(x: np.ndarray) -> np.ndarray:
        sums = [combine(x, dirs[own], cuts[own], mars.coefficients[own, :1])[0] for own in uses.T[predictors]]
        return np.array(sums).reshape(len(predictors), x.shape[1])

    return rows.label(_over_rows(state, frame, parts, n_jobs).T, [state.coding.names[j] for j in predictors])


def normal_half_width(level: float) -> float:
    """The standard deviations on each side of a central interval with this coverage."""
    return NormalDist().inv_cdf(0.5 + as_level(level) / 2)


def predicted_sd(state: EarthState, frame: ModelFrame | None = None, fitted: np.ndarray | None = None) -> np.ndarray:
    if state.variance is None:
        raise ValueError("this needs a variance model; fit with varmod_method=, nfold= and ncross=")
    fitted = state.least_squares_fit[0] if fitted is None else fitted
    x = _over_rows(state, frame, lambda x: x) if state.variance.uses_predictors else np.empty((0, len(fitted)))
    return state.variance.sd(x, fitted)


def _intervals(
    state: EarthState, frame: ModelFrame | None, fitted: np.ndarray, type: str, interval: str, level: float
) -> RowVector | RowMatrix:
    sd, rows = predicted_sd(state, frame, fitted), (state if frame is None else frame).rows
    if type in ("class", "terms") or (state.glm and type != "earth"):
        raise ValueError(f'intervals are for the least-squares prediction; use type="earth", not {type!r}')
    if interval in ("se", "abs.residual"):
        return rows.label(sd if interval == "se" else sd / SD_PER_ABSOLUTE)
    if interval == "cint":
        if frame is not None:
            raise ValueError('interval="cint" is known only for the rows of the fit; leave out newdata')
        assert state.variance is not None
        sd = np.sqrt(present(state.variance.model_variances))
    half = normal_half_width(level) * sd
    return rows.label(np.array([fitted, fitted - half, fitted + half]).T, ["fit", "lwr", "upr"])


def residuals(state: EarthState, type: str) -> RowVector | RowMatrix:
    type = match_choice(type, RESIDUALS, "type")
    values = present(state.per_row).y - state.least_squares_fit
    if type in ("delever", "standardize"):
        with np.errstate(divide="ignore", invalid="ignore"):
            values /= np.sqrt(1 - state.leverages)
        if type == "standardize":
            values /= predicted_sd(state)
    elif type != "earth" and state.glm:
        values = glm_residuals(state, state.glm, type.removeprefix("glm.").replace("partial", "working"))
        if type.endswith("partial"):
            terms = state.basis[1:].T * state.glm.fits.coefficients[1:, 0]
            return state.rows.label(terms - terms.mean(axis=0) + values[0][:, None], state.selected_names[1:])
    elif type not in RESIDUALS[:3]:
        raise ValueError(f"residuals of type {type!r} need a model that was fitted with glm=")
    return by_response(state, values, state.rows)


def glm_residuals(state: EarthState, glm: EarthGlm, kind: str) -> np.ndarray:
    family, pairs = glm.family, zip(GlmProblem.of(state, glm).responses(), predicted(state, None, "link"))
    return np.array([family.residuals(kind, r.y, family.linkinv(eta), eta, r.weights) for r, eta in pairs])


def term_columns(state: EarthState, newdata: Data | None, which_terms: Numbers | None) -> RowMatrix:
    terms = state.mars.selected
    if which_terms is not None:
        limits = {"minimum": 1, "maximum": len(state.mars.dirs)}
        terms = np.array([as_count(term, "which_terms", **limits) - 1 for term in np.ravel(which_terms)], dtype=int)
    frame = new_frame(state, newdata, with_offset=False)
    columns = _over_rows(state, frame, lambda block: state.mars.columns(block, terms))
    return (state if frame is None else frame).rows.label(columns.T, [state.term_names[term] for term in terms])
