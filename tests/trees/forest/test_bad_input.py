"""Bad input raises an error that names its cause, and doubtful input warns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rflex import (
    MDSplot,
    classCenter,
    combine,
    data,
    getTree,
    importance,
    margin,
    na_roughfix,
    outlier,
    partialPlot,
    plot,
    predict,
    randomForest,
    rfcv,
    rfImpute,
    runif,
    set_seed,
    treesize,
    tuneRF,
)  # fmt: skip

IRIS, CARS, AIR = data("iris"), data("mtcars"), data("airquality")
X, Y = IRIS.iloc[:, :4], IRIS.Species


def classify(frame=IRIS, **options):
    return randomForest("Species ~ .", frame, **{"ntree": 5} | options)


def regress(frame=CARS, formula="mpg ~ .", **options):
    return randomForest(formula, frame, **{"ntree": 5} | options)


REFUSED_FITS = [
    (lambda: regress(AIR, "Ozone ~ ."), "'Ozone' has 37.*na_omit.*na_roughfix"),
    (lambda: regress(AIR, "Ozone ~ .", na_action="na.pass"), "missing values"),
    (lambda: regress(CARS.assign(wt=np.nan), na_action=na_roughfix), "'wt' has only missing"),
    (lambda: regress(CARS.assign(wt=np.inf)), "'wt' is infinite"),
    (lambda: regress(CARS.assign(mpg=CARS.mpg * 1e200)), "rescale"),
    (lambda: randomForest(X.mask(X > 7), Y), "Sepal.Length"),
    (lambda: randomForest(X, Y[:100]), "150 rows but y has 100"),
    (lambda: randomForest(), "formula"),
    (lambda: regress(CARS[:0]), "no rows"),
    (lambda: regress(formula="mpg ~ 1"), "no predictors"),
    (lambda: regress(formula="mpg ~ wt + offset(hp)"), "offset"),
    (lambda: regress(formula="cbind(mpg, hp) ~ wt"), "one response"),
    (lambda: randomForest(X.assign(town=pd.Categorical(np.arange(150) % 54))), "'town' has 54 levels.*unsupervised"),
    (lambda: classify(IRIS[:100]), "'virginica' has no rows.*remove_unused_categories"),
    (lambda: classify(IRIS.assign(Species="one")), "two classes"),
    (lambda: randomForest(X * 0, Y), "no predictor varies"),
    (lambda: classify(maxnodes=1), "maxnodes"),
    (lambda: classify(sampsize=1), "one class only"),
    (lambda: classify(classwt=[1e-300, 1e-300, 1], sampsize=[1, 1, 1]), "no predictor could split"),
    (lambda: classify(ntree=0), "ntree"),
    (lambda: classify(ntree=2.5), "ntree"),
    (lambda: classify(ntrees=5), "did you mean 'ntree'"),
    (lambda: classify(nodesize=-1), "nodesize"),
    (lambda: classify(importance="yes"), "importance"),
    (lambda: classify(n_jobs=0), "n_jobs"),
    (lambda: classify(random_state=-1), "random_state"),
    (lambda: classify(sampsize=151), "sampsize too large"),
    (lambda: classify(sampsize=0.5), "sampsize, a number of rows"),
    (lambda: classify(sampsize=[60, 5, 5]), "sampsize for 'setosa'"),
    (lambda: classify(sampsize=[5, 5]), "sampsize needs one value for each stratum"),
    (lambda: classify(sampsize={"setosa": 5, "rose": 5}), "names of sampsize"),
    (lambda: classify(strata=Y), "strata needs a sampsize"),
    (lambda: classify(strata=[1, 2], sampsize=[1, 1]), "strata has 2 values"),
    (lambda: classify(cutoff=[0.5, 0.5, 0.5]), "cutoff must sum"),
    (lambda: classify(cutoff=[0.5, 0.5, 0]), "cutoff"),
    (lambda: classify(classwt=[1, 2]), "classwt"),
    (lambda: classify(classwt=[1, 2, np.nan]), "classwt"),
    (lambda: classify(corr_bias=True), "corr_bias"),
    (lambda: regress(sampsize=[5, 5]), "sampsize"),
    (lambda: regress(classwt=[1, 2]), "classwt.*regression"),
    (lambda: regress(weights=np.arange(32)), "weights must be positive"),
    (lambda: regress(weights=-np.ones(32)), "weights"),
    (lambda: regress(weights=np.ones(3)), "weights has 3 values"),
    (lambda: regress(weights=np.full(32, np.nan)), "weights"),
    (lambda: randomForest(X, weights=np.ones(150)), "weights.*unsupervised"),
    (lambda: randomForest(X, localImp=True), "localImp.*unsupervised"),
    (lambda: randomForest(X, sampsize=[5, 5]), "sampsize.*unsupervised"),
    (lambda: randomForest(X, xtest=X), "xtest.*unsupervised"),
    (lambda: classify(ytest=Y), "ytest needs xtest"),
    (lambda: classify(xtest=X.mask(X > 7)), "missing values in xtest"),
    (lambda: classify(xtest=X.iloc[:, :3]), "xtest lacks the column 'Petal.Width'"),
    (lambda: classify(xtest=X[:2], ytest=["setosa"]), "ytest has 1"),
    (lambda: classify(xtest=X[:2], ytest=["setosa", None]), "ytest is missing"),
    (lambda: classify(xtest=X[:2], ytest=["setosa", "rose"]), "'rose'"),
    (lambda: regress(xtest=CARS[:2], ytest=["a", "b"]), "ytest must be numbers"),
    (lambda: regress(ntree=1e13), "ntree=10,000,000,000,000"),
    (lambda: randomForest(np.arange(1e6), np.arange(1e6), proximity=True), "proximity for 1,000,000 rows"),
    (lambda: tuneRF("mpg ~ .", CARS), "not a formula"),
    (lambda: tuneRF(X, Y, stepFactor=0.5), "stepFactor"),
    (lambda: rfcv(X, Y, mtry=2), "mtry must be a function"),
    (lambda: rfcv(X, Y, scale="linear"), "step"),
    (lambda: rfcv(X, Y, ntrees=5), "ntree"),
    (lambda: rfImpute("Ozone ~ .", AIR), "'Ozone' has missing"),
    (lambda: rfImpute("mpg ~ .", CARS), "no missing values"),
]
REFUSED_USES = [
    (lambda: predict(regress(), CARS, type="prob"), "'prob'.*regression"),
    (lambda: predict(regress(), data=CARS), "newdata"),
    (lambda: predict(regress(), CARS.drop(columns=["wt", "hp"])), "'hp', 'wt'"),
    (lambda: predict(regress(), CARS.assign(wt=np.inf)), "'wt' is infinite"),
    (lambda: predict(regress(), CARS.assign(wt="heavy")), "'wt'"),
    (lambda: predict(regress(IRIS, "Sepal.Length ~ ."), IRIS.assign(Species="rose")), "'Species' has new level 'rose'"),
    (lambda: predict(randomForest(X, Y, ntree=5), X.mask(X > 7)), "missing values in newdata"),
    (lambda: predict(classify(), IRIS, type="link"), "'response', 'prob'"),
    (lambda: predict(classify(), cutoff=[0.3, 0.3, 0.3]), "cutoff needs newdata"),
    (lambda: predict(classify(), predict_all=True), "predict_all needs newdata"),
    (lambda: predict(classify(), proximity=True), "proximity=True"),
    (lambda: predict(classify(xtest=X), IRIS), "keep_forest=True"),
    (lambda: predict(randomForest(X, ntree=5), X), "unsupervised"),
    (lambda: plot(randomForest(X, ntree=5)), "unsupervised"),
    (lambda: margin(regress()), "margin.*regression"),
    (lambda: outlier(regress(proximity=True)), "outlier.*regression"),
    (lambda: outlier(classify()), "proximity=True"),
    (lambda: outlier(np.ones((2, 3))), "square"),
    (lambda: MDSplot(classify(), Y), "proximity=True"),
    (lambda: classCenter(X, Y, np.eye(3)), "prox has 3"),
    (lambda: importance(regress(), type=1), "importance=True"),
    (lambda: importance(classify(importance=True), 1, "rose"), "'rose'"),
    (lambda: getTree(regress(), 6), "k must be at most 5"),
    (lambda: treesize(CARS), "needs a model from randomForest"),
    (lambda: partialPlot(regress(), CARS, "wtt"), "did you mean 'wt'"),
    (lambda: partialPlot(regress(), CARS, "wt", w=[1, 2]), "w has 2 values"),
    (lambda: partialPlot(classify(), IRIS, "Petal.Width", "rose"), "which_class"),
    (lambda: combine(regress(), classify()), "one type"),
    (lambda: combine(regress(), regress(formula="mpg ~ wt")), "same predictors"),
    (lambda: combine(regress(), regress(CARS[:20])), "32 and 20 rows"),
    (lambda: combine(regress(), regress(CARS[::-1])), "another order"),
    (lambda: combine(randomForest(X, ntree=2), randomForest(X[::-1], ntree=2)), "another order"),
    (lambda: classCenter(X[::-1], Y[::-1], classify(proximity=True).proximity), "different orders"),
    (lambda: partialPlot(regress(IRIS, "Petal.Width ~ ."), IRIS.assign(Species="rose"), "Species"), "levels of the"),
    (lambda: rfImpute(AIR[["Ozone"]], AIR.Temp, data=AIR.Day), "either a formula"),
    (lambda: rfImpute("Temp ~ .", AIR, proximity=False), "proximity cannot"),
    (lambda: na_roughfix(pd.DataFrame({"id": pd.array([2**60 + 1, None], "Int64")})), "'id' has integers too large"),
    (lambda: na_roughfix(pd.DataFrame({"flag": [True, None, False]})), "'flag'"),
]
DOUBTFUL = [
    (lambda: regress(formula="am ~ ."), "five or fewer unique values.*factor"),
    (lambda: regress(mtry=11), "invalid mtry"),
    (lambda: regress(maxnodes=100), "maxnodes exceeds"),
    (lambda: predict(regress(corr_bias=True), CARS), "corr_bias"),
    (lambda: rfcv(X, Y, ntree=3, recursive=True), "recursive"),
]


@pytest.mark.parametrize(("action", "message"), REFUSED_FITS)
def test_refused_fits_leave_the_stream_and_print_nothing(action, message, capsys):
    set_seed(1)
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        action()
    assert runif(1)[0] == pytest.approx(0.2655087)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("action", "message"), REFUSED_USES)
def test_refused_uses(action, message):
    with pytest.raises((ValueError, TypeError), match=message):
        action()


@pytest.mark.parametrize(("action", "message"), DOUBTFUL)
def test_doubtful_input_warns(action, message):
    with pytest.warns(UserWarning, match=message):
        action()


@pytest.mark.filterwarnings("error", "ignore:The response has five")
@pytest.mark.parametrize("state", [None, 1])
def test_degenerate_data_fits(state):
    set_seed(1)
    constant = regress(CARS.assign(mpg=3.0), random_state=state)
    assert constant.mse[-1] == 0 and "% Var explained: NaN" in str(constant)
    one_row = regress(CARS[:1], random_state=state, importance=True)
    assert one_row.predicted.isna().all() and predict(one_row, CARS).eq(21).all()
    assert treesize(regress(CARS.assign(wt=1), "mpg ~ wt", random_state=state)).tolist() == [1] * 5
    assert 0 < classify(ntree=1, random_state=state).predicted.isna().sum() < 150
    assert "error rate: NaN%" in str(classify(replace=False, sampsize=150, random_state=state))


def test_incomplete_new_rows_predict_nan():
    new = IRIS[:3].assign(**{"Petal.Width": [0.2, np.nan, 0.2]})
    fit = classify()
    each = predict(fit, new, predict_all=True, nodes=True)
    for result in (predict(fit, new), predict(fit, new, type="prob").setosa, each.individual[1]):
        assert result.isna().tolist() == [False, True, False]


@pytest.mark.parametrize(("field", "value"), [("left", 0), ("left", 10**6), ("left", -1), ("variable", 4)])
def test_damaged_trees_are_refused(field, value):
    fit = classify()
    nodes = fit.state.trees.nodes.copy()
    nodes[field][0] = value
    fit = type(fit)(replace(fit.state, trees=replace(fit.state.trees, nodes=nodes)))
    with pytest.raises(ValueError, match="damaged"):
        predict(fit, IRIS)
