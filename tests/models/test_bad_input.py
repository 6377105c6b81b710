"""Bad and awkward input, as one table across the models and `predict`.

A row is an action, and for each model the outcome: a pattern that its error must match, or a check of its result.
The arguments that belong to one model are tested in that model's folder.
"""

import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import rflex
from rflex import na_exclude, na_omit, predict, runif, set_seed
from tests.models.catalogue import SIX, N, assert_same_predictions, changed, fit, fit_xy, frame

D = frame()
NEW = frame(6, seed=2)
RF = "randomForest"
XY = ("earth", "nnet", "ppr", RF)
CLASSES = D.assign(y=pd.cut(D.y, 3, labels=["low", "mid", "top"], ordered=False))
TABLE = []


def row(name, action, usual=None, only=SIX, **special):
    outcomes = {model: special.get(model, usual) for model in only}
    TABLE.extend(pytest.param(model, action, outcome, id=f"{name}-{model}") for model, outcome in outcomes.items())


def fitting(data, formula="y ~ X + z + g", **arguments):
    return lambda model: fit(model, data, formula, **arguments)


def classifying(data, **arguments):
    return lambda model: fit(model, data, linout=None, **arguments)


def predicting(new, data=D, formula="y ~ X + z + g", **arguments):
    return lambda model: predict(fit(model, data, formula), new, **arguments)


def rows(count):
    def check(model, result, _):
        assert len(predict(result)) == count

    return check


def as_clean(data=D, formula="y ~ X + z + g", new=NEW, own_new=None):
    def check(model, result, _):
        assert_same_predictions(
            predict(result, new if own_new is None else own_new), predict(fit(model, data, formula), new)
        )

    return check


def predicts_as_clean(new=NEW, data=D):
    return lambda model, result, _: assert_same_predictions(result, predict(fit(model, data), new))


def warns(pattern, then=None):
    def check(model, result, caught):
        assert [message for message in caught if pattern in message], caught
        if then:
            then(model, result, caught)

    return check


def finite(model, result, _):
    assert np.isfinite(predict(result, NEW)).all(axis=None)


def constant(value):
    return lambda model, result, _: np.testing.assert_allclose(predict(result, D[:3]), value, atol=1e-3)


def missing_at(*positions):
    def check(model, result, _):
        assert len(result) == len(NEW)
        assert np.flatnonzero(pd.isna(np.asarray(result))).tolist() == list(positions)

    return check


def stops_on_na(column):
    return dict.fromkeys(("earth", RF), f"missing values in object: '{column}' has 1")


# Missing and infinite values
row("na-response", fitting(changed(D, "y", np.nan)), rows(N - 1), **stops_on_na("y"))
for marker in (np.nan, None):
    row(f"{marker}-predictor", fitting(changed(D, "z", marker)), rows(N - 1), rpart=rows(N), **stops_on_na("z"))
row(
    "na-nullable",
    fitting(changed(D.astype({"z": "Float64"}), "z", pd.NA)),
    rows(N - 1),
    rpart=rows(N),
    **stops_on_na("z"),
)
MASKED = dict(D.items()) | {"z": np.ma.array(D.z, mask=D.index == 4)}
row("na-masked", fitting(MASKED), rows(N - 1), rpart=rows(N), **stops_on_na("z"))
row("na-arrow", fitting(pa.table(changed(D, "z", np.nan))), rows(N - 1), rpart=rows(N), **stops_on_na("z"))
row("na-forest-advice", fitting(changed(D, "z", np.nan)), "na_omit.*na_roughfix", only=[RF])
row(
    "na-weights",
    fitting(changed(D.assign(w=1.0), "w", np.nan), weights="w"),
    rows(N - 1),
    **dict.fromkeys(("earth", "rpart", RF), "weights"),
)
row("na-unused", fitting(D.assign(u=np.nan)), as_clean())
row(
    "na-subtracted",
    fitting(changed(D.assign(u=1.0), "u", np.nan), "y ~ . - u"),
    rows(N - 1),
    only=["gam", "nnet", "ppr"],
)
row("all-na-predictor", fitting(D.assign(z=np.nan)), "'z'", rpart=rows(N))
row("na-omit", fitting(changed(D, "y", np.nan), na_action=na_omit), rows(N - 1), earth="dropna")
row("na-exclude", fitting(changed(D, "y", np.nan), na_action=na_exclude), rows(N), earth="dropna")
row(
    "nan-from-log",
    fitting(D, "y ~ X + log(z)"),
    warns(f"log(z) in {(D.z < 0).sum()} rows", rows((D.z > 0).sum())),
    only=["gam", "nnet", "ppr"],
)
row("inf-response", fitting(changed(D, "y", -np.inf)), "response 'y' is infinite in row 4")
row("inf-predictor", fitting(changed(D, "z", np.inf)), "'z' is infinite", rpart=rows(N))
row("na-in-x", lambda model: fit_xy(model, changed(D, "z", np.nan)[["x", "z"]], D.y), "'z'", only=XY)

# Size and degeneracy
row("empty-frame", fitting(D[:0]), "no rows")
row("empty-subset", fitting(D, subset="x > 99"), "subset selects no rows")
row("one-row", fitting(D[:1], "y ~ X + z"), rows(1), gam="unique|distinct|rows", earth="row|case")
row("four-rows", fitting(D[:4], "y ~ X + z"), rows(4), gam="fewer unique covariate combinations")
row("two-rows", fitting(D[:2], "y ~ X + z"), "too few rows", only=["ppr"])
row(
    "constant-response",
    fitting(D.assign(y=2.0)),
    constant(2),
    earth=warns("scale", constant(2)),
    randomForest=warns("unique", constant(2)),
)
row("constant-predictor", fitting(D.assign(z=1.0)), finite)
row("constant-in-smooth", fitting(D.assign(x=1.0)), "unique", only=["gam"])
row("all-constant", fitting(D.assign(x=1.0, z=2.0), "y ~ X + z"), finite, gam="unique", ppr="varies")
row("all-constant-classes", classifying(CLASSES.assign(x=1.0, z=2.0), formula="y ~ x + z"), "varies", only=[RF])
row("identical-columns", fitting(D.assign(z2=D.z), "y ~ X + z + z2"), rows(N))
row("no-predictors", fitting(D, "y ~ 1"), "no predictors", gam=constant(D.y.mean()), ppr=constant(D.y.mean()))
row("response-on-right", fitting(D, "y ~ X + z + g + y"), warns("was dropped", as_clean()), gam="response")
for size in (1e200, 1e-200):
    row(f"predictor-{size}", fitting(D.assign(z=D.z * size)), "'z'.*rescale", rpart=rows(N), randomForest=rows(N))
    row(f"response-{size}", fitting(D.assign(y=D.y * size)), "'y'.*rescale")
row(
    "far-from-zero",
    fitting(D.assign(z=1.7e9 + 1e3 * D.z)),
    rows(N),
    gam=lambda model, result, _: np.testing.assert_allclose(predict(result), predict(fit(model, D)), atol=1e-3),
    nnet=warns("fitted values"),
)

# Column types
row("strings", fitting(D.astype({"g": str})), as_clean())
row(
    "strings-in-smooth",
    fitting(D.astype({"g": str}), "y ~ s(x, by=g) + s(g, bs='re')"),
    as_clean(formula="y ~ s(x, by=g) + s(g, bs='re')"),
    only=["gam"],
)
row("numbers-as-text", fitting(changed(D.astype({"z": str}), "z", "?")), r"'z' holds numbers as text.*'\?'.*to_numeric")
row("decimal-commas", fitting(D.assign(z=D.z.round(2).astype(str).str.replace(".", ","))), "'z' holds numbers as text")
row("response-as-text", fitting(D.astype({"y": str})), "'y' holds numbers as text")
row("stray-space", fitting(changed(D, "g", "a ")), "'g' holds .*'a '.*strip")
row("two-unicode-forms", fitting(changed(D.assign(g="é"), "g", "e\u0301")), "look alike")
row("wrong-separator", fitting(pd.DataFrame({"y;x;z;g": ["1;2;3;a"]})), "wrong separator")
row("identifier", fitting(D.assign(id=[f"p{i}" for i in range(N)]), "y ~ ."), "'id'.*- id")
row("one-level", fitting(D.assign(g="a")), "2 or more levels.*'g'", rpart=rows(N), randomForest=rows(N))
UNUSED = D.assign(g=D.g.cat.add_categories("d"))
row("unused-level", fitting(UNUSED), finite, gam=as_clean())
row(
    "logical-objects",
    fitting(D.assign(z=(D.z > 0).astype(object))),
    as_clean(D.assign(z=D.z > 0), new=NEW.assign(z=NEW.z > 0)),
)
row(
    "numeric-categories",
    fitting(D.assign(g=D.g.cat.rename_categories([5, 7, 9]))),
    as_clean(own_new=NEW.assign(g=5 + 2 * NEW.g.cat.codes)),
)
row("dates", fitting(D.assign(z=pd.date_range("2020", periods=N))), r"'z' holds dates.*\.dt\.days")
row("durations", fitting(D.assign(z=pd.to_timedelta(D.x, "D"))), "'z' holds dates, times or durations")
row(
    "subtracted-date",
    fitting(D.assign(day=pd.date_range("2020", periods=N)), "y ~ . - day"),
    as_clean(formula="y ~ x + z + g"),
)
row("complex", fitting(D.assign(z=D.z + 1j)), "'z' holds complex")
row("lists", fitting(D.assign(z=[[1]] * N)), "'z' holds lists")
row("mixed-objects", fitting(changed(D, "z", "n/a")), "'z' mixes strings such as 'n/a'")
row("decimals", fitting(D.assign(z=[Decimal(z) for z in D.z])), as_clean())
row("nullable-dtypes", fitting(D.astype({"g": "string", "z": "Float64"})), as_clean())
row("arrow-dtypes", fitting(pa.table(D).to_pandas(types_mapper=pd.ArrowDtype)), as_clean())
REVERSED = D.assign(g=D.g.cat.reorder_categories(["c", "b", "a"]))
row("arrow-dictionary", fitting(pa.table(REVERSED)), as_clean(REVERSED))
row(
    "polars-enum",
    fitting(pl.from_pandas(D).cast({"g": pl.String}).cast({"g": pl.Enum(["c", "b", "a"])})),
    as_clean(REVERSED),
)
row("polars-categorical", fitting(pl.from_pandas(REVERSED)), as_clean())
SMALL = D.assign(z=(40 * D.x[::-1].to_numpy()).astype(np.uint8))
row("small-integers", fitting(SMALL, "y ~ X + I(z^2)"), as_clean(SMALL.astype({"z": float}), "y ~ X + I(z^2)"))
row(
    "odd-memory",
    fitting({"y": D.y.to_numpy().astype(">f8"), "x": D.x.to_numpy().repeat(2)[::2], "z": D.z.to_numpy(), "g": D.g}),
    as_clean(),
)
for name, data in {
    "sparse": scipy.sparse.eye(3),
    "cube": np.ones((2, 2, 2)),
    "file": "d.csv",
    "ragged": {"y": [1, 2], "x": [1, 2, 3]},
}.items():
    row(f"data-{name}", fitting(data), "data must be a pandas, polars or pyarrow")
row("x-sparse", lambda model: fit_xy(model, scipy.sparse.eye(N).tocsr(), D.y), "dense matrix", only=XY)

# The response
row("factor-response", classifying(CLASSES), rows(N), gam="family=binomial", ppr="factor|numeric")
row("string-response", classifying(CLASSES.astype({"y": str})), rows(N), gam="family=binomial", ppr="factor|numeric")
row("three-levels-binomial", classifying(CLASSES, family="binomial"), warns("'low'"), only=["gam"])
row(
    "logical-response",
    fitting(D.assign(y=D.y > 1)),
    finite,
    ppr="logical|numeric",
    randomForest=warns("factor(y)", finite),
)
row("one-class", classifying(D.assign(y="k")), "two (or more )?classes", only=["nnet", "rpart", RF])
EMPTY_CLASS = CLASSES.assign(y=CLASSES.y.cat.add_categories("none"))
row(
    "empty-class",
    classifying(EMPTY_CLASS),
    finite,
    only=["earth", "nnet", "rpart", RF],
    nnet=warns("none"),
    randomForest="remove_unused_categories",
)
row("binomial-range", fitting(D, family="binomial"), "0.*1", only=["gam"])
row("poisson-range", fitting(D, family="poisson"), "negative", only=["gam"])
row("needs-linout", fitting(D, linout=None), "linout=True", only=["nnet"])

# Names, index and formula
row("unknown-name", fitting(D, "y ~ X + zz"), "'zz' not found.*did you mean 'z'")
row("function-as-name", fitting(D, "y ~ X + frame"), "'frame' not found")
row("padded-name", fitting(D.rename(columns={"z": " z"})), "' z' has stray characters")
for name in ("net income", "größe", "class", "Solar.R", 7):
    renamed = {"columns": {"z": name}}
    row(f"named-{name}", fitting(D.rename(**renamed), f"y ~ X + `{name}` + g"), as_clean(own_new=NEW.rename(**renamed)))
row("duplicate-names", fitting(pd.concat([D, D.z], axis=1)), "2 columns named 'z'")
row(
    "duplicate-unused-names",
    fitting(pd.concat([D, D.z, D.z], axis=1, keys=None).set_axis([*D, "u", "u"], axis=1)),
    as_clean(),
)
for name, index in {"repeated": pd.Index([1] * N), "multi": pd.MultiIndex.from_arrays([D.g, D.index[::-1]])}.items():
    row(
        f"index-{name}",
        fitting(D.set_axis(index)),
        lambda _, result, __, index=index: pd.testing.assert_index_equal(predict(result).index, index),
    )
row("labels-in-repeated-index", fitting(D.set_axis([1] * N), subset=[1]), "duplicates")
row("dot", fitting(D, "y ~ ."), as_clean(formula="y ~ x + z + g"))
row("interaction", fitting(D, "y ~ X + z * g"), finite, rpart="interaction", randomForest=as_clean())
row("offset", fitting(D, "y ~ X + offset(z)"), finite, **dict.fromkeys(("nnet", "ppr", RF), "offset"))
row("transformed", fitting(D, "y ~ log(x) + poly(z, 2)"), finite)
row("dollar", lambda model: predict(fit(model, None, "DOLLAR$y ~ DOLLAR$x"), NEW), "not a column of newdata")

# Weights and subset
ONES = np.ones(N)
row("negative-weight", fitting(D, weights=np.r_[-1, ONES[1:]]), "weights must not be negative")
row("infinite-weight", fitting(D, weights=np.r_[np.inf, ONES[1:]]), "'weights' is infinite")
row("some-zero-weights", fitting(D, weights=np.r_[0, ONES[1:]]), finite, randomForest="positive")
row("all-zero-weights", fitting(D, weights=0 * ONES), "weights are zero")
row("short-weights", fitting(D, weights=ONES[:60]), "60.*120")
row("single-weight", fitting(D, weights=2), "1 values.*120")
row("shuffled-weights", fitting(D, weights=D.x[::-1]), "another index.*to_numpy.*reindex")
row("shuffled-subset", fitting(D, subset=(D.x > 1)[::-1]), "another index")
row("shuffled-y", lambda model: fit_xy(model, D[["x", "z"]], D.y[::-1]), "another index", only=XY)
row("short-subset", fitting(D, subset=[True, False]), "2 values.*120")
row(
    "na-subset",
    fitting(changed(D.assign(u=1.0), "u", np.nan), subset="u > 0"),
    rows(N - 1),
    earth="missing",
    randomForest="missing",
)
row("unknown-label", fitting(D, subset=[*range(100), 999]), "999")

# Prediction
row("new-na", predicting(changed(NEW, "x", np.nan)), missing_at(4), rpart=missing_at())
row(
    "new-inf",
    predicting(changed(NEW, "z", np.inf)),
    "'z' is infinite",
    earth=lambda _, result, __: np.isfinite(result[:4]).all(),
    rpart=missing_at(),
)
row("new-empty", predicting(NEW[:0]), predicts_as_clean(NEW[:0]))
row("new-lacks-columns", predicting(NEW[["g"]]), "'x'.*'z'|'z'.*'x'")
row(
    "new-reordered",
    predicting(NEW[["g", "z", "x"]].assign(extra="?", g=NEW.g.cat.reorder_categories(["c", "a", "b"]))),
    predicts_as_clean(),
)
ORDERED = D.assign(g=D.g.cat.as_ordered())
LAST = NEW[NEW.g != "a"]
row(
    "new-fewer-ordered-levels",
    predicting(LAST.assign(g=LAST.g.cat.remove_unused_categories().cat.as_ordered()), ORDERED),
    predicts_as_clean(LAST, ORDERED),
)
row("new-strings", predicting(NEW.astype({"g": str})), predicts_as_clean())
row("new-level", predicting(changed(NEW, "g", "q")), "'g' has new level 'q'")
row("new-declared-level", predicting(NEW.assign(g=NEW.g.cat.add_categories("q"))), predicts_as_clean())
row("new-level-without-rows", predicting(NEW.assign(g="d"), UNUSED), missing_at(), gam="new level 'd'")
row("new-subtracted", predicting(NEW.assign(id="new"), D.assign(id=list("uv") * 60), "y ~ . - id"), missing_at())
row("new-text-for-numbers", predicting(NEW.astype({"z": str})), "'z' held numbers")
row("new-numbers-for-factor", predicting(NEW.assign(g=1)), "'g' held text or a factor")
row("new-series", predicting(NEW.iloc[0]), predicts_as_clean(NEW[:1]))
row("new-scalars", predicting(NEW.iloc[0].to_dict()), predicts_as_clean(NEW[:1]))
row("new-as-data", lambda model: predict(fit(model, D), data=NEW), "newdata")
row("unknown-type", predicting(NEW, type="nonsense"), "type", only=[model for model in SIX if model != "ppr"])


def same_as_in_order(model, result, _):
    assert_same_predictions(result, predict(fit_xy(model, D[["x", "z"]], D.y), NEW[["x", "z"]].to_numpy()))


row(
    "xy-by-name",
    lambda model: predict(fit_xy(model, D[["x", "z"]], D.y), NEW[["z", "y", "x"]]),
    same_as_in_order,
    only=XY,
)
row(
    "xy-width",
    lambda model: predict(fit_xy(model, D[["x", "z"]], D.y), np.ones((2, 3))),
    "3 columns.*2 predictors",
    only=XY,
)

# Arguments
row("misspelt", fitting(D, wieghts=ONES), "did you mean 'weights'")
row("xy-lengths", lambda model: fit_xy(model, D[["x", "z"]], D.y[:100]), "120.*100", only=XY)


@pytest.mark.parametrize(("model", "action", "outcome"), TABLE)
def test_row(model, action, outcome, monkeypatch):
    monkeypatch.setitem(fit.__globals__, "DOLLAR", D)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if isinstance(outcome, str):
            with pytest.raises((ValueError, TypeError), match=outcome):
                action(model)
        else:
            result = action(model)
            assert outcome(model, result, [str(warning.message) for warning in caught]) is not np.False_
    assert not [warning for warning in caught if warning.category is RuntimeWarning], "numpy's own warnings leaked"


@pytest.mark.parametrize("model", SIX)
def test_a_refused_call_prints_nothing_and_leaves_the_stream(model, capsys):
    set_seed(1)
    expected = runif(1)
    with pytest.raises(ValueError, match="infinite"):
        fit(model, changed(D, "y", np.inf), **({"trace": True} if model == "nnet" else {}))
    assert runif(1) == expected
    assert capsys.readouterr() == ("", "")


def test_the_table_covers_all_six():
    assert {entry.values[0] for entry in TABLE} == set(SIX) <= set(rflex.__all__)
