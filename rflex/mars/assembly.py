"""From checked arguments to a model's state: the passes, then cross-validation, the GLMs and the variance model."""

import functools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rflex import hints
from rflex.arguments import warn
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.language.call import Call
from rflex.mars.arguments import Classes, response_classes, response_weights
from rflex.mars.glms import GlmProblem, fit_glms, glm_problem
from rflex.mars.passes import fit_mars
from rflex.mars.problem import Problem, Settings, effective_weights
from rflex.mars.state import CrossValidation, EarthGlm, EarthRows, EarthState
from rflex.state import present

if TYPE_CHECKING:
    from rflex.mars.variance import VarianceSettings


class Options(NamedTuple):
    """The arguments that the passes themselves do not see."""

    wp: hints.Numbers | None
    scale_y: bool | None
    glm: hints.Options | None
    nfold: int
    ncross: int
    stratify: bool
    keepxy: bool
    variance: "VarianceSettings | None"
    has_leverages: bool
    trace: float
    earlier: EarthState | None
    whole: ModelFrame | None = None  # before `subset`, for the trace


def assemble(
    call: Call, frame: ModelFrame, coding: Coding, y: np.ndarray, settings: Settings, options: Options
) -> EarthState:
    n = frame.n_rows
    given = None if frame.weights is None else frame.weights.copy()  # the frame's may be the caller's own
    offset = frame.offset
    if offset is not None and offset.ndim > 1:
        if offset.shape[1] != len(y):
            raise ValueError(f"the offset has {offset.shape[1]} columns and the response has {len(y)}")
        if options.glm is not None:
            raise ValueError(f"glm= takes an offset of one column; got {offset.shape[1]}")
    weights = effective_weights(given, n, settings.force_weights)
    glm = None if options.glm is None else glm_problem(options.glm, y, given, offset)
    expanded, shows_weights, is_pair = y, weights is not None, glm is not None and glm.is_pair
    if is_pair:
        totals = y.sum(axis=0)
        y = y[:1] / np.maximum(totals, 1)
        weights = effective_weights(totals if given is None else totals * given, n, settings.force_weights)
        shows_weights &= weights is not None
    problem = Problem(coding.matrix(frame).T, y, weights, response_weights(options.wp, len(y)))
    settings = settings._replace(scale_y=_scales_y(problem, options))
    _check_combinations(problem, coding, settings, options)

    net = problem.less(offset).counted()
    mars, steps = fit_mars(net, settings, options.earlier.mars if options.earlier else None)
    if settings.scale_y and not mars.rss_per_subset[0]:
        warn(f"cannot scale y, since its values are all equal to {net.y[0, 0]:g}")
    assert frame.response is not None
    state_with = functools.partial(
        EarthState,
        call=call,
        spec=frame.spec,
        rows=frame.rows,
        coding=coding,
        response_type=frame.response.type,
        response_weights=problem.wp,
        n_counted=problem.n_counted,
        penalty=settings.penalty,
        max_terms=settings.nk,
        threshold=settings.thresh,
        pruning_method=settings.pmethod,
        max_selected=settings.nprune,
        shows_weights=shows_weights,
        has_leverages=options.has_leverages,
        per_row=EarthRows(problem.x, y, weights, given, offset, expanded if is_pair else None),
    )
    if options.trace >= 1:
        from rflex.mars.trace import passes_text

        print(passes_text(state_with(mars=mars), glm, settings, steps, options.trace, options.whole))
    validation = selected_by_gcv = fitted_glm = variance = None
    if options.nfold > 1:
        classes = None if is_pair else response_classes(frame.response.type, problem.counted().y)
        validation = _validate(problem, offset, glm, expanded, classes, len(mars.dirs), settings, options)
        if settings.pmethod == "cv":
            scores = np.nan_to_num(validation.curves["oof"][-1, : settings.nprune], nan=-np.inf)
            selected_by_gcv, mars = mars.selected, mars.selecting(mars.subset(int(scores.argmax()) + 1))
    if glm:
        fits = fit_glms(glm.take(problem.counted_rows), mars.columns(net.x))
        fitted_glm = EarthGlm(glm.family, glm.control.epsilon, glm.control.maxit, is_pair, fits)
    if options.variance:
        from rflex.mars.variance import fit_variance

        assert validation and validation.held_out_fits is not None
        fitted = state_with(mars=mars).least_squares_fit[0]
        variance = fit_variance(options.variance, problem, mars, fitted, present(validation.held_out_fits))
    state = state_with(
        mars=mars, glm=fitted_glm, validation=validation, selected_by_gcv=selected_by_gcv, variance=variance
    )
    if options.trace >= 0.5:
        from rflex.mars.trace import print_later_stages

        print_later_stages(state, options.trace)
    return state


def _scales_y(problem: Problem, options: Options) -> bool:
    if options.scale_y and problem.wp is not None:
        raise ValueError("Scale_y=True cannot be used with wp, whose weights it would undo")
    return len(problem.y) == 1 and problem.wp is None if options.scale_y is None else options.scale_y


def _check_combinations(problem: Problem, coding: Coding, settings: Settings, options: Options) -> None:
    n_responses, n, nfold = len(problem.y), problem.n_counted, options.nfold
    if settings.pmethod not in ("backward", "none", "cv"):
        if n_responses > 1:
            raise ValueError(f"pmethod={settings.pmethod!r} needs one response; there are {n_responses}")
        if settings.nested_pruning:
            raise ValueError(f"Force_xtx_prune prunes backward, so it cannot be used with pmethod={settings.pmethod!r}")
    if settings.newvar_penalty and effective_weights(problem.counted().weights, n, settings.force_weights) is not None:
        raise ValueError("newvar_penalty cannot be used with weights")
    if nfold > n:
        raise ValueError(f"nfold must be at most the number of rows, {n}; got {nfold}")
    if nfold < 2 and (options.variance or settings.pmethod == "cv" or options.ncross > 1):
        cause = "varmod_method" if options.variance else 'pmethod="cv"' if settings.pmethod == "cv" else "ncross"
        raise ValueError(f"{cause} needs cross-validation; give nfold=2 or more")
    if options.variance and options.ncross < 3:
        raise ValueError(f"varmod_method needs ncross of at least 3, and 30 is advisable; got {options.ncross}")
    if options.variance and n_responses > 1:
        raise ValueError(f"varmod_method needs one response; there are {n_responses}")
    if options.earlier and options.earlier.coding.names != coding.names:
        raise ValueError("ponly and Object keep a model's terms, so its predictors must stay the same")


def _validate(
    problem: Problem,
    offset: np.ndarray | None,
    glm: GlmProblem | None,
    expanded: np.ndarray,
    classes: Classes,
    n_terms: int,
    settings: Settings,
    options: Options,
) -> CrossValidation:
    from rflex.mars.validation import cross_validate, draw_groups

    rows, groups = problem.counted_rows, np.zeros((options.ncross, expanded.shape[1]), dtype=np.int32)
    groups[:, rows] = draw_groups(expanded[:, rows], options.nfold, options.ncross, options.stratify)
    return cross_validate(
        problem,
        offset,
        glm,
        settings,
        groups,
        options.nfold,
        n_terms=n_terms if settings.pmethod == "cv" or options.keepxy else None,
        classes=classes,
        keeps_fits=options.variance is not None,
    )
