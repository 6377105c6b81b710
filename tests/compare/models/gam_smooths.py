"""Random Gaussian gam and bam models over every kind of smooth, with their predictions and checks."""

import re
import warnings
from dataclasses import replace

import numpy as np

from rflex import gam
from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments, with_missing
from tests.compare.evidence import holds, is_within_rounding, passes
from tests.compare.trial import Trial

LIBRARIES = ["mgcv"]
CURVES = {
    "tp": ["1", "3", "c(2, 0)"],
    "ts": ["1"],
    "cr": [],
    "cs": [],
    "cc": [],
    "ps": ["1", "c(2, 1)", "c(3, 2)", "0", "c(1, 3)"],
    "cp": ["1", "c(2, 1)"],
    "bs": ["c(2, 1)", "c(3, 2, 1)", "c(4, 2)", "c(1, 1)"],
    "ds": ["c(1, 0)", "c(1, 0.5)"],
    "gp": ["1", "4", "5", "-3", "c(2, -1, 1.5)"],
}
NEIGHBOURS = "list(a = 'b', b = c('a', 'c', 'd'), c = c('b', 'e'), d = c('b', 'e'), e = c('c', 'd', 'f'), f = 'e')"

DROPS_SOUND_COLUMNS = """
X <- model.matrix(fit)
fit$method == "GCV" && fit$rank < ncol(X) && kappa(scale(X, FALSE, sqrt(colSums(X^2))), exact = TRUE) < 1e5
"""


def term(function, covariates, arguments):
    return f"{function}({', '.join([*covariates, *(f'{name} = {value}' for name, value in arguments.items())])})"


def curve(rng, data, x):
    bs = pick(rng, "tp", "tp", "cr", *CURVES)
    arguments = {"bs": repr(bs), "k": pick(rng, 6, 7, 8, 10, 12)}
    if CURVES[bs] and rng.random() < 0.4:
        arguments["m"] = pick(rng, *CURVES[bs])
    options = {"by": ["f1", "f2", "z"], "pc": [round(data[x].median(), 2)], "fx": [True], "id": [1]}
    return term("s", [x], arguments | some_arguments(rng, 0.12, options))


def product(rng, x, w):
    function = pick(rng, "te", "te", "ti", "t2")
    options = {"bs": ["'tp'", "'ps'", "c('cr', 'cc')", "c('ts', 'bs')"], "k": [4, "c(6, 4)", "c(4, 5)"]}
    extras = {
        "te": {"np": [False], "by": ["z", "f1"], "fx": ["c(TRUE, FALSE)"]},
        "ti": {"mc": ["c(TRUE, FALSE)"], "by": ["z"]},
        "t2": {"full": [True], "ord": ["c(1, 2)"]},
    }
    return term(function, [x, w], some_arguments(rng, 0.5, options) | some_arguments(rng, 0.15, extras[function]))


def special(rng, x, w):
    return pick(
        rng,
        f"s({x}, {w}, k = {pick(rng, 12, 20, 30)})",
        f"s({x}, {w}, k = 15, bs = {pick(rng, 'ts', 'ds', 'gp')!r})",
        f"s({x}, {w}, k = 15, xt = list(max.knots = 60))",
        f"s({x}, {w}, z, k = 25)",
        f"te({x}, {w}, z, d = c(2, 1), k = c(8, 4))",
        f"te({x}, g, bs = c('cr', 're'))",
        f"s({x}, g, bs = 'fs', k = 5, {pick(rng, 'm = 1', 'm = 2', 'xt = ' + repr('cr'))})",
        f"s(f1, {x}, bs = 'sz', k = 6{pick(rng, '', ', id = 7')})",
        f"s({x}, bs = 'ad', k = 14, m = {pick(rng, 1, 2, 3, 4)})",
        "s(g, bs = 're')",
        "s(g, z, bs = 're')",
        "s(f1, g, bs = 're')",
        f"s(g, bs = 'mrf', xt = list(nb = {NEIGHBOURS}){pick(rng, '', ', k = 4')})",
    )


def draw(rng):
    n = pick(rng, 200, 300, 450)
    data = random_predictors(rng, n, 4, 2, ties=0.15, max_levels=3, kinds=("factor", "factor", "ordered"))
    data["g"] = rng.choice(list("abcdef"), n)
    data = data.astype({"g": "category"}).assign(z=rng.normal(size=n))
    response = random_response(rng, data)
    a, b, c, e = rng.permutation(["x1", "x2", "x3", "x4"])
    terms = pick(rng, [], [curve(rng, data, a)], [curve(rng, data, a)], [curve(rng, data, a), curve(rng, data, e)])
    terms += pick(
        rng,
        [curve(rng, data, b)],
        [product(rng, b, c)],
        [special(rng, b, c)],
        [special(rng, b, c)],
        [f"s({b}, k = 6)", f"s({c}, bs = 'cr', k = 7)", pick(rng, f"te({b}, {c})", f"ti({b}, {c})")],
    )
    terms += [name for name in ("f1", "f2") if f"by = {name}" in "".join(terms) or rng.random() < 0.2]
    arguments = {"method": pick(rng, "'REML'", "'REML'", "'GCV.Cp'", "'ML'")}
    arguments |= some_arguments(rng, 0.12, {"select": [True], "weights": ["w"], "subset": ["z > -1.2"]})
    function = pick(rng, "gam", "gam", "gam", "bam")
    if function == "bam":
        arguments |= {"method": "'fREML'"} | pick(rng, {}, {"chunk.size": "150"}, {"discrete": pick(rng, "TRUE", "60")})
    if rng.random() < 0.1:
        data = with_missing(rng, data, 0.03)
    checks = [
        "value(names(coef(fit)))",
        "value(fitted(fit), 1e-5)",
        "value(predict(fit, new, se.fit = TRUE), 1e-4)",
        pick(
            rng,
            "fit",
            "value(predict(fit, new, type = 'terms', se.fit = TRUE), 1e-4)",
            "value(predict(fit, new, type = 'iterms', se.fit = TRUE), 1e-4)",
            "value(k.check(fit, n.rep = 20), 1e-4)",
            "value(concurvity(fit) + 1, 1e-4)",
        ),
    ]
    return Trial(function, data.assign(w=random_weights(rng, n), y=response), "y", terms, arguments, checks)


def explain(trial, detail):
    call = trial.call()
    if detail.startswith("concurvity") and _is_collinear(trial):
        return "with dependent columns, where R's concurvity is rounding noise"
    if re.search("'(ds|gp)'", call) and _has_wide_covariate(trial):
        return "with a ds or gp covariate in large units, where R loses precision"
    if "t2(" in call and "select" in call:
        return "with select on t2, whose null columns R orders by rounding"
    if "'cs'" in call or "'fs', k = 5, m = 2" in call:
        return "with cs or the default fs, whose null vectors R picks by rounding"
    if any(_is_symmetric(trial.data[name]) for name in set(re.findall(r"s\((x\d), (?:k|bs = 't[ps]')", call))):
        return "with a thin plate spline of symmetric values"
    if detail.startswith("k_check") and any(trial.data[name].duplicated().any() for name in re.findall(r"x\d", call)):
        return "with tied neighbours in k_check"
    if detail.startswith("fitted") and holds(trial, DROPS_SOUND_COLUMNS):
        return "where R drops columns of a well-conditioned matrix"
    if detail.startswith("predict") and _ignores_linked_pc(trial):
        return "where R ignores the pc of a term that shares an earlier one's id"
    if detail.startswith(("fitted", "predict", "rprint")) and is_within_rounding(trial):
        return "where R moves as far with the data's last bits"
    return None


def _ignores_linked_pc(trial):
    """Whether R's coefficients are the same without such a pc, and rflex then agrees with it."""
    later = [term for term in trial.terms if "id = 1" in term][1:]
    terms = [re.sub(r", pc = [^,)]+", "", term) if term in later else term for term in trial.terms]
    plain = replace(trial, terms=terms)
    return (
        terms != trial.terms
        and holds(trial, f"isTRUE(all.equal(coef(fit), coef({plain.call()})))")
        and passes(plain, trial.checks)
    )


def _is_symmetric(column):
    values = np.unique(column.dropna())
    return np.allclose(values + values[::-1], values[0] + values[-1])


def _is_collinear(trial):
    with warnings.catch_warnings(action="ignore"):
        matrix = gam(f"y ~ {' + '.join(trial.terms)}", trial.data).model_matrix().to_numpy()
    return np.linalg.matrix_rank(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300), 1e-9) < matrix.shape[1]


def _has_wide_covariate(trial):
    names = {name for term in trial.terms if re.search("'(ds|gp)'", term) for name in re.findall(r"x\d", term)}
    return trial.data[list(names)].std().max() > 10
