"""Cross-validation: R's folds, a complete fit on the rest of each, and the scores of the held-out rows."""

import math
from dataclasses import replace

import numpy as np

from rflex.base.random import borrowed_stream
from rflex.base.sampling import sample_positions
from rflex.families.exponential import quasibinomial, quasipoisson
from rflex.families.family import Family
from rflex.linear.irls import irls
from rflex.mars.arguments import Classes, class_boundary
from rflex.mars.glms import GlmProblem, fit_glms
from rflex.mars.passes import fit_mars
from rflex.mars.problem import Problem, Settings, explained
from rflex.mars.state import CrossValidation, Fold, Mars
from rflex.numerics.progress import Progress
from rflex.numerics.threads import parallel_map

# Below this many values of x, a fit is mostly Python, and threads would only wait for one another.
THREADED_SIZE = 10_000


def draw_groups(y: np.ndarray, nfold: int, ncross: int, stratify: bool) -> np.ndarray:
    """R's draws: a permutation of all rows, then a fresh one over the non-zero rows of each response in turn."""
    n = y.shape[1]
    groups = np.empty((ncross, n), dtype=np.int32)
    strata = [np.arange(n), *(map(np.flatnonzero, y) if stratify else ())]
    with borrowed_stream() as stream:
        for repeat in groups:
            for rows in strata:
                if len(rows):
                    repeat[rows] = sample_positions(stream, len(rows), len(rows)) % nfold + 1
    return groups


def cross_validate(
    problem: Problem,
    offset: np.ndarray | None,
    glm: GlmProblem | None,
    settings: Settings,
    groups: np.ndarray,
    nfold: int,
    *,
    n_terms: int | None,
    classes: Classes,
    keeps_fits: bool,
) -> CrossValidation:
    """`n_terms` asks for the curves, up to that size."""
    is_threaded = problem.x.size >= THREADED_SIZE and settings.allowed is None
    is_for_selection = settings.pmethod == "cv"
    fold_settings = settings._replace(nprune=None, n_jobs=1 if is_threaded else settings.n_jobs)
    net, fits, weightless = problem.less(offset), np.empty(groups.shape), np.flatnonzero(groups[0] == 0)
    masks = [(repeat, fold + 1) for repeat in range(len(groups)) for fold in range(nfold)]

    def run(place: tuple[int, int]) -> tuple[Fold, dict[str, np.ndarray]]:
        is_out = groups[place[0]] == place[1]
        inside, outside = np.flatnonzero(~is_out & (groups[0] > 0)), np.flatnonzero(is_out)
        if len(inside) < 2 or not len(outside):
            raise ValueError(f"nfold={nfold} leaves {len(outside)} of {len(is_out)} rows in one fold; use fewer folds")
        train, test = net.take(inside), net.take(outside)
        if glm and glm.is_pair:
            # The totals weigh the fit, but not the scores.
            test = replace(test, weights=None if glm.weights is None else glm.weights[outside])
        mars = fit_mars(train, fold_settings)[0]
        glms = None if glm is None or is_for_selection else fit_glms(glm.take(inside), mars.columns(train.x))
        predicted = mars.predict(test.x)
        fits[place[0], outside] = predicted[0]
        if place[1] == 1 and len(weightless):
            fits[place[0], weightless] = mars.predict(net.x.take(weightless, axis=1))[0]
        scores = {} if n_terms is None else _curves(mars, train, test, n_terms)
        if not is_for_selection:
            y, shift = problem.y[:, outside], 0.0 if offset is None else offset[outside].T
            scores |= _scores(Fold(mars, glms), test, predicted, y, shift, glm and glm.take(outside), classes)
        progress.advance()
        return Fold(mars, glms), scores

    with Progress(len(masks), "earth", unit="fold") as progress:
        results = parallel_map(run, masks, settings.n_jobs if is_threaded else 1)
    if offset is not None:
        fits += offset if offset.ndim == 1 else offset[:, 0]
    tables, curves = {}, {}
    for name in results[0][1]:
        rows = np.array([scores[name] for _, scores in results])
        if name in ("oof", "infold"):
            present = np.count_nonzero(~np.isnan(rows), axis=0)
            means = np.where(2 * present >= len(rows), np.nansum(rows, axis=0) / np.maximum(present, 1), np.nan)
            curves[name] = np.vstack([rows, means])
        else:
            tables[name] = np.vstack([rows, _largest(rows.T) if name == "maxerr" else rows.mean(axis=0)])
    folds = [fold for fold, _ in results]
    return CrossValidation(len(groups), folds, tables, curves, groups, fits if keeps_fits else None)


def _largest(rows: np.ndarray) -> np.ndarray:
    """Each row's value of largest size, with its sign."""
    return rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]


def _mean_squares(part: Problem, values: np.ndarray) -> np.ndarray:
    return (values**2).mean(axis=1) if part.weights is None else values**2 @ part.weights / part.weights.sum()


def _variances(part: Problem) -> np.ndarray:
    shifted = part.y - part.y[:, :1]  # so that a constant response has exactly 0
    return _mean_squares(part, shifted - np.average(shifted, axis=1, weights=part.weights, keepdims=True))


def _rsq(left: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return np.array([explained(*pair) for pair in zip(left.tolist(), totals.tolist())])


def _curves(mars: Mars, train: Problem, test: Problem, n_terms: int) -> dict[str, np.ndarray]:
    curves = {"oof": np.full(n_terms, np.nan), "infold": np.full(n_terms, np.nan)}
    columns = mars.columns(test.x, np.arange(len(mars.dirs)))
    totals, variances = mars.solve(mars.subset(1))[1], _variances(test)
    if not variances.all():
        # An RSq of -Inf at every size would leave nothing to choose by. The fitted rows give the scale instead.
        variances = np.where(variances > 0, variances, _variances(train))
    shares = (np.ones(len(totals)) if train.wp is None else train.wp) / len(totals)
    varies = variances > 0
    for size in range(1, min(n_terms, len(mars.subsets)) + 1):
        terms = mars.subset(size)
        coefficients, rss, _ = mars.solve(terms)
        if varies.any():
            held_out = _rsq(_mean_squares(test, test.y - coefficients.T @ columns[terms]), variances)
            curves["oof"][size - 1] = held_out[varies] @ shares[varies] / shares[varies].sum()
        curves["infold"][size - 1] = _rsq(rss, totals) @ shares
    return curves


def _scores(
    fold: Fold,
    test: Problem,
    predicted: np.ndarray,
    y: np.ndarray,
    offset: np.ndarray | float,
    glm: GlmProblem | None,
    classes: Classes,
) -> dict[str, np.ndarray]:
    """One fold's row of each table. `test` and `predicted` are net of the offset, as for the model's own RSq."""

    def with_mean(values: np.ndarray) -> np.ndarray:
        return np.append(values, values.mean() if test.wp is None else values @ test.wp / len(values))

    scores = {"rsq": with_mean(_rsq(_mean_squares(test, test.y - predicted), _variances(test)))}
    predicted = predicted + offset
    is_scored = glm is not None and (glm.family.is_binomial or glm.family.is_poisson)
    if glm and fold.glms and is_scored:
        predicted = glm.family.linkinv(fold.mars.predict(test.x, np.nan_to_num(fold.glms.coefficients)) + offset)
    errors = _largest(y - predicted)
    scores["maxerr"] = np.append(errors, _largest(errors[None]))
    if classes and len(y) == 1:
        middle = class_boundary(classes)
        scores["class_rate"] = np.full(2, np.mean((y > middle) == (predicted > middle)))
    elif classes:
        truth, chosen = y.argmax(axis=0), predicted.argmax(axis=0)
        rates = [np.mean((truth == level) == (chosen == level)) for level in range(len(y))]
        scores["class_rate"] = np.append(rates, np.mean(truth == chosen))
    if glm and is_scored:
        totals = glm.y.sum(axis=0) if glm.is_pair else None
        rows = [_glm_scores(glm.family, *pair, totals) for pair in zip(y, predicted)]
        scores |= {name: with_mean(np.array([row[name] for row in rows])) for name in rows[0]}
    return scores


def _glm_scores(family: Family, y: np.ndarray, mean: np.ndarray, totals: np.ndarray | None) -> dict[str, float]:
    if family.is_binomial:
        calibrating = quasibinomial()
        shifted = np.where(mean + 1e-5 < 1, mean + 1e-5, 0.99999)
        deviance = -2 * np.mean(y * np.log(mean) + (1 - y) * np.log1p(-mean))
        scores = {"auc": _area_under_curve(y, mean), "deviance": deviance}
    else:
        calibrating, shifted = quasipoisson(), mean
        spread = y.std() * mean.std() if np.ptp(mean) else 0
        correlation = np.mean((y - y.mean()) * (mean - mean.mean())) / spread if spread else math.nan
        scores = {"cor": correlation, "deviance": calibrating.dev_resids(y, mean).mean()}
    x = np.array([np.ones(len(y)), calibrating.linkfun(shifted)]).T
    intercept, slope = irls(x, calibrating.prepare(y, totals), calibrating, warns=False).coefficients
    return scores | {"calib_int": intercept, "calib_slope": slope}


def _area_under_curve(y: np.ndarray, scores: np.ndarray) -> float:
    """The Mann-Whitney statistic, with ties counting a half."""
    positive, negative = scores[y > 0.5], np.sort(scores[y <= 0.5])
    if not (len(positive) and len(negative)):
        return math.nan
    beaten = negative.searchsorted(positive, "left").sum() + negative.searchsorted(positive, "right").sum()
    return float(beaten / (2 * len(positive) * len(negative)))
