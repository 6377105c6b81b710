"""Whatever describes a fit uses the data as it was. `update` alone reads it again."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import rflex
from rflex import backfit, coef, data, earth, fitted, grow, lm, nobs, plotmo, randomForest, step_Gam, termplot, update


def curves(fit):
    plotmo(fit, trace=-1, degree2=False, pt_col=1, jitter=0)
    drawn = [line.get_xydata().tolist() for panel in plt.gcf().axes for line in panel.lines]
    drawn += [points.get_offsets().tolist() for panel in plt.gcf().axes for points in panel.collections]
    plt.close("all")
    return drawn


@pytest.mark.parametrize("model", ["lm", "gam", "earth", "rpart"])
@pytest.mark.parametrize("as_dict", [False, True])
def test_plotmo_draws_the_data_of_the_fit(model, as_dict):
    trees, chosen = data("trees"), np.arange(31) > 2
    trees = {name: trees[name].to_numpy(copy=True) for name in trees} if as_dict else trees
    fit = getattr(rflex, model)("Volume ~ log(Girth) + Height", trees, subset=chosen)
    before = curves(fit)
    trees["Girth"] *= 100
    trees["Volume"] *= 2
    chosen[:] = chosen[::-1].copy()
    assert curves(fit) == before


def test_an_array_is_kept_or_else_watched():
    for n_rows in 100, 70_000:
        x = np.random.default_rng(1).random((n_rows, 2))
        fit = earth(x, x.sum(axis=1), nk=5)
        before = curves(fit)
        x[1, 0] += 100
        if n_rows == 100:
            assert curves(fit) == before
        else:
            with pytest.raises(ValueError, match="changed since"):
                plotmo(fit)


def test_termplot_draws_the_data_of_the_fit():
    cars = data("cars")
    fit = lm("dist ~ poly(speed, 2)", cars)
    before = termplot(fit, plot=False).speed
    cars.loc[:10, "speed"] = 1
    assert termplot(fit, plot=False).speed.equals(before)


def test_grow_adds_trees_of_the_same_data():
    trees = data("trees")
    fit = randomForest("Volume ~ .", trees, ntree=5, random_state=1)
    before = rflex.predict(grow(fit, 5), data("trees"))
    trees["Volume"] *= 100
    trees["guess"] = trees.Volume
    assert rflex.predict(grow(fit, 5), data("trees")).equals(before)


def test_step_compares_models_of_the_same_data():
    trees, scope = data("trees"), ["~ 1 + Girth + s(Girth, 3)", "~ 1 + Height"]
    fit = backfit("Volume ~ Girth", trees)
    before = fitted(step_Gam(fit, scope, trace=False))
    trees["Volume"] /= 100
    assert fitted(step_Gam(fit, scope, trace=False)).equals(before)


def test_update_reads_the_data_as_it_is_now():
    cars = data("cars")
    fit, pruned = lm("dist ~ speed", cars), earth("dist ~ speed", cars)
    cars["speed"] *= 2
    assert coef(update(fit)).equals(coef(lm("dist ~ speed", cars)))
    assert coef(update(pruned, nprune=3)).equals(coef(earth("dist ~ speed", cars, nprune=3)))
    cars = cars.assign(square=cars.speed**2)
    assert len(coef(update(fit, ". ~ . + square"))) == 3


def test_update_asks_which_table_is_meant():
    cars = data("cars")
    fit = lm("dist ~ speed", cars)
    cars = cars[:20]
    with pytest.raises(ValueError, match="'cars' now holds other data.*data="):
        update(fit, ". ~ 1")
    assert nobs(update(fit, ". ~ 1", data=cars)) == 20
