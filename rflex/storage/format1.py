"""Opens the pickles of format 1, which name the classes of release 0.1.0 and hold their attributes.

pickle finds a class by its old module and name, so each old name is answered for. A class whose attributes are as they
were is in `_MOVED`. Any other has a stand-in, which takes the old attributes and turns into today's object; an old name
that has one must not lead to a class of today's, and so its module must not import one under that name. Inner objects
are rebuilt first, so an upgrade sees today's objects in the attributes that it is handed.
"""

import dataclasses
import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from rflex.storage.tags import build, class_of


class Old:
    """The attributes of an old object."""

    def __init__(self, **attributes: object) -> None:
        vars(self).update(attributes)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this pickle is damaged: an object lacks its {name!r}")


Upgrade = Callable[[Old], object]

# An old name, without "rflex.", and the tag of its class.
_MOVED = {
    "base.named_list.NamedList": "named_list",
    "design.column.Column": "column",
    "design.column.ColumnType": "column.type",
    "design.evaluate.CallersValue": "formula.value",
    "design.rows.Rows": "rows",
    "linear.anova_table.AnovaTable": "anova_table",
    "base.vectors.NamedVector": "named_vector",
    "base.labelled_array.LabelledArray": "labelled_array",
}
# The functions that a call may hold as `family=` or `na_action=`.
_MOVED_EXPORTS = {
    "linear.families": "Gamma binomial gaussian inverse_gaussian poisson quasi quasibinomial quasipoisson",
    "linear.links": "power",
    "additive.families.beta": "betar",
    "additive.families.negative_binomial": "nb negbin",
    "additive.families.scaled_t": "scat",
    "additive.families.tweedie": "Tweedie tw",
    "forest.roughfix": "na_roughfix",
}
_STAND_INS: dict[str, type] = {}


def _upgrades(*names: str) -> Callable[[Upgrade], Upgrade]:
    """Register the upgrade of the old classes of these names. It returns an object that has a `__dict__`."""

    def register(upgrade: Upgrade) -> Upgrade:
        def become(self: object, attributes: dict[str, object]) -> None:
            new = upgrade(Old(**attributes))
            vars(self).update(vars(new))
            self.__class__ = type(new)  # other objects in the pickle already refer to this one

        _STAND_INS.update({name: type(name, (), {"__setstate__": become}) for name in names})
        return upgrade

    return register


def _parts(*names: str) -> None:
    """Register old classes that have no counterpart, and whose attributes go to the upgrade of what holds them."""
    _STAND_INS.update(dict.fromkeys(names, Old))


def empty(module: str, name: str) -> object:
    """The stand-in for a model or a summary, for pickle to fill."""
    _name_old_classes()
    return object.__new__(_old_class(module, name))


def _old_names() -> list[str]:
    exports = [f"{module}.{name}" for module, names in _MOVED_EXPORTS.items() for name in names.split()]
    return [f"rflex.{name}" for name in (*_MOVED, *_STAND_INS, *exports)]


def _old_class(module: str, name: str) -> Any:
    key = f"{module.removeprefix('rflex.')}.{name}"
    if f"rflex.{key}" not in _old_names():
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return class_of(_MOVED[key]) if key in _MOVED else _STAND_INS.get(key) or getattr(sys.modules["rflex"], name)


@functools.cache
def _name_old_classes() -> None:
    """Let the modules that still exist answer for the classes that they have lost."""
    for module in {name.rpartition(".")[0] for name in _old_names()}:
        vars(importlib.import_module(module)).setdefault("__getattr__", functools.partial(_old_class, module))


class _MovedModules:
    """The import system's last resort: a module that is gone, as one that holds nothing but its old classes."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_old = name.startswith("rflex.") and any(old.startswith(f"{name}.") for old in _old_names())
        return ModuleSpec(name, self, is_package=True) if is_old else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = functools.partial(_old_class, module.__name__)


def answer_for_moved_modules() -> None:
    sys.meta_path.append(_MovedModules())


def _model(tag: str, old: Old, **fields: object) -> object:
    """A model from the fields of its state, beyond those that all states have."""
    return build(tag, state=build(f"{tag}.state", call=old.call, spec=old.spec, rows=old.rows, **fields))


# Families and links

_MOVED["linear.links.Link"] = "link"


@_upgrades("linear.families.Family")
def _glm_family(old: Old) -> object:
    own = {"varfun": old.varfun} if old.family == "quasi" else {}
    return build(f"family.{old.family.lower().replace('.', '_')}", link_function=old.link_function, **own)


def _theta_family(old: Old, name: str, **own: object) -> object:
    if old.is_extended:
        own["is_estimated"] = old.is_estimated
    return build(f"family.{name}", family=old.family, link_function=old.link_function, theta=old.theta, **own)


@_upgrades("additive.families.beta.Beta")
def _beta(old: Old) -> object:
    return _theta_family(old, "betar", margin=old.margin)


@_upgrades("additive.families.negative_binomial.NegativeBinomial")
def _negative_binomial(old: Old) -> object:
    return _theta_family(old, "nb" if old.is_extended else "negbin")


@_upgrades("additive.families.scaled_t.ScaledT")
def _scaled_t(old: Old) -> object:
    return _theta_family(old, "scat", min_df=old.min_df)


@_upgrades("additive.families.tweedie.TweedieFamily")
def _tweedie(old: Old) -> object:
    return _theta_family(old, "tw" if old.is_extended else "tweedie", limits=old.limits)


# lm and glm

_MOVED["linear.irls.Control"] = "glm.control"
_MOVED["linear.least_squares.Solution"] = "lm.solution"
_MOVED["linear.summaries.SummaryList"] = "mlm.summary"


@_upgrades("linear.lm_model.Lm")
def _lm(old: Old) -> object:
    per_row = build("lm.rows", frame=old.frame, eta=old.eta)
    return _model("lm", old, coding=old.coding, solution=old.solution, per_row=per_row)


@_upgrades("linear.lm_model.MultipleLm")
def _multiple_lm(old: Old) -> object:
    return _model("mlm", old, fits=[fit.state for fit in old.fits], response_names=old.response_names)


def _scored_fields(old: Old, rows_tag: str, **per_row: object) -> dict[str, object]:
    """What the states of glm and backfit share."""
    per_row |= {"prior_weights": old.prior, "working_weights": old.working_weights}
    rows = build(rows_tag, frame=old.frame, eta=old.eta, response=old.response, **per_row)
    names = "coding", "solution", "family", "deviance", "null_deviance", "aic", "converged"
    return {name: getattr(old, name) for name in names} | {"per_row": rows}


@_upgrades("linear.glm_model.Glm")
def _glm(old: Old) -> object:
    shared = _scored_fields(old, "glm.rows", working_response=old.working_response)
    return _model("glm", old, iterations=old.iter, control=old.settings, boundary=old.boundary, **shared)


@_upgrades("linear.summaries.LmSummary")
def _lm_summary(old: Old) -> object:
    state = dataclasses.replace(old.fit.state, call=old.call)
    return build("lm.summary", state=state, with_correlation=old.with_correlation)


@_upgrades("linear.summaries.GlmSummary")
def _glm_summary(old: Old) -> object:
    known = old.dispersion if "z value" in old.table_heads else None
    return build("glm.summary", state=old.fit.state, with_correlation=old.with_correlation, known_dispersion=known)


# Smoothers

_MOVED["smoothers.local_regression.KdTree"] = "kd_tree"


@_upgrades("smoothers.loess_model.Loess")
def _loess(old: Old) -> object:
    points = build("loess.points", x=old.points, y=old.response, weights=old.weights, robustness=old.robust)
    cells = {"divisors": old.divisor, "tree": old.kd, "vertex_values": old.vertex_values}
    traces = {"trace": old.trace_hat, "one_delta": old.one_delta, "two_delta": old.two_delta}
    return _model(
        "loess",
        old,
        surface=build("loess.surface", settings=build("loess.settings", **old.pars), points=points, **cells),
        statistics=build("loess.statistics", equivalent_parameters=old.enp, residual_scale=old.s, **traces),
        per_row=build("loess.rows", points=points, fitted=old.smooth, model=old.model),
    )


@_upgrades("smoothers.loess_model.LoessSummary")
def _loess_summary(old: Old) -> object:
    return build("loess.summary", fit=old.fit)


@_upgrades("smoothers.spline_model.SmoothSpline")
def _smooth_spline(old: Old) -> object:
    fit, data, lev = old.fit, old.data, None if old.cv is None else old.lev
    search = {name: getattr(old, name) for name in ("spar", "lambda_", "ratio", "searched", "iterations", "df")}
    scores = {"cv_score": old.cv_crit, "residual_squares": old.pen_crit, "search_criterion": old.crit}
    state = build(
        "smooth_spline.state",
        call=old.call,
        rows=old.rows,
        curve=build("smooth_spline.curve", knots=fit.knot, coefficients=fit.coef, start=fit.min, width=fit.range),
        statistics=build("smooth_spline.statistics", n_points=old.n, **search, **scores),
        leaves_one_out=old.cv,
        is_weighted=not old.no_weights,
        tolerance=old.tol,
        distinct=build("smooth_spline.distinct", x=old.x, weights=old.w, means=old.yin, fitted=old.y, leverages=lev),
        per_row=data and build("smooth_spline.rows", x=data.x, y=data.y, weights=data.w, group=old.group),
    )
    return build("smooth_spline", state=state)


# gam and bam

_MOVED["additive.autocorrelation.Autocorrelation"] = "gam.autocorrelation"


@_upgrades("additive.model.Gam")
def _gam(old: Old) -> object:
    vars(old).update(spec=old.frame.spec, rows=old.frame.rows)
    smoothing = {"values": old.sp_values, "names": old.sp_names, "owners": old.sp_owners}
    selection = {
        "method": old.method,
        "score": old.gcv_ubre,
        "optimizer": old.optimizer,
        "gcv_report": old.mgcv_conv,
        "outer_report": old.outer_info,
        "n_theta": 0 if old.jacobian is None else len(old.jacobian) - len(old.sp_values),
    }
    per_row = {"response": old.response_values, "prior_weights": old.prior_values, "trials": old.trials}
    kept = "additive_terms family control rank scale_estimated reml_scale reporting"
    return _model(
        "gam",
        old,
        **{name: getattr(old, name) for name in kept.split()},
        coefficients=old.beta,
        covariances=build("gam.covariances", bayesian=old.Vp, frequentist=old.Ve, scale=float(old.covariance_scale)),
        edf=old.edf_values,
        edf1=old.edf1_values,
        scale=old.sig2,
        ar1_rho=old.errors.rho if old.errors else 0.0,
        smoothing=build("gam.smoothing", strengths=old.full_sp_values, penalty_names=old.full_sp_names, **smoothing),
        selection=build("gam.selection", iterations=old.iter, converged=old.converged, **selection),
        information=build("gam.curvature", gram=old.working_gram, map=old.working_map, jacobian=old.jacobian),
        conventions=_gam_conventions(old),
        per_row=build("gam.rows", frame=old.frame, eta=old.eta, mu=old.mu, autocorrelation=old.errors, **per_row),
    )


def _gam_conventions(old: Old) -> object:
    is_gam, has_intercept = old.call.function == "gam", old.additive_terms.has_intercept
    has_no_constant = is_gam and old.optimizer == ("magic",) and not has_intercept
    return build(
        "gam.conventions",
        null_model="offset" if has_no_constant else "offset and constant" if is_gam and has_intercept else "mean",
        null_df_counts_mean=is_gam and not has_no_constant,
        has_newton_residuals=is_gam,
        lists_every_penalty=is_gam or old.full_sp_names is not None,
    )


def _gam_tests(tag: str, old: Old) -> object:
    kept = """family formula names n residual_df rank method sp_criterion scale covariance coefficient_tests term_tests
        smooth_tests smooth_statistics r_sq dev_expl"""
    return build(tag, term_statistics=old.pTerms_chi_sq, **{name: getattr(old, name) for name in kept.split()})


_upgrades("additive.summary.GamSummary")(functools.partial(_gam_tests, "gam.summary"))
_upgrades("additive.summary.GamAnova")(functools.partial(_gam_tests, "gam.anova"))


@_upgrades("additive.variance_components.VarianceComponents")
def _gam_variance_components(old: Old) -> object:
    optional = {name: getattr(old, name, None) for name in ("all", "rank", "rank_hess", "conf_lev")}
    return build("gam.variance_components", values=old.values, names=old.names, **optional)


# The smooths of gam and bam

_MOVED["additive.smooths.tensor.Product"] = "basis.product"
_MOVED["additive.smooths.random_effect.Indicators"] = "basis.indicators"
_MOVED["additive.smooths.factor_smooth.Replicated"] = "basis.replicated"


@_upgrades("additive.setup.AdditiveTerms")
def _additive_terms(old: Old) -> object:
    smooths = []
    for smooth in old.smooths:
        is_fs = smooth.bs == "fs" and smooth.basis.repeats_by_level
        smooths.append(build("gam.smooth", **vars(smooth), is_split=smooth.bs == "t2", has_random_curves=is_fs))
    return build("gam.terms", **vars(old) | {"smooths": smooths})


# backfit

_MOVED["backfitting.curves.JoinedPoints"] = "backfit.points"
_MOVED["backfitting.curves.LocalSurface"] = "backfit.surface"
_MOVED["backfitting.curves.SplineCurve"] = "backfit.spline"
_MOVED["backfitting.stepwise.StepPath"] = "backfit.path"
_MOVED["backfitting.terms.SmoothTerm"] = "backfit.term"


@_upgrades("backfitting.model.Backfit", "backfitting.stepwise.SteppedBackfit")
def _backfit(old: Old) -> object:
    per_row = {name: getattr(old, name) for name in ("working_residuals", "remainders", "variance_factors")}
    fields = _scored_fields(old, "backfit.rows", **per_row)
    fields |= {name: getattr(old, name) for name in ("call", "spec", "rows", "method", "smooth_terms", "curves")}
    fields |= {"control": build("backfit.control", **old.limits), "history": build("backfit.history", **old.history)}
    search = build("backfit.search", path=old.path, keep=old.keep) if "path" in vars(old) else None
    state = build("backfit.state", iterations=old.steps, search=search, **fields)
    return build("backfit.stepped" if search else "backfit", state=state)


@_upgrades("backfitting.report.BackfitSummary")
def _backfit_summary(old: Old) -> object:
    return build("backfit.summary", state=old.fit.state, known_dispersion=old.dispersion if old.is_known else None)


# earth

# mars.problem.Problem, mars.glms.GlmProblem and mars.importance.Importance are where they were.
_MOVED |= {"mars.pruning.Mars": "earth.terms", "mars.glms.Glms": "earth.glm.fits", "mars.validation.Fold": "earth.fold"}
_parts("mars.validation.Validation")


@_upgrades("mars.variance.Variance")
def _earth_variance(old: Old) -> object:
    fields = dict(vars(old))
    return build("earth.variance", absolute_residuals=fields.pop("targets"), **fields)


@_upgrades("mars.model.Earth")
def _earth(old: Old) -> object:
    problem, glm, folds = old.problem, old.glm_problem, old.validation
    per_row = build(
        "earth.rows",
        x=problem.x,
        y=problem.y,
        weights=problem.weights,
        given_weights=glm.weights if glm else old.shown_weights,
        offset=old.offset,
        pair_counts=glm.y if glm and glm.is_pair else None,
    )
    if glm:
        control = {"epsilon": glm.control.epsilon, "maxit": glm.control.maxit}
        glm = build("earth.glm", family=glm.family, is_pair=glm.is_pair, fits=old.glms, **control)
    same = ("coding", "response_type", "penalty", "has_leverages", "mars", "selected_by_gcv", "variance")
    return _model(
        "earth",
        old,
        response_weights=problem.wp,
        n_counted=problem.y.shape[1],
        max_terms=old.nk,
        threshold=old.thresh,
        pruning_method=old.pmethod,
        max_selected=old.nprune,
        shows_weights=old.shown_weights is not None,
        per_row=per_row,
        glm=glm,
        validation=folds
        and build("earth.validation", n_repeats=len(folds.groups), folds_use_offset=False, **vars(folds)),
        **{name: getattr(old, name) for name in same},
    )


@_upgrades("mars.report.EarthSummary")
def _earth_summary(old: Old) -> object:
    fields = dict(vars(old))
    return build("earth.summary", fit=fields.pop("model"), **fields)


@_upgrades("mars.variance_report.Varmod")
def _earth_varmod(old: Old) -> object:
    return build("earth.varmod", parent=old.parent)


# nnet and multinom

_MOVED["neural.network.Layout"] = "network.layout"
_MOVED["neural.inference.LikelihoodRatioTable"] = "multinom.anova"


def _network(tag: str, old: Old, **fields: object) -> object:
    fields |= {name: getattr(old, name) for name in ("coding", "layout", "decay", "classes", "output_names")}
    per_row = build("network.rows", fitted=old.fitted_array, residuals=old.residual_array)
    return _model(
        tag, old, weights=old.wts, criterion=old.value, converged=not old.convergence, per_row=per_row, **fields
    )


@_upgrades("neural.model.NeuralNet")
def _nnet(old: Old) -> object:
    return _network("nnet", old, hessian=getattr(old, "Hessian", None))


@_upgrades("neural.model.NeuralNetSummary")
def _nnet_summary(old: Old) -> object:
    return build("nnet.summary", fit=_nnet(old))


@_upgrades("neural.multinom_model.Multinom")
def _multinom(old: Old) -> object:
    cases = build("multinom.cases", design=old.design, weights=old.weights, model=getattr(old, "model", None))
    return _network("multinom", old, has_counts=old.has_counts, shows_hessian=old.has_hessian, cases=cases)


@_upgrades("neural.multinom_model.MultinomSummary")
def _multinom_summary(old: Old) -> object:
    parts = {name: getattr(old, name) for name in ("digits", "standard_errors", "Wald_ratios", "correlation")}
    return build("multinom.summary", fit=_multinom(old), **parts)


# ppr

_MOVED["pursuit.stages.Ridges"] = "ppr.ridges"


@_upgrades("pursuit.model.Ppr")
def _ppr(old: Old) -> object:
    per_row = build("ppr.rows", response=old.response, model=old.model)
    names = {"coding": old.coding, "response_names": old.ynames}
    return _model("ppr", old, n_terms=old.mu, max_terms=old.ml, df=old.df, ridges=old.ridges, per_row=per_row, **names)


@_upgrades("pursuit.model.PprSummary")
def _ppr_summary(old: Old) -> object:
    return build("ppr.summary", fit=old.fit)


# rpart

_MOVED["cart.model.NodeTable"] = "rpart.frame"
_MOVED["cart.rules.RuleTable"] = "rpart.rules"
_MOVED["cart.tree.Predictors"] = "rpart.predictors"
_parts("cart.response.Response", "cart.tree.Tree")


def _rpart_method(response: Old) -> object:
    tag, parms = f"rpart.{response.method}", response.parms
    if response.method == "class":
        classes = {"response_type": response.classes, "class_weights": response.class_weights}
        return build(tag, prior=parms["prior"], loss=parms["loss"], impurity=parms["split"], **classes)
    return build(tag) if parms is None else build(tag, shrink=parms["shrink"], error_scale=parms["method"])


@_upgrades("cart.model.Rpart")
def _rpart(old: Old) -> object:
    tree, response = old.tree, old.response
    observed = build("rpart.observed", y=response.y, weights=response.weights, exposure=response.exposure)
    same = "predictors predictor_values control cp_columns offered kept_csplit_width kept_importance"
    return _model(
        "rpart",
        old,
        method=_rpart_method(response),
        tree=build(
            "rpart.tree", nodes=tree.nodes, tallies=tree.tallies, splits=tree.splits, level_sides=tree.level_sides
        ),
        per_row=build("rpart.rows", ends=tree.ends, observed=observed, model=old.model),
        **{name: getattr(old, name) for name in same.split()},
    )


@_upgrades("cart.report.TreeSummary")
def _rpart_summary(old: Old) -> object:
    return build("rpart.summary", fit=old.fit, cp=old.cp, digits=old.digits)


# randomForest

_MOVED["forest.trees.Trees"] = "forest.trees"
_MOVED["forest.report.Contents"] = "forest.summary"
_MOVED["forest.outcome.Votes"] = "forest.votes"
_MOVED["forest.outcome.Margins"] = "forest.margins"
_parts("forest.trees.Predictors")


@_upgrades("forest.outcome.Outcome")
def _forest_outcome(old: Old) -> object:
    per_row = {name: value for name, value in vars(old).items() if name != "errors"}
    return build("forest.outcome", errors=old.errors, per_row=build("forest.rows", **per_row))


@_upgrades("forest.model.RandomForest")
def _forest(old: Old) -> object:
    same = "response seed class_weights cutoff trees importance test local_importance inbag"
    fields = {name: getattr(old, f"_{name}") for name in same.split()}
    fields |= {"bias_line": old.coefs, "importance_errors": old._importance_sd, "out_of_bag": old._oob}
    return _model("forest", old, kind=old.type, n_trees=old.ntree, mtry=old.mtry, **fields)
