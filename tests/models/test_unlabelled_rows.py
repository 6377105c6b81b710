"""Rows without labels give results without labels, with the values that labelled rows give."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rflex as rf
from tests.models.catalogue import COMPANIONS, EVERY_MODEL, SIX, fit, fit_xy, frame

pytestmark = pytest.mark.filterwarnings("ignore")

D = frame(60).set_axis(range(1, 61))
D = D.assign(g=D.g.astype(str), b=np.where(D.y > 1, "yes", "no"))
GAPS = D.assign(x=D.x.mask(D.index == 5))
TABLES = {"dict": lambda d: {name: d[name].to_numpy() for name in d}, "polars": pl.from_pandas}
TABLES["pyarrow"] = lambda d: pa.Table.from_pandas(d, preserve_index=False)
as_dict = TABLES["dict"]


def assert_unlabelled_twin(bare, labelled):
    if isinstance(labelled, dict):
        for name in labelled:
            assert_unlabelled_twin(bare[name], labelled[name])
    elif isinstance(labelled, pd.Series | pd.DataFrame):
        assert isinstance(bare, np.ndarray | pd.Categorical), type(bare)
        assert isinstance(bare, pd.Categorical) == (str(getattr(labelled, "dtype", "")) == "category")
        assert pd.DataFrame(np.asarray(bare)).equals(pd.DataFrame(np.asarray(labelled)))
        assert getattr(bare, "attrs", {}).keys() == labelled.attrs.keys()
        for name in getattr(labelled, "columns", ()):
            if isinstance(name, str):
                np.testing.assert_array_equal(bare[name], labelled[name])


def results(model, new):
    found = {}
    for kind in ("link", "response", "terms", "lpmatrix", "class", "prob", "vote", "matrix", "raw", "earth"):
        for options in ({}, {"se_fit": True}, {"interval": "confidence"}):
            for rows in (None, new):
                found[f"{kind} {options} {rows is None}"] = lambda k=kind, o=options, r=rows: model.predict(
                    r, type=k, **o
                )
    for kind in ("working", "pearson", "deviance", "partial", "delever"):
        found[kind] = lambda kind=kind: rf.residuals(model, type=kind)
    for name in ("predict", "fitted", "residuals", "hatvalues", "cooks_distance", "rstandard", "rstudent", "influence"):
        found[name] = lambda name=name: getattr(rf, name)(model)
    found |= {"new": lambda: model.predict(new), "matrix": lambda: rf.model_matrix(model)}
    found |= {"called": lambda: model.residuals(), "outlier": lambda: rf.outlier(model)}
    found |= {"details": lambda: model.predict(new, predict_all=True, proximity=True, nodes=True)}
    found |= {"xpred": lambda: rf.xpred_rpart(model), "mds": lambda: rf.MDSplot(model)}
    return found


def assert_same_but_for_labels(make, data=D, table=as_dict):
    labelled, bare = make(data), make(table(data))
    compared = 0
    for wanted, got in zip(results(labelled, data).values(), results(bare, table(data)).values()):
        try:
            rf.set_seed(1)
            expected = wanted()
        except (TypeError, ValueError, NotImplementedError, AttributeError):
            continue  # this model has no such result
        rf.set_seed(1)
        assert_unlabelled_twin(got(), expected)
        compared += 1
    assert compared >= 3
    for name in set(dir(labelled)) - {"model", "data"}:
        value = None if name.startswith("_") else getattr(labelled, name, None)
        if isinstance(value, pd.Series | pd.DataFrame) and value.index.equals(labelled.rows.index):
            assert_unlabelled_twin(getattr(bare, name), value)
    assert str(rf.summary(bare)).count("\n") == str(rf.summary(labelled)).count("\n")
    assert not isinstance(pickle.loads(pickle.dumps(bare)).predict(), pd.Series | pd.DataFrame)
    plt.close("all")


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_regressions(model):
    assert_same_but_for_labels(lambda d: fit(model, d))


@pytest.mark.parametrize("model", sorted({*SIX, *COMPANIONS} - {"earth"}))
def test_padded_rows(model):
    assert_same_but_for_labels(lambda d: fit(model, d, na_action="na.exclude"), GAPS)


@pytest.mark.parametrize("table", ["polars", "pyarrow"])
def test_other_tables(table):
    assert_same_but_for_labels(lambda d: fit("lm", d), table=TABLES[table])


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        ("rpart", "g ~ y + x", {}),
        ("randomForest", "g ~ y + x", {"proximity": True, "keep_inbag": True, "localImp": True}),
        ("nnet", "g ~ y + x", {"linout": None}),
        ("multinom", "g ~ y + x", {"trace": False}),
        ("earth", "g ~ y + x", {}),
        ("earth", "b ~ z + x", {"glm": {"family": "binomial"}}),
        ("earth", "y ~ z + x", {"nfold": 3, "ncross": 3, "varmod_method": "lm"}),
        ("glm", "b ~ x", {"family": "binomial", "weights": np.arange(60) % 3}),
        ("lm", "cbind(y, z) ~ x", {}),
        ("ppr", "cbind(y, z) ~ x + g", {}),
        ("loess", "y ~ x", {}),
    ],
)
def test_other_responses(model, formula, options):
    assert_same_but_for_labels(lambda d: fit(model, d, formula, **options))


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_plots_take_unlabelled_fits(model):
    fitted = fit(model, as_dict(D))
    draw = [rf.plot, rf.plotmo]
    draw += [lambda m: rf.termplot(m, se=True, partial_resid=True)] * (model in ("gam", *COMPANIONS))
    draw += [rf.gam_check, lambda m: rf.vis_gam(m, view=["x", "z"], se=1)] * (model == "gam")
    for function in draw:
        plt.close("all")
        function(fitted)
        assert plt.gcf().axes
    plt.close("all")


@pytest.mark.parametrize("model", ["earth", "nnet", "ppr", "randomForest"])
def test_labels_come_from_whichever_input_has_them(model):
    x = D[["x", "z"]].to_numpy()
    fitted = fit_xy(model, x, D.y)
    assert rf.predict(fitted).index.equals(D.index)
    assert type(rf.predict(fitted, x)) is np.ndarray
    assert type(rf.predict(fit_xy(model, x, D.y.to_numpy()))) is np.ndarray


def test_weights_and_masks_bring_labels():
    assert rf.fitted(rf.lm("y ~ x", as_dict(D), weights=D.x)).index.equals(D.index)
    assert rf.fitted(rf.lm("y ~ x", as_dict(D), subset=D.x > 1)).index.equals(D.index[D.x > 1])


def test_a_factor_in_preplot_has_the_labels_of_its_rows():
    assert rf.preplot(fit("backfit", D))["g"].x.index.equals(D.index)


def test_the_error_on_ozone():
    ozone = rf.data("ozone")
    x = ozone.drop(columns="upo3").to_numpy()
    model = rf.earth(x, ozone.upo3)
    assert ((ozone.upo3 - rf.predict(model, x)) ** 2).mean() == pytest.approx(model.rss / len(ozone))


def test_vectors():
    x = D.x.to_numpy()
    assert_unlabelled_twin(rf.factor(D.g.tolist()), rf.factor(D.g))
    assert_unlabelled_twin(rf.cut(pl.Series(x), 3), rf.cut(D.x, 3))
    assert_unlabelled_twin(rf.cut(x, 3, labels=False), rf.cut(D.x, 3, labels=False))
    assert_unlabelled_twin(rf.class_ind(D.g.tolist()), rf.class_ind(D.g))
    assert_unlabelled_twin(rf.residuals(rf.smooth_spline(x, D.y.tolist())), rf.residuals(rf.smooth_spline(x, D.y)))


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_tables_keep_their_kind(table):
    assert_unlabelled_twin(rf.scale(table(D[["x", "z"]])), rf.scale(D[["x", "z"]]))
    gaps = GAPS.assign(g=GAPS.g.mask(GAPS.index == 9))
    for function in (rf.na_roughfix, rf.na_omit, lambda d: rf.rfImpute("y ~ x + g", d, iter=1, ntree=5)):
        rf.set_seed(1)
        got = function(table(gaps))
        rf.set_seed(1)
        assert type(got) is type(table(gaps))
        assert rf.coef(rf.lm("y ~ x + g", got)).equals(rf.coef(rf.lm("y ~ x + g", function(gaps))))
    with pytest.raises(ValueError, match="2 of 60"):
        rf.na_fail(table(gaps))


def test_a_labelled_matrix():
    p = rf.predict(rf.rpart("b ~ x + z", D), as_dict(D))
    assert p.dimnames == [None, ["no", "yes"]]
    for same in (p, p.copy(), pickle.loads(pickle.dumps(p)), p[:60]):
        np.testing.assert_array_equal(same["yes"], np.asarray(p)[:, 1])
    assert p[3, "yes"] == p[3, 1]
    assert str(p[:2]).split()[:3] == ["no", "yes", "[1,]"]
    with pytest.raises(KeyError, match="maybe"):
        p["maybe"]


def test_labelled_matrices_are_read_by_name():
    scaled = rf.scale(as_dict(D[["x", "z"]]))
    net = fit_xy("nnet", scaled, rf.class_ind(D.g.tolist()))
    np.testing.assert_array_equal(net.predict(scaled)["b"], net.predict({"z": scaled["z"], "x": scaled["x"]})["b"])
    assert rf.predict(rf.lm("z ~ x", scaled), type="terms").constant == pytest.approx(0)


def test_margins_and_glms_of_unlabelled_fits():
    assert rf.margin(fit("randomForest", as_dict(D), "g ~ y")).equals(rf.margin(fit("randomForest", D, "g ~ y")))
    bare, labelled = (fit("earth", d, "b ~ z + x", glm={"family": "binomial"}) for d in (as_dict(D), D))
    assert rf.coef(bare.glm_list[0]).equals(rf.coef(labelled.glm_list[0]))
