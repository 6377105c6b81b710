"""What a user can get from a model by documented names, as plain data that depends on no class."""

import contextlib
import io
import re
from collections.abc import Mapping
from functools import cache, partial
from operator import attrgetter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import rflex as r
from tests.models.saved_kinds import KINDS

MOST_VALUES = 20
LINEAR = """coefficients residuals fitted_values effects R rank df_residual assign weights offset contrasts xlevels
    na_action model x y"""
GLM = f"""{LINEAR} family linear_predictors deviance null_deviance df_null aic iter converged boundary prior_weights
    control"""
GAM = """coefficients Vp Ve Vc edf edf1 edf2 min_edf sp full_sp method gcv_ubre optimizer mgcv_conv outer_info iter
    converged sig2 scale scale_estimated reml_scale fitted_values linear_predictors residuals weights prior_weights
    offset y hat model deviance null_deviance df_residual df_null aic rank smooth nsdf cmX family control xlevels
    na_action std_rsd"""
NNET = """n nunits nconn conn nsunits decay entropy softmax censored value wts convergence fitted_values residuals lev
    coefnames xlevels contrasts na_action Hessian"""
COMPONENTS = {
    "train": "method levels",
    "workflow": "lvl",
    "lm": f"{LINEAR} fits",
    "glm": GLM,
    "gam": GAM,
    "bam": GAM,
    "backfit": f"{GLM} additive_predictors smooth var nl_df nl_chisq bf_iter null_dev sweeps path",
    "earth": """coefficients bx fitted_values residuals leverages rss gcv rsq grsq rss_per_response gcv_per_response
        rsq_per_response grsq_per_response dirs cuts termcond selected_terms prune_terms rss_per_subset gcv_per_subset
        backward_selected_terms namesx modvars levels weights wp offset glm_coefficients glm_stats glm_list cv_groups
        cv_list cv_rsq_tab cv_maxerr_tab cv_class_rate_tab cv_auc_tab cv_cor_tab cv_deviance_tab cv_calib_int_tab
        cv_calib_slope_tab cv_oof_rsq_tab cv_infold_rsq_tab varmod cv_oof_fit_tab""",
    "nnet": NNET,
    "multinom": f"{NNET} deviance edf rank weights lab vcoefnames model",
    "ppr": "alpha beta gofn gof edf yb ys mu ml p q df fitted_values residuals xnames ynames model curves",
    "rpart": """frame splits csplit cptable where variable_importance method parms control numresp ordered na_action y x
        wt model""",
    "tree": "frame where y weights x model xlevels ylevels",
    "randomForest": """type ntree mtry predicted y oob_times importance importanceSD localImportance proximity inbag
        forest test na_action mse rsq coefs err_rate confusion votes classes""",
    "gbm": """initF fit train_error valid_error oobag_improve cv_error cv_fitted c_splits distribution n_trees nTrain
        train_fraction bag_fraction shrinkage interaction_depth n_minobsinnode num_classes classes estimator var_names
        var_monotone var_type var_levels response_name data""",
    "loess": "s enp trace_hat one_delta two_delta x y weights robust residuals n divisor pars kd xnames",
    "smooth_spline": "x y w yin lev df spar lambda_ ratio cv_crit pen_crit crit fit data n tol cv iterations",
}
SUMMARY = """coefficients cov_unscaled sigma r_squared adj_r_squared fstatistic dispersion deviance_resid cov_scaled
    p_table pTerms_table s_table edf chi_sq r_sq dev_expl scale n residual_df se parametric_anova df null_deviance
    aic standard_errors Wald_ratios correlation vc all"""
SMOOTH = """label term dim bs by by_level id fixed df bs_dim S S_scale rank null_space_dim first_para last_para first_sp
    last_sp xp knots Xu knt shift margin"""
GENERICS = "coef fitted residuals deviance df_residual nobs formula logLik AIC BIC vcov anova hatvalues model_matrix"
INFLUENCE = "cooks_distance influence"
FUNCTIONS = {
    "lm": f"{INFLUENCE} confint rstandard rstudent",
    "glm": f"{INFLUENCE} rstandard rstudent",
    "gam": f"{INFLUENCE} gam_vcomp",
    "bam": f"{INFLUENCE} gam_vcomp",
    "backfit": "cooks_distance preplot",
    "earth": "evimp",
    "multinom": "confint",
    "rpart": "printcp labels rpart_rules xpred_rpart",
    "tree": "labels misclass_tree prune_tree cv_tree",
    "gbm": "pretty_gbm_tree relative_influence",
    "randomForest": "importance getTree treesize varUsed margin outlier",
}
WITH_ERRORS = [{"se_fit": True, "type": type} for type in ("link", "response", "terms")]
GAM_PREDICTIONS = [*WITH_ERRORS, {"type": "lpmatrix"}, {"se_fit": True, "type": "iterms", "unconditional": True}]
PREDICTIONS = {
    "lm": [*WITH_ERRORS[1:], {"interval": "confidence"}],
    "glm": WITH_ERRORS,
    "gam": GAM_PREDICTIONS,
    "bam": [*GAM_PREDICTIONS, {"discrete": False}],
    "backfit": [{"type": "response"}, {"type": "terms"}],
    "earth": [*({"type": type} for type in ("response", "earth", "class", "terms")), {"interval": "pint"}],
    "nnet": [{"type": "class"}],
    "multinom": [{"type": "probs"}],
    "rpart": [{"type": type} for type in ("vector", "prob", "class", "matrix")],
    "tree": [{"type": "class"}, {"type": "where"}, {"split": True}],
    "randomForest": [{"type": "prob"}, {"type": "vote", "norm_votes": False}, {"predict_all": True}],
    "gbm": [{"type": "response", "n_trees": [1, 3]}],
    "loess": [{"se": True}],
    "smooth_spline": [{"deriv": 1}],
}
RESIDUALS = ("pearson", "working", "response", "deviance")
PLOTS = {"rpart": "plotcp rpart_plot", "randomForest": "varImpPlot"}
# Drawing is slow, so these variants of what is drawn elsewhere are left out.
NOT_DRAWN = r"lm-(?!rows|types)|glm-(?!rows|probit)|earth-(?!rows|classes|cv|varmod-power$)|.*-(joblib|protocol.)$"


def printed(value):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        r.rprint(value)
    return text.getvalue()


def components(value, names):
    return {name: part for name in names.split() if not callable(part := getattr(value, name, None))}


def thinned(items):
    return items[:: -(-len(items) // MOST_VALUES) or 1]


def plain(value, labels=True):
    """Values without their container. Of a long array, evenly spaced values and the sum of the sizes of all."""
    if value is None or isinstance(value, str):
        return value and str(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item, labels) for key, item in value.items()}
    if hasattr(value, "first_para"):
        return plain(components(value, SMOOTH))
    if hasattr(value, "linkinv"):
        theta = value.getTheta(True) if hasattr(value, "getTheta") else None
        return plain(components(value, "family link name") | {"theta": theta, "mean": value.linkinv(np.array([0.4]))})
    if isinstance(value, list | tuple) and not all(map(np.isscalar, value)):
        return [plain(item, labels) for item in value]
    if not (np.isscalar(value) or isinstance(value, list | tuple | range) or hasattr(value, "__array__")):
        return printed(value)
    array = np.asarray(value)
    described = {"shape": list(array.squeeze().shape)}
    if array.dtype.kind in "fiub":
        numbers = array.astype(float).ravel()
        described["values"] = [float(f"{number:.12g}") for number in thinned(numbers)]
        if array.size > MOST_VALUES:
            described["total"] = float(np.abs(numbers[np.isfinite(numbers)]).sum())
    else:
        described["values"] = [cell(item) for item in thinned(array.ravel().tolist())]
    if labels and isinstance(value, pd.Series | pd.DataFrame):
        described["labels"] = ["|".join(map(str, thinned(axis))) for axis in value.axes]
    return described if array.ndim else described["values"][0]


def cell(item):
    return None if pd.isna(item) else float(item) if isinstance(item, int | float) else str(item)


def new_rows(name):
    data = KINDS[name].data()
    if name.startswith("smooth_spline"):
        return np.linspace(-0.5, 3.5, 6)
    return {key: column[:6] for key, column in data.items()} if isinstance(data, dict) else data[:6]


def drawn(plot, model):
    """The labels of the panels that hold something."""
    plt.close("all")
    try:
        plot(model)
        panels = [ax for number in plt.get_fignums() for ax in plt.figure(number).axes if ax.has_data() or ax.texts]
        return [f"{ax.get_xlabel()} | {ax.get_ylabel()}" for ax in panels]
    finally:
        plt.close("all")


def spelt(options):
    return "".join(f" {key}={value}" for key, value in options.items())


def gamm_probes(name, model):
    lme = model.lme
    functions = "summary fixef ranef intervals VarCorr ACF coef fitted vcov logLik BIC"
    probes = {f"{function}(lme)": partial(getattr(r, function), lme) for function in functions.split()}
    probes["normalized"] = partial(r.residuals, lme, type="normalized")
    return model_probes(name, model.gam, "gam") | probes | {"print": lambda: str(model)}


def model_probes(name, model, function=None):
    function, new = function or name.partition("-")[0], new_rows(name)
    if function == "gamm":
        return gamm_probes(name, model)
    summary = cache(lambda: r.summary(model))
    probes = {
        "print": lambda: str(model),
        "call": lambda: str(model.call),
        "summary": lambda: str(summary()),
        "summary components": lambda: {k: v for k, v in components(summary(), SUMMARY).items() if v is not None},
        "predict": lambda: r.predict(model),
        "predict se_fit": lambda: r.predict(model, se_fit=True),
        "format": lambda: model.format(style="pmax"),
    }
    if function in ("gam", "bam"):  # the factor R itself is not unique when columns are dependent
        probes["R'R"] = lambda: np.asarray(model.R).T @ np.asarray(model.R)
    for options in [{}, *PREDICTIONS.get(function, [])]:
        probes[f"predict new{spelt(options)}"] = partial(r.predict, model, new, **options)
    for type in RESIDUALS:
        probes[f"residuals {type}"] = partial(r.residuals, model, type=type)
    for generic in f"{GENERICS} {FUNCTIONS.get(function, '')}".split():
        probes[f"{generic}()"] = partial(getattr(r, generic), model)
    for component in COMPONENTS[function].split():
        probes[component] = partial(attrgetter(component), model)
    for plot in [] if re.match(NOT_DRAWN, name) else f"plot {PLOTS.get(function, '')}".split():
        probes[f"draw {plot}"] = partial(drawn, getattr(r, plot), model)
    return probes


def result_probes(name, result):
    return {
        "print": lambda: [printed(item) for item in (result if isinstance(result, list) else [result])],
        "value": lambda: result,
        "components": lambda: {k: v for k, v in components(result, SUMMARY).items() if v is not None},
    }


def estimator_probes(name, estimator):
    return {
        "parameters": lambda: {
            k: v for k, v in estimator.get_params().items() if not hasattr(v, "fit") and k != "steps"
        },
        "predict new": lambda: estimator.predict(new_rows(name)),
        "predict_proba": lambda: estimator.predict_proba(new_rows(name)),
        "summary": lambda: str(r.summary(estimator.model_)),
        **{key: partial(attrgetter(key), estimator) for key in ("classes_", "n_features_in_", "feature_names_in_")},
    }


def bundle_probes(name, bundle):
    others = {key: item for key, item in bundle.items() if key != "model"}
    return model_probes(name, bundle["model"]) | {"others": lambda: others}


PROBES = {"model": model_probes, "result": result_probes, "estimator": estimator_probes, "bundle": bundle_probes}


def probes(name, model):
    """A function for each output that this kind may have. Those that do not apply raise."""
    kind = KINDS[name]
    labels = isinstance(kind.data(), pd.DataFrame)

    def run(probe):
        r.set_seed(1)
        with contextlib.redirect_stdout(io.StringIO()):
            return plain(probe(), labels)

    candidates = PROBES[kind.role](name, model)
    return {key: partial(run, probe) for key, probe in candidates.items() if re.search(kind.outputs, key)}


def differences(now, then, path=""):
    """Where the present outputs differ from the recorded ones. A named list may have gained entries."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [line for key in then for line in differences(now.get(key, "absent"), then[key], f"{path}/{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        if then and all(isinstance(item, float) for item in then + now):
            size = np.abs(np.nan_to_num(then, posinf=0, neginf=0)).max()
            same = np.allclose(now, then, rtol=1e-10, atol=1e-12 * size, equal_nan=True)
            return [] if same else [f"{path}: {now} was {then}"]
        return [line for i, pair in enumerate(zip(now, then)) for line in differences(*pair, f"{path}/{i}")]
    if isinstance(then, float) and isinstance(now, float):
        return differences([now], [then], path)
    return [] if now == then else [f"{path}: {now!r} was {then!r}"]
