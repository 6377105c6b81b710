import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from rflex import data, labels, predict, prune, rpart, rpart_rules, set_seed, snip_rpart, summary, update, xpred_rpart
from rflex.formatting.abbreviation import abbreviate


def random_frame(seed, n=200, missing=0.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=n), "b": rng.integers(6, size=n) * 1.0, "c": rng.exponential(size=n)})
    frame["g"] = pd.Categorical.from_codes(rng.integers(5, size=n), list("vwxyz"))
    signal = np.sin(2 * frame.a) + (frame.b > 2) + frame.g.isin(["v", "y"]) + rng.normal(size=n) / 2
    frame = frame.mask(rng.random(frame.shape) < missing)
    return frame.assign(y=signal, k=pd.qcut(signal, 3, labels=list("pqr")), d=rng.poisson(np.exp(signal / 2)))


def impurity(method, split, y):
    if method == "anova":
        return ((y - y.mean()) ** 2).sum()
    if method == "poisson":
        return -2 * y.sum() * np.log(y.mean()) if y.any() else 0
    shares = np.unique(y, return_counts=True)[1] / len(y)
    return len(y) * (shares * (1 - shares) if split == "gini" else -shares * np.log(shares)).sum()


@pytest.mark.parametrize("n", [100, 150, 450])
@pytest.mark.parametrize(
    "response, method, split",
    [("y", "anova", None), ("d", "poisson", None)]
    + [(response, "class", split) for response in ("k", "many") for split in ("gini", "information")],
)
def test_screening_loses_no_cut(n, response, method, split):
    frame = random_frame(n, n)
    frame["many"] = pd.qcut(frame.y, 40, labels=False).astype("category")
    y = frame[response].cat.codes.to_numpy() if method == "class" else frame[response].to_numpy()
    fit = rpart(
        f"{response} ~ a + b + c", frame, method=method, parms=split and {"split": split}, maxdepth=1, xval=0, cp=0
    )
    for name, found in fit.splits.improve.iloc[:3].items():
        x = frame[name].to_numpy()
        sides = [x < cut for cut in np.unique(x) if 7 <= (x < cut).sum() <= len(x) - 7]
        best = impurity(method, split, y) - min(
            impurity(method, split, y[s]) + impurity(method, split, y[~s]) for s in sides
        )
        assert found == pytest.approx(best / (impurity(method, split, y) if method == "anova" else 1))


def test_each_node_of_many_classes_is_split_and_named_as_its_rows_alone_would_be():
    frame = random_frame(1, 400)
    frame["many"] = pd.qcut(frame.y, 60, labels=False).astype("category")
    fit = rpart("many ~ a + b + c + g", frame, cp=-1, maxdepth=4, xval=0)
    counts = fit.frame[[f"yval2.V{k}" for k in range(2, 62)]].to_numpy()
    np.testing.assert_allclose(fit.frame.dev, counts.sum(axis=1) - counts.max(axis=1))
    assert (counts[np.arange(len(counts)), fit.frame.yval.astype(int) - 1] == counts.max(axis=1)).all()
    upper = rpart("many ~ a + b + c + g", frame, cp=-1, maxdepth=3, xval=0)
    first_splits = fit.state.tree.nodes["first_split"]
    for position, rows in frame.groupby(upper.where):
        if (split := first_splits[fit.frame.index.get_loc(upper.frame.index[position - 1])]) >= 0:
            alone = rows.assign(many=rows.many.cat.remove_unused_categories())
            best = rpart("many ~ a + b + c + g", alone, cp=-1, maxdepth=1, xval=0).splits.improve.iloc[0]
            assert fit.splits.improve.iloc[split] == pytest.approx(best)


@pytest.mark.parametrize("seed", range(8))
def test_leaves_describe_their_rows(seed):
    frame = random_frame(seed, missing=0.1)
    fit = rpart("y ~ a + b + c + g", frame, cp=0.002, minsplit=8)
    groups = frame.y.groupby(fit.where)
    ends = fit.frame.iloc[groups.size().index.astype(int) - 1]
    is_leaf = (ends["var"] == "<leaf>").to_numpy()
    assert groups.size()[is_leaf].tolist() == ends.n[is_leaf].tolist()
    np.testing.assert_allclose(groups.mean()[is_leaf], ends.yval[is_leaf])
    complete = frame.dropna()
    assert predict(fit, complete).equals(predict(fit)[complete.index])


@pytest.mark.parametrize("seed", range(4))
def test_pruning_at_each_tabled_cp_gives_that_row(seed):
    frame = random_frame(seed)
    fit = rpart("k ~ a + b + c + g", frame, cp=0, minsplit=6, xval=0)
    for row, (cp, n_splits, error) in enumerate(fit.cptable.to_numpy().tolist(), 1):
        small = prune(fit, cp)
        assert (len(small.frame), len(small.cptable)) == (2 * n_splits + 1, row)
        assert (predict(small, frame, type="class") != frame.k).sum() == pytest.approx(error * fit.frame.dev[1])
        assert predict(small).equals(predict(small, frame))


def test_pruning_with_equal_cp_values():
    fit = rpart("Sepal.Width ~ .", data("iris"), cp=0, minsplit=2, xval=0)
    repeated = fit.cptable.CP[fit.cptable.CP.duplicated()]
    assert len(repeated)
    small = prune(fit, repeated.iloc[0])
    assert small.cptable.CP.is_unique and small.cptable.CP.iloc[-1] == repeated.iloc[0]
    assert len(small.frame) == 2 * (fit.frame.complexity[fit.frame["var"] != "<leaf>"] > repeated.iloc[0]).sum() + 1


def test_pruning_by_rule():
    set_seed(1)
    fit = rpart("upo3 ~ .", data("ozone"), cp=0.003)
    table = fit.cptable
    best = table.loc[table.xerror.idxmin()]
    simplest = table[table.xerror <= best.xerror + best.xstd].iloc[0]
    assert simplest.nsplit < best.nsplit
    assert str(prune(fit, "min")) == str(prune(fit, best.CP))
    assert str(prune(fit, cp="1se")) == str(prune(fit, simplest.CP))


def test_xpred_gives_the_errors_of_the_table():
    frame, folds = random_frame(1, missing=0.05), np.arange(200) % 5 + 1
    fit = rpart("y ~ a + b + c + g", frame, xval=folds)
    held_out = xpred_rpart(fit, folds)
    np.testing.assert_allclose((held_out.sub(frame.y, axis=0) ** 2).sum() / fit.frame.dev[1], fit.cptable.xerror)
    rising, falling = xpred_rpart(fit, folds, [0.02, 0.1, 0.3]), xpred_rpart(fit, folds, [0.3, 0.1, 0.02])
    assert rising.equals(falling.iloc[:, ::-1])


def test_threads_change_nothing():
    frame, folds = random_frame(2, 7000, missing=0.02), np.arange(7000) % 4 + 1

    def fitted(n_jobs):
        return rpart("k ~ a + b + c + g", frame, xval=folds, cp=0.002, n_jobs=n_jobs)

    with ThreadPoolExecutor(2) as pool:
        one, several = pool.map(fitted, (1, None))
    assert one.cptable.equals(several.cptable) and one.splits.equals(several.splits)
    many = pd.concat([frame] * 6)
    assert predict(one, many).equals(pd.concat([predict(one, frame)] * 6))


def test_a_saved_tree_is_whole():
    frame = random_frame(3, missing=0.1)
    fit = snip_rpart(rpart("k ~ a + b + g", frame, x=True), 4)
    expected = predict(fit, frame)
    loaded = pickle.loads(pickle.dumps(fit))
    assert str(summary(loaded)) == str(summary(fit)) and predict(loaded, frame).equals(expected)
    assert update(loaded, data=frame, maxdepth=1).x.shape == (len(fit.where), 3)


def test_the_fit_does_not_share_the_callers_data():
    frame, weights = random_frame(4), np.ones(200)
    fit = rpart("d ~ a + c", frame.astype({"d": float}), method="poisson", weights=weights, model=True)
    folds = np.arange(200) % 3 + 1
    before = xpred_rpart(fit, folds)
    weights[:100], frame.iloc[:100, 0] = 9, 0
    assert xpred_rpart(fit, folds).equals(before) and fit.model.a.all()


def test_rules_on_an_ordered_factor_do_not_overlap():
    size = pd.Categorical.from_codes(np.arange(80) // 20, ["s", "m", "l", "xl"], ordered=True)
    rules = str(rpart_rules(rpart("y ~ size", {"size": size, "y": np.arange(80) // 20})))
    assert [line.split()[-2:] for line in rules.splitlines()[1:]] == [["is", level] for level in ("s", "m", "l", "xl")]


@pytest.mark.parametrize("seed", range(40))
def test_degenerate_data_gives_a_consistent_tree(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(4, 30))
    values = [np.nan, np.inf, 0, 1, 1 + 2**-52, 1e308, 1.7e308, -5e-324]
    frame = pd.DataFrame({"a": rng.choice(values, n), "g": rng.choice(["u", "v", "w"], n), "y": np.arange(n) % 3})
    weights = np.append([1, 1, 1], rng.choice([0, 1e-30, 1, 1e30], n - 3))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        fit = rpart(
            "y ~ .",
            frame,
            weights=weights,
            method=("anova", "class", "poisson")[seed % 3],
            minsplit=1,
            cp=-(seed % 2),
            usesurrogate=seed % 5 % 3,
        )
    assert len(predict(fit, frame)) == n == fit.frame.n[1]
    assert str(summary(fit)).count("Node number") <= len(fit.frame) == len(str(fit).splitlines()) - 5


def test_abbreviations_stay_distinct():
    names = ["international business", "Statistics", "Statistician", "ab"]
    assert abbreviate(names, 4) == ["intb", "Sttstcs", "Sttstcn", "ab"]


def test_levels_keep_their_names_where_the_letters_run_out():
    groups = [f"g{i:02}" for i in range(60)] * 3
    fit = rpart("y ~ g", {"g": pd.Categorical(groups), "y": [float(g >= "g55") for g in groups]}, xval=0)
    assert list(labels(fit))[2] == "g=g55,g56,g57,g58,g59"
