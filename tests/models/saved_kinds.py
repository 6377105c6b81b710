"""The kinds of model and result that are kept in each format. A name begins with the model's."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rflex as r
from rflex import sklearn as estimators
from tests.models import saved_data as data
from tests.models.catalogue import ARGUMENTS, COMPANIONS, SIX
from tests.models.saved_data import columns, holes, mixed
from tests.models.saved_own import first_stays_additive, kernel, squash  # noqa: F401 (in a formula)

NO_MATRICES = "print|summary|predict(?!.*lpmatrix)|AIC"
NUMERIC, WITH_FACTOR = columns("x", "z", "w"), columns("x", "z", "g")


class Kind(NamedTuple):
    build: Callable  # of the data
    data: Callable = mixed
    role: str = "model"  # or "result", "estimator", "bundle"
    outputs: str = ""  # a pattern for the names of the outputs to record

    def make(self):
        r.set_seed(1)
        return self.build(self.data())


def by_formula(function, formula="y ~ X + z + g", data=mixed, outputs="", **arguments):
    """As the catalogue's `fit`, which cannot pass on R's argument `model`."""
    text = formula.replace("X", "s(x)" if function in ("gam", "bam", "backfit") else "x")
    given = {name: value for name, value in (ARGUMENTS.get(function, {}) | arguments).items() if value is not None}
    return Kind(lambda d: getattr(r, function)(text, d, **given), data, outputs=outputs)


def general(formula, family, **arguments):
    return Kind(lambda d: r.gam(formula, d, family=family, **arguments))


def from_r(name):
    saved = cache(lambda: r.load(Path(__file__).parents[1] / "rfiles" / "files" / "models.RData"))
    return Kind(lambda _: saved()[name], lambda: saved()["gaps"], outputs="^(print|predict new)")


def of(model, kinds):
    """Each is a Kind, a formula, or a formula and its arguments."""
    specs = {name: (kind, {}) if isinstance(kind, str) else kind for name, kind in kinds.items()}
    return {
        f"{model}-{name}": spec if isinstance(spec, Kind) else by_formula(model, spec[0], **spec[1])
        for name, spec in specs.items()
    }


def by_xy(model, response="y", x=NUMERIC, outputs="", **arguments):
    def build(x):
        y = mixed()[response]
        return getattr(r, model)(x, y if hasattr(x, "index") else np.asarray(y), **ARGUMENTS.get(model, {}) | arguments)

    return Kind(build, x, outputs=outputs)


def derived(name, change, role="model", outputs=""):
    return Kind(lambda d: change(KINDS[name].build(d)), lambda: KINDS[name].data(), role, outputs)


def result(name, function):
    return derived(name, function, "result")


def alone(function):
    return Kind(function, role="result")


def estimator(name, response, x=WITH_FACTOR, **parameters):
    return Kind(lambda x: getattr(estimators, name)(**parameters).fit(x, mixed()[response]), x, "estimator")


def with_callers_values(d):
    degree, cuts, settings = 2, [-9, 0, 9], {"power": 2, "unused": "text"}  # noqa: F841
    return r.lm("y ~ poly(x, degree) + cut(z, cuts) + I(positive^settings$power)", d)


def with_callers_series(d):
    response, dose, group = d.y, d.x.to_numpy(), d.g  # noqa: F841
    return r.lm("response ~ dose + group", weights=d.wt, subset=d.w > 0.3)


def with_callers_size(d):
    size, settings = 5, {"k": 4, "unused": "text"}  # noqa: F841
    return r.gam("y ~ s(x, k=size) + s(squash(z), k=settings$k)", d)


def with_regions(d, xt, k=-1):
    neighbours = {"a": ["b"], "b": ["a", "c"], "c": ["b"]}  # noqa: F841
    shapes = {name: np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]) + [i, 0] for i, name in enumerate("abc")}  # noqa: F841
    penalty = pd.DataFrame([[1.0, -1, 0], [-1, 2, -1], [0, -1, 1]], list("abc"), list("abc"))  # noqa: F841
    return r.gam(f"y ~ s(g, bs='mrf', k={k}, xt=list({xt}))", d)


def with_test_set(d, response, **arguments):
    x, y = d[["x", "z", "g"]], d[response]
    return r.randomForest(x[:30], y[:30], xtest=x[30:], ytest=y[30:], ntree=8, **arguments)


def stepped(d):
    start = r.backfit("y ~ x + z + g + w", d)
    return r.step_Gam(start, ["~1 + x + s(x, 4)", "~1 + w"], keep=lambda model, aic: aic, trace=False)


def forests(d, formula):
    return [r.randomForest(formula, d, ntree=ntree, importance=True) for ntree in (4, 6)]


NO_TESTS = "^(?!summary|anova|.*R$)"  # the release's F of a t2 term is wrong
SMOOTH = "~ s(x, k=5) + z"
SMOOTHS = "s(x, bs='cr', by=g, k=4) + s(z, bs='ps', k=5) + ti(x, z, k=3) + s(g, bs='re') + s(w, bs='cc', k=4)"
TRANSFORMS = "poly(x, 2) + ns(z, 2) + cut(x, 2) + scale(x^3) + factor(g) + bs(x * z)"
ROWS = {"data": holes, "weights": "wt", "subset": "w > 0.2", "na_action": r.na_exclude}
CONTRASTS = {"contrasts": {"g": "contr.sum", "grade": "contr.helmert"}}
QUIET = {"trace": False}
CLASSIFY = {"linout": None}

# These files hold the model in a tuple with its text and predictions.
WITH_OWN_OUTPUTS = {
    **{model: by_formula(model, data=data.numbers) for model in SIX + COMPANIONS},
    **{f"{m}-classes": by_formula(m, data=data.classes, **CLASSIFY) for m in ("nnet", "rpart", "randomForest")},
    "earth-glm": by_formula("earth", "I(y > 1) ~ x + z", data.numbers, glm={"family": "binomial"}, nfold=3),
    "earth-intervals": by_formula("earth", data=data.numbers, nfold=3, ncross=3, varmod_method="lm"),
    "gam-smooths": by_formula("gam", f"y ~ {SMOOTHS}", data.counts, family=r.nb(), method="REML"),
    "gam-surfaces": by_formula(
        "gam", "y ~ s(x, z, k=8) + t2(z, w, k=3) + s(x, g, bs='fs', k=3)", data.counts, NO_TESTS
    ),
    "bam-discrete": by_formula("bam", data=data.counts, family="poisson", discrete=True),
    "backfit-lo": by_formula("backfit", "y ~ lo(x) + s(z, 3)", data.numbers),
    "lm-transforms": by_formula("lm", f"y ~ {TRANSFORMS}", data.numbers),
    "multinom": by_formula("multinom", data=data.classes, **QUIET),
    "loess": by_formula("loess", "y ~ x + z", data.numbers),
    "smooth_spline": Kind(lambda d: r.smooth_spline(d.x, d.y), data.numbers),
}

LM = {
    "rows": ("y ~ x + g + offset(z)", ROWS | {"offset": "w / 2", "x": True, "y": True}),
    "zero-weights": ("y ~ x", {"weights": "wt - 0.5", "outputs": "^coef|^predict new$"}),
    "contrasts": ("y ~ g * x + grade + town", CONTRASTS),
    "contrast-matrix": ("y ~ g", {"contrasts": {"g": np.array([[1.0, 0], [1, 1], [-2, -1]])}}),
    "types": "y ~ grade + band + code + event + town",
    "functions": "log(positive) ~ relevel(g, 'b') + factor(wt, labels=c('l', 'm', 'h')) + interaction(two, z > 0)"
    " + poly(x, w, degree=2) + poly(z, 2, raw=TRUE) + ifelse(x > 1, 1, 0)",
    "aliased": "y ~ 0 + x + I(2 * x) + g / z",
    "mean": "y ~ 1",
    "response-twice": "y ~ x + y",
    "dot": ("y ~ . - w", {"data": columns("y", "x", "w", "g")}),
    "responses": ("cbind(y, positive) ~ x + g", ROWS),
    "matrix": ("y ~ M + L[, 1]", {"data": data.matrices}),
    "polars": ("y ~ x + g", {"data": data.polars}),
    "nullable": ("y ~ x + `z score` + count + event + town", {"data": data.nullable}),
    "callers-values": Kind(with_callers_values),
    "callers-series": Kind(with_callers_series),
    "callers-frame": Kind(lambda d: r.lm("d$y ~ d$x")),
    "own-function": Kind(lambda d: r.lm("y ~ squash(z) + x", d)),
    "updated": derived("lm-contrasts", lambda model: r.update(model, ". ~ . - town + z")),
    **{
        f"labels-{labels}": by_formula(
            "lm", "y ~ x", data.labelled(labels), "^(print|fitted|resid|predict|na_action)", na_action=r.na_exclude
        )
        for labels in data.ROW_LABELS
    },
}
GLM = {
    "rows": ("count ~ x + g", ROWS | {"family": r.poisson, "offset": "log(positive)"}),
    "logit": ("two ~ x + g", {"family": r.binomial, "control": r.glm_control(maxit=40)}),
    "probit": ("cbind(wins, losses) ~ x + z", {"family": r.binomial("probit")}),
    "cauchit": ("event ~ z", {"family": r.binomial("cauchit"), "start": [0, 0]}),
    "cloglog": ("share ~ z", {"family": r.quasibinomial("cloglog"), "weights": "wt"}),
    "sqrt": ("count ~ z", {"family": r.quasipoisson("sqrt")}),
    "gamma": ("positive ~ z + g", {"family": r.Gamma, "mustart": "positive"}),
    "inverse-gaussian": ("positive ~ z", {"family": r.inverse_gaussian}),
    "power": ("positive ~ z", {"family": r.quasi(r.power(1 / 3), "mu^2")}),
}
GAM = {
    "rows": (f"y {SMOOTH} + g + offset(w / 9)", ROWS | {"offset": "wt / 3"}),
    "zero-weights": (f"y {SMOOTH}", {"weights": "wt - 0.5", "outputs": "^coef|^predict new$"}),
    "parametric": "y ~ poly(x, 2) + g * z + grade",
    "shrinkage": "y ~ s(x, bs='ts', k=5) + s(z, bs='cs', k=4) + s(w, k=4, m=c(2, 0))",
    "b-splines": ("y ~ s(x, bs='bs', k=6, m=c(3, 2, 1)) + s(w, bs='cp', k=5)", {"knots": {"w": [0, 3]}}),
    "radial": "y ~ s(x, z, bs='ds', k=7, m=c(1, 0.5)) + s(w, bs='gp', k=5, m=c(2, 1, 1.5))",
    "few-knots": ("y ~ s(x, k=4, xt=list(max.knots=12)) + s(w, k=4)", {"knots": {"w": np.linspace(0, 3, 6)}}),
    "adaptive": "y ~ s(x, bs='ad', k=9, m=3)",
    "adaptive-surface": "y ~ s(x, z, bs='ad', k=5, m=3)",
    "eliminated": (
        "y ~ s(x, k=4) + s(g, bs='re')",
        {"data": data.many_groups, "method": "REML", "outputs": NO_MATRICES},
    ),
    "random": ("y ~ s(town, bs='re') + s(x, g, bs='re')", {"method": "REML"}),
    "deviations": "y ~ s(x, k=4) + s(g, x, bs='sz', k=4)",
    "factor-smooth": "y ~ s(x, g, bs='fs', k=4, xt='cr')",
    "regions": Kind(lambda d: with_regions(d, "nb=neighbours")),
    "regions-map": Kind(lambda d: with_regions(d, "polys=shapes")),
    "regions-penalty": Kind(lambda d: with_regions(d, "penalty=penalty")),
    "by": "y ~ grade + s(x, by=z, k=4) + s(w, by=grade, k=4, bs='cr')",
    "id": ("y ~ g + s(x, by=g, k=4, id=1) + s(z, k=4, id='a') + s(w, k=4, id='a')", {"method": "ML"}),
    "fixed": "y ~ s(x, k=5, fx=TRUE) + s(z, k=4, sp=0.1) + s(w, k=4, pc=1)",
    "sp": ("y ~ s(x, k=5) + s(z, k=4)", {"sp": [0.01, -1], "gamma": 1.4, "scale": 0.5, "outputs": "^(?!.IC|logLik)"}),
    "select": (f"y {SMOOTH}", {"select": True, "method": "REML", "control": r.gam_control(maxit=50)}),
    "te": "y ~ s(x, k=4) + te(x, z, k=c(3, 4), bs=c('cr', 'ps'), np=FALSE)",
    "te-three": "y ~ te(x, z, w, d=c(2, 1), k=c(5, 3))",
    "te-factor": "y ~ te(x, g, bs=c('cr', 're'), k=3) + ti(z, w, k=3, mc=c(TRUE, FALSE), by=wt)",
    "t2-by": ("y ~ g + t2(x, z, k=3, by=g)", {"outputs": NO_TESTS}),
    "t2": ("y ~ t2(x, z, k=3, full=TRUE)", {"method": "REML", "outputs": NO_TESTS}),
    "matrix": ("y ~ s(M, by=L, k=5)", {"data": data.matrices}),
    "matrix-te": ("y ~ te(M, L, k=3)", {"data": data.matrices}),
    "polars": (f"y {SMOOTH} + g", {"data": data.polars}),
    "deficient": f"y {SMOOTH} + I(2 * z)",
    "own-basis": "y ~ s(x, bs='saved_hinge', k=5) + te(z, w, bs=c('saved_hinge', 'cr'), k=3)",
    "callers-values": Kind(with_callers_size),
    "binomial": (f"cbind(wins, losses) {SMOOTH}", {"family": r.binomial}),
    "classes": (f"two {SMOOTH}", {"family": r.binomial("cloglog"), "method": "REML"}),
    "gamma": (f"positive {SMOOTH}", {"family": r.Gamma("log"), "method": "ML"}),
    "quasipoisson": (f"count {SMOOTH}", {"family": r.quasipoisson}),
    "negbin": (f"count {SMOOTH}", {"family": r.negbin(3)}),
    "nb": (f"count {SMOOTH}", {"family": r.nb(3, link="sqrt")}),
    "tw": (f"amount {SMOOTH}", {"family": r.tw()}),
    "tweedie": (f"amount {SMOOTH}", {"family": r.Tweedie(1.4)}),
    "betar": (f"share {SMOOTH}", {"family": r.betar(link="probit")}),
    "scat": (f"y {SMOOTH}", {"family": r.scat}),
    "gaulss": general([f"y {SMOOTH}", "~ s(w, k=4) + offset(z / 9)", "1 + 2 ~ wt - 1"], r.gaulss()),
    "gammals": general([f"positive {SMOOTH}", "~ w"], r.gammals()),
    "gumbls": general([f"y {SMOOTH}", "~ 1"], r.gumbls()),
    "gevlss": general(["y ~ x", "~ 1", "~ 1"], r.gevlss()),
    "shash": general(["y ~ x", "~ 1", "~ 1", "~ 1"], r.shash()),
    "twlss": general([f"amount {SMOOTH}", "~ 1", "~ 1"], r.twlss()),
    "ziplss": general([f"I(count * (w > 1)) {SMOOTH}", "~ 1"], r.ziplss()),
    "multinomial": general([f"I(as.numeric(g) - 1) {SMOOTH}", "~ w"], r.multinom(K=2)),
    "mvn": general([f"y {SMOOTH}", "positive ~ w"], r.mvn()),
    "cox": general(f"cbind(positive, g) {SMOOTH}", r.cox_ph(), weights="w > 0.5"),
    "ocat": (f"1 + (wins > 1) + (wins > 3) {SMOOTH}", {"family": r.ocat(R=3)}),
    "ziP": (f"count {SMOOTH}", {"family": r.ziP(b=0.1)}),
    "cnorm": (f"cbind(y, ifelse(event, y, Inf)) {SMOOTH}", {"family": r.cnorm(), "weights": "wt"}),
    "clog": (f"cbind(y, ifelse(event, y, y + 1)) {SMOOTH}", {"family": r.clog()}),
    "cpois": (f"cbind(count + (count > 4) / 2, ifelse(count > 4, Inf, count)) {SMOOTH}", {"family": r.cpois()}),
    "sphere": "y ~ s(x, w, bs='sos', k=6)",
    "given-penalties": (f"y {SMOOTH} + g", {"paraPen": {"g": [np.eye(2)]}, "min_sp": [1, 0.1], "method": "P-REML"}),
    "ncv": (f"y {SMOOTH}", {"method": "NCV"}),
}
BAM = {
    "rows": (f"y {SMOOTH} + g", ROWS | {"method": "GCV.Cp", "chunk_size": 16}),
    "ar1": (f"y {SMOOTH}", {"rho": 0.3, "AR_start": np.arange(data.N) % 20 == 0}),
    "nb": (f"count {SMOOTH}", {"family": r.nb(), "select": True}),
    "discrete-constraints": ("y ~ s(x, k=4, pc=1) + ti(x, z, k=3) + s(g, w, bs='sz', k=3)", {"discrete": True}),
    "terms": "y ~ te(x, z, k=3) + s(w, bs='saved_hinge', k=4)",
    "discrete-ar1": (f"y {SMOOTH}", {"rho": 0.3, "discrete": 15}),
    "discrete-terms": ("y ~ g + s(x, by=g, k=4) + te(z, w, k=3) + s(town, bs='re')", {"discrete": True}),
    "discrete-surface": ("amount ~ s(x, z, k=6) + s(w, g, bs='fs', k=3)", {"discrete": 20, "family": r.tw()}),
    "discrete-matrix": ("y ~ s(M, by=L, k=5)", {"data": data.matrices, "discrete": True}),
    "t2": ("y ~ t2(x, z, k=3)", {"outputs": NO_TESTS}),
}
BACKFIT = {
    "rows": ("y ~ s(x, spar=0.8) + g + offset(z)", ROWS),
    "binomial": ("two ~ s(x, 2) + z", {"family": r.binomial}),
    "surface": ("count ~ lo(x, z, span=0.9) + lo(w, degree=2, span=0.8)", {"family": r.poisson}),
    "linear": "y ~ x + g",
    "own-smoothers": ("y ~ kernel(x, width=0.4) + low(z, f=0.8)", {"smoothers": {"kernel": kernel, "low": r.lowess}}),
    "stepped": Kind(stepped),
}
FOLDS = {"nfold": 2, "ncross": 3, "nk": 5}
EARTH = {
    "rows": ("y ~ x + z + g + offset(w / 9)", {"weights": "wt", "subset": "w > 0.2", "keepxy": True}),
    "interactions": ("y ~ x + z + g", {"degree": 2, "linpreds": ["z"], "allowed": first_stays_additive}),
    "responses": ("cbind(y, positive) ~ x + z", {"wp": [1, 2]}),
    "exhaustive": ("y ~ x + z", {"pmethod": "exhaustive", "nk": 7}),
    "classes": ("three ~ x + z + g", {"glm": {"family": r.binomial}}),
    "pairs": ("cbind(wins, losses) ~ x + z", {"glm": {"family": r.binomial("probit")}}),
    "poisson": ("count ~ x + z + g", {"glm": {"family": r.poisson, "maxit": 30}, "nfold": 2, "keepxy": True}),
    "glm-rows": ("count ~ x + z + offset(w / 9)", {"glm": {"family": r.quasipoisson}, "weights": "wt"}),
    "cv": ("y ~ x + z + g", {"pmethod": "cv", "nfold": 2}),
    "mean": ("y ~ x", {"nprune": 1, "Get_leverages": False}),
    "repruned": derived("earth-rows", lambda model: r.update(model, nprune=3)),
    "xy": by_xy("earth", keepxy=True),
    "arrays": by_xy("earth", x=data.array),
    **{
        f"varmod-{method.replace('.', '-')}": ("positive ~ y", FOLDS | {"varmod_method": method})
        for method in ("const", "earth", "power", "power0", "x.lm", "x.earth")
    },
}
NNET = {
    "rows": ("y ~ x + g + grade", ROWS | CONTRASTS | {"skip": True, "decay": 0.01, "Hess": True}),
    "entropy": ("two ~ x + z", CLASSIFY),
    "intervals": ("band ~ x + y", CLASSIFY),
    "mask": ("y ~ x", {"Wts": np.arange(7) / 9, "mask": np.arange(7) != 2, "decay": np.arange(7) / 99}),
    "softmax": Kind(lambda x: r.nnet(x, r.class_ind(mixed().three), size=1, softmax=True, **QUIET), columns("x", "z")),
    "censored": ("cbind(y > 1, y < 2, z > 0) ~ x", CLASSIFY | {"censored": True}),
    "arrays": by_xy("nnet", ["y", "positive"], data.array),
}
MULTINOM = {
    "rows": ("three ~ x + g", ROWS | QUIET | {"Hess": True, "model": True, "decay": 0.1}),
    "two": ("two ~ x + offset(z)", QUIET),
    "counts": ("cbind(wins, losses, count) ~ z", QUIET),
}
PPR = {
    "rows": ("y ~ x + z + g", ROWS | {"max_terms": 2, "model": True, "bass": 3}),
    "responses": ("cbind(y, positive) ~ x + z", {"nterms": 2, "ww": [1, 2], "sm_method": "spline", "df": 3}),
    "xy": by_xy("ppr", sm_method="gcvspline"),
    "arrays": by_xy("ppr", x=data.array, span=0.5),
}
SMALL = {"minsplit": 8, "xval": 3}
RPART = {
    "rows": ("y ~ x + z + g + grade", ROWS | SMALL | {"model": True, "x": True, "cost": [1, 2, 1, 1]}),
    "surrogates": ("y ~ x + z + g + town + event", SMALL | {"data": data.labelled("strings"), "y": False}),
    "parms": ("two ~ x + z + band", SMALL | {"parms": {"split": "information", "prior": [0.6, 0.4]}}),
    "loss": ("three ~ x + z + g", SMALL | {"parms": {"loss": [[0, 1, 2], [1, 0, 1], [2, 1, 0]]}}),
    "ordered": ("grade ~ x + z", {"control": r.rpart_control(minsplit=8, xval=0)}),
    "logical": ("event ~ x + z", {"method": "class", "xval": np.arange(data.N) % 3 + 1}),
    "poisson": ("cbind(positive, count) ~ x + g", SMALL | {"parms": {"shrink": 2}}),
    "exp": ("Surv(positive, event) ~ x + g", SMALL),
    "na-pass": ("y ~ x + z", SMALL | {"data": holes, "subset": "!is.na(y)", "na_action": r.na_pass}),
    "root": ("y ~ x", {"cp": 1}),
    "pruned": derived("rpart-surrogates", lambda tree: r.prune(tree, cp=0.1)),
    "snipped": derived("rpart-loss", lambda tree: r.snip_rpart(tree, [2])),
}
TREE = {
    "rows": ("y ~ poly(z, 2) + x + g + grade", ROWS | {"model": True, "x": True, "minsize": 4}),
    "classes": ("three ~ x + z + g", {"data": holes, "na_action": r.na_pass}),
    "filled": ("two ~ z + g", {"data": holes, "na_action": r.na_tree_replace, "minsize": 4}),
    "pruned": derived("tree-classes", lambda tree: r.prune_misclass(tree, best=2)),
    "light": derived("tree-rows", lambda tree: tree.without_rows()),
    "summary": result("tree-classes", r.summary),
    "sequence": result("tree-classes", r.cv_tree),
}
BOOSTED = {"n_trees": 4, "n_minobsinnode": 2, "interaction_depth": 2, "distribution": "gaussian"}
GBM = {
    "rows": ("y ~ log(x) + z + g + grade + offset(w)", BOOSTED | {"weights": "wt", "train_fraction": 0.8}),
    "folds": ("event ~ x + z + g", BOOSTED | {"distribution": "bernoulli", "cv_folds": 3}),
    "classes": ("three ~ x + g", BOOSTED | {"distribution": "multinomial", "keep_data": False}),
    "cox": ("Surv(positive, event) ~ x + g", BOOSTED | {"distribution": "coxph"}),
    "ranks": ("event ~ x + z", BOOSTED | {"distribution": {"name": "pairwise", "group": "g", "metric": "ndcg"}}),
    "more": derived("gbm-rows", lambda fit: r.gbm_more(fit, 2)),
    "light": derived("gbm-folds", lambda fit: fit.without_rows()),
    "regressor": estimator("GbmRegressor", "y", n_trees=4, n_minobsinnode=2, random_state=1),
}
EVERYTHING = {"ntree": 8, "localImp": True, "proximity": True, "keep_inbag": True}
POOLED = "^(predict new|ntree|getTree|treesize|varUsed)"  # the release pools out-of-bag results wrongly
FOREST = {
    "rows": ("y ~ log(x) + z + g", ROWS | {"ntree": 8, "maxnodes": 4, "replace": False}),
    "everything": ("y ~ x + grade + town", EVERYTHING),
    "classes-everything": ("three ~ x + z + g", EVERYTHING | {"norm_votes": False}),
    "strata": ("two ~ x + z", {"strata": "g", "sampsize": [5, 5, 5], "classwt": [1, 2], "cutoff": [0.43, 0.57]}),
    "roughfix": ("two ~ x + g", {"ntree": 7, "data": holes, "na_action": r.na_roughfix, "random_state": 1}),
    "corr-bias": ("y ~ x + z", {"ntree": 8, "corr_bias": True, "outputs": "^(ntree|getTree|coefs|oob_times)"}),
    "no-forest": ("y ~ x + z", {"ntree": 8, "keep_forest": False}),
    "unsupervised": ("~ x + z + g", {"ntree": 8}),
    "test-set": Kind(lambda d: with_test_set(d, "y", keep_forest=True, proximity=True)),
    "classes-test-set": Kind(lambda d: with_test_set(d, "three", proximity=True)),
    "arrays": by_xy("randomForest", "two", data.array, ntree=7),
    "combined": Kind(lambda d: r.combine(*forests(d, "y ~ x + g")), outputs=POOLED),
    "grown": Kind(lambda d: r.grow(forests(d, "three ~ x + g")[0], 3), outputs=POOLED),
    "tuned": Kind(
        lambda x: r.tuneRF(x, mixed().y, ntreeTry=5, doBest=True, plot=False, maxnodes=2, **QUIET), columns("x", "z")
    ),
}
LOESS = {
    "rows": ("y ~ x", ROWS | {"model": True, "degree": 1}),
    "direct": ("y ~ x + z", {"surface": "direct", "statistics": "exact", "normalize": False}),
    "robust": ("y ~ x + z", {"family": "symmetric", "parametric": "z", "drop_square": "z"}),
}
SPLINE = {
    "weights": Kind(lambda d: r.smooth_spline(d.x.round(1), d.y, w=d.wt, df=4)),
    "cv": Kind(lambda d: r.smooth_spline(d.x, d.y, cv=True, nknots=8, keep_data=False)),
    "arrays": Kind(lambda x: r.smooth_spline(x[:, :2], spar=0.7, cv=np.nan), data.array),
}

SUMMARISED = (
    "lm-rows", "lm-responses", "glm-rows", "gam-rows", "gam-tw", "backfit-rows", "earth-poisson", "earth-varmod-const",
    "nnet-rows", "nnet-classes", "multinom-rows", "ppr-rows", "rpart-loss", "randomForest-strata", "loess-rows",
)  # fmt: skip
RESULTS = {
    **{f"{name}-summary": result(name, r.summary) for name in SUMMARISED},
    **{f"{name}-anova": result(name, r.anova) for name in ("lm-rows", "glm-logit", "gam-rows", "backfit-rows")},
    **{
        f"{name}-comparison": result(name, lambda model: r.anova(r.update(model, ". ~ . - z"), model))
        for name in ("gam-binomial", "multinom-counts", "loess-direct")
    },
    "lm-correlation": result("lm-contrasts", lambda model: r.summary(model, correlation=True)),
    "lm-logLik": result("lm-rows", r.logLik),
    "lm-influence": result("lm-rows", r.influence),
    "lm-prediction": result("lm-rows", lambda model: r.predict(model, se_fit=True)),
    "lm-residuals": result("lm-rows", lambda model: model.residuals),
    "lm-responses-residuals": result("lm-responses", lambda model: model.residuals),
    "lm-formula": result("lm-rows", r.formula),
    "lm-call": result("lm-rows", lambda model: model.call),
    **{
        f"gamm-{function.__name__}": result("gamm-rows", lambda model, function=function: function(model.lme))
        for function in (r.summary, r.intervals, r.VarCorr)
    },
    "gamm-anova": result("gamm-rows", lambda model: model.lme.anova(model.lme)),
    "gamm-gam": result("gamm-rows", lambda model: model.gam),
    "acf-series": alone(lambda d: r.acf(d.y, plot=False)),
    "gam-vcomp": result("gam-random", r.gam_vcomp),
    "gam-smooth": result("gam-te", lambda model: model.smooth[1]),
    "backfit-preplot": result("backfit-rows", r.preplot),
    "glm-nb": Kind(lambda d: r.glm_nb("I(round(exp(x + w))) ~ x + g", d)),
    "glm-nb-profile": result("glm-nb", lambda model: r.profile(model, "x")),
    "glm-nb-known": Kind(lambda d: r.glm("I(round(exp(x + w))) ~ x", d, family=r.negative_binomial(2))),
    "lm-measures": result("lm-rows", r.influence_measures),
    "lm-stepped": Kind(lambda d: r.step(r.lm("y ~ x + z + w + g", d), "~ .^2", trace=0, keep=lambda fit, aic: aic)),
    "backfit-path": result("backfit-stepped", lambda model: model.path),
    "earth-new-summary": result("earth-rows", lambda model: r.summary(model, newdata=mixed()[:9])),
    "earth-evimp": result("earth-rows", r.evimp),
    "earth-varmod": result("earth-varmod-power", lambda model: model.varmod),
    "multinom-confint": result("multinom-counts", r.confint),
    "multinom-wald": result("multinom-two", lambda model: r.summary(model, Wald_ratios=True, correlation=True)),
    "rpart-frame": result("rpart-loss", lambda tree: tree.frame),
    "rpart-rules": result("rpart-loss", r.rpart_rules),
    "randomForest-margin": result("randomForest-strata", r.margin),
    "randomForest-votes": result("randomForest-strata", lambda forest: forest.votes),
    "randomForest-rfcv": alone(lambda d: r.rfcv(d[["x", "z"]], d.y, cv_fold=2, ntree=4)),
    "lowess-curve": alone(lambda d: r.lowess(d.x, d.y)),
    "base-tables": alone(lambda d: [r.table(d.g), r.table(d.g, d.two), r.summary(d.x), r.summary(d[["x", "g"]])]),
    "base-scaled": alone(lambda d: r.scale(d[["x", "z"]])),
    "gam-controls": alone(lambda d: [r.gam_control(), r.glm_control(), r.rpart_control(), r.loess_control()]),
    "glm-families": alone(lambda d: [r.binomial("probit"), r.quasi(r.power(0.5), "mu"), r.Gamma(), r.power(0.25)]),
    "gam-families": alone(lambda d: [r.nb(), r.negbin(2), r.tw(1.5), r.Tweedie(1.2), r.betar(-3), r.scat([5, 1])]),
    "gam-after-its-family": Kind(
        lambda d: {
            "family": (family := r.nb()),
            "control": (control := r.gam_control(maxit=60)),
            "model": r.gam(f"count {SMOOTH}", d, family=family, control=control),
        },
        role="bundle",
    ),
    "glm-after-its-family": Kind(
        lambda d: {"family": (family := r.poisson("sqrt")), "model": r.glm("count ~ x", d, family=family)},
        role="bundle",
    ),
    "rpart-after-its-summary": derived("rpart-exp", lambda tree: {"summary": r.summary(tree), "model": tree}, "bundle"),
}
ESTIMATORS = {
    "gam-regressor": estimator("GamRegressor", "count", terms="s(x, k=4) + g", family=r.nb()),
    "gam-classifier": estimator("GamClassifier", "two", terms="s(x, k=4)", family=r.binomial("probit")),
    "gam-unfitted": Kind(lambda x: estimators.GamRegressor(family=r.tw(), gamma=1.2), role="estimator"),
    "earth-regressor": estimator("EarthRegressor", "y", data.array, degree=2),
    "earth-classifier": estimator("EarthClassifier", "two"),
    "nnet-regressor": estimator("NnetRegressor", "y", size=1, random_state=1),
    "nnet-classifier": estimator("NnetClassifier", "town", size=1, random_state=1),
    "ppr-regressor": estimator("PprRegressor", "y", nterms=1),
    "rpart-regressor": estimator("RpartRegressor", "y"),
    "rpart-classifier": estimator("RpartClassifier", "code", parms={"split": "information"}),
    "rpart-pipeline": Kind(
        lambda x: make_pipeline(StandardScaler(), estimators.RpartRegressor()).fit(x, mixed().y),
        data.array,
        "estimator",
    ),
    "randomForest-regressor": estimator("RandomForestRegressor", "y", ntree=5, random_state=1, importance=True),
    "randomForest-classifier": estimator("RandomForestClassifier", "event", ntree=5, random_state=1),
}
GAMM = {
    "rows": ("y ~ s(x, k=5) + z", {"random": {"g": "~1"}, "correlation": r.corAR1(), "weights": r.varFixed("~wt")}),
    "tensor": (
        "y ~ te(x, z, k=3)",
        {"random": {"g": r.pdDiag("~z")}, "correlation": r.corCAR1(form="~x"), "weights": r.varExp(form="~z")},
    ),
    "exponential": ("y ~ s(x, k=4)", {"correlation": r.corExp(form="~z|g"), "weights": r.varIdent(form="~1|g")}),
    "gaussian": ("y ~ s(x, k=4)", {"correlation": r.corGaus(form="~x + z|g"), "weights": r.varPower(form="~wt")}),
    "counts": ("count ~ s(x, k=4)", {"correlation": r.corCompSymm(form="~1|g"), "family": r.poisson, "verbosePQL": 0}),
}
KINDS = {
    **WITH_OWN_OUTPUTS,
    **of("lm", LM),
    **of("glm", GLM),
    **of("gam", GAM),
    **of("bam", BAM),
    **of("gamm", GAMM),
    **of("backfit", BACKFIT),
    **of("earth", EARTH),
    **of("nnet", NNET),
    **of("multinom", MULTINOM),
    **of("ppr", PPR),
    **of("rpart", RPART),
    **of("tree", TREE),
    **of("randomForest", FOREST),
    **of("gbm", GBM),
    **of("loess", LOESS),
    **of("smooth_spline", SPLINE),
    **{name.replace("_", "-"): from_r(name) for name in ("train_glm", "workflow_recipe")},
    **RESULTS,
    **ESTIMATORS,
}
# The last word of these names says how the file is written.
WRITERS = {
    "joblib": ("gam-te", "earth-pairs", "rpart-rows", "randomForest-strata", "nnet-regressor", "lm-rows-summary"),
    "protocol2": ("gam-tw", "lm-labels-dates", "rpart-parms", "multinom-confint"),
    "protocol5": ("bam-discrete-ar1", "ppr-rows", "randomForest-rows"),
}
KINDS |= {f"{name}-{writer}": KINDS[name] for writer, names in WRITERS.items() for name in names}
