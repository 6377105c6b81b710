"""From checked arguments to a fitted model: the passes, then cross-validation, the GLMs and the variance model."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rflex.arguments import warn
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.language.call import Call
from rflex.mars.arguments import response_weights
from rflex.mars.glms import fit_glms, glm_problem
from rflex.mars.model import Earth
from rflex.mars.passes import fit_mars
from rflex.mars.problem import Problem, Settings, effective_weights

if TYPE_CHECKING:
    from rflex.mars.variance import VarianceSettings


class Options(NamedTuple):
    """The arguments that the passes themselves do not see."""

    wp: Any
    scale_y: bool | None
    glm: Any
    nfold: int
    ncross: int
    stratify: bool
    keepxy: bool
    variance: "VarianceSettings | None"
    has_leverages: bool
    trace: float
    earlier: Earth | None


def assemble(
    call: Call, frame: ModelFrame, coding: Coding, y: np.ndarray, settings: Settings, options: Options
) -> Earth:
    n = frame.n_rows
    # The frame's arrays may be the caller's own.
    frame.weights = None if frame.weights is None else frame.weights.copy()
    weights = effective_weights(frame.weights, n, settings.force_weights)
    glm = None if options.glm is None else glm_problem(options.glm, y, frame.weights, frame.offset)
    expanded, shown_weights = y, None if weights is None else weights if frame.weights is None else frame.weights
    if glm and glm.is_pair:
        totals = y.sum(axis=0)
        y = y[:1] / np.maximum(totals, 1)
        weights = effective_weights(totals if glm.weights is None else totals * glm.weights, n, settings.force_weights)
        shown_weights = None if weights is None else shown_weights
    problem = Problem(coding.matrix(frame).T, y, weights, response_weights(options.wp, len(y)))
    settings = settings._replace(scale_y=_scales_y(problem, options))
    _check_combinations(problem, coding, settings, options)

    net = problem.less(frame.offset).counted()
    mars, steps = fit_mars(net, settings, options.earlier.mars if options.earlier else None)
    if settings.scale_y and not mars.rss_per_subset[0]:
        warn(f"cannot scale y, since its values are all equal to {net.y[0, 0]:g}")
    model = Earth(call, frame, coding, problem, mars, settings, glm, shown_weights, options.has_leverages)
    if options.trace >= 1:
        from rflex.mars.trace import passes_text

        print(passes_text(model, settings, steps, options.trace))
    if options.nfold > 1:
        _validate(model, expanded, settings, options)
    if glm:
        model.glms = fit_glms(glm.take(problem.counted_rows), mars.columns(net.x))
    if options.variance:
        from rflex.mars.variance import fit_variance

        assert model.validation and model.validation.held_out_fits is not None
        fitted, leverages = model.least_squares_fit[0], mars.leverages(problem.x, weights)
        fits = model.validation.held_out_fits
        variances, rows = fits.var(axis=0, ddof=1), problem.counted_rows
        residuals, n_terms = y[0] - fitted, len(mars.selected)
        model.variance = fit_variance(
            options.variance, net.x, fitted[rows], residuals[rows], leverages[rows], n_terms, variances[rows]
        )
        model.variance.model_variances = variances
    if options.trace >= 0.5:
        from rflex.mars.trace import print_later_stages

        print_later_stages(model, options.trace)
    return model


def _scales_y(problem: Problem, options: Options) -> bool:
    if options.scale_y and problem.wp is not None:
        raise ValueError("Scale_y=True cannot be used with wp, whose weights it would undo")
    return len(problem.y) == 1 and problem.wp is None if options.scale_y is None else options.scale_y


def _check_combinations(problem: Problem, coding: Coding, settings: Settings, options: Options) -> None:
    n_responses, n, nfold = len(problem.y), problem.n_counted, options.nfold
    if n_responses > 1 and settings.pmethod not in ("backward", "none", "cv"):
        raise ValueError(f"pmethod={settings.pmethod!r} needs one response; there are {n_responses}")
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


def _validate(model: Earth, expanded: np.ndarray, settings: Settings, options: Options) -> None:
    from rflex.mars.validation import cross_validate, draw_groups

    mars, is_for_selection = model.mars, settings.pmethod == "cv"
    rows, groups = model.problem.counted_rows, np.zeros((options.ncross, expanded.shape[1]), dtype=np.int32)
    groups[:, rows] = draw_groups(expanded[:, rows], options.nfold, options.ncross, options.stratify)
    model.validation = validation = cross_validate(
        model.problem,
        model.offset,
        model.glm_problem,
        settings,
        groups,
        options.nfold,
        n_terms=len(mars.dirs) if is_for_selection or options.keepxy else None,
        has_classes=model.levels is not None,
        keeps_fits=options.variance is not None,
    )
    if is_for_selection:
        scores = np.nan_to_num(validation.curves["oof"][-1, : settings.nprune], nan=-np.inf)
        model.selected_by_gcv = mars.selected
        mars.select(mars.subset(int(scores.argmax()) + 1))
