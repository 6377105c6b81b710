"""Models that R fitted give R's predictions and text, and are ordinary models. `record.R` wrote the files."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import rflex as r

pytestmark = pytest.mark.filterwarnings("ignore")
SAVED = r.load(Path(os.environ.get("RFLEX_R_FILES", Path(__file__).parent / "files"), "models.RData"))
EXPECTED = SAVED["expected"]
every_model = pytest.mark.parametrize("name", EXPECTED)


def flat(result):
    if isinstance(result, dict):
        return np.concatenate([flat(result[part]) for part in ("fit", "se.fit")])
    return np.asarray(result).ravel(order="F")


def assert_same(ours, theirs):
    if (theirs := np.atleast_1d(theirs)).dtype == object:
        assert ours.tolist() == theirs.tolist()
    else:
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9 * np.nanmax(np.abs(theirs)))


def assert_predicts_as_r(name, model):
    for call in EXPECTED[name].calls:
        arguments = {key.replace(".", "_"): value for key, value in dict(call.args).items()}
        assert_same(flat(r.predict(model, SAVED[EXPECTED[name].at], **arguments)), call.value)


def lines(text):
    return [line.rstrip() for line in str(text).strip("\n").splitlines()]


@every_model
def test_predictions_and_text(name):
    model, expected = SAVED[name], EXPECTED[name]
    assert_predicts_as_r(name, model)
    for what, text in dict(expected.text or {}).items():
        assert lines(model if what == "print" else r.summary(model)) == lines(text)
    if expected.residuals is not None:
        assert_same(flat(r.residuals(model)), expected.residuals)


@every_model
def test_saved_again(name, tmp_path):
    r.save_model(SAVED[name], tmp_path / "light.rflex", rows=False)
    assert_predicts_as_r(name, r.load_model(tmp_path / "light.rflex"))
    assert str(pickle.loads(pickle.dumps(SAVED[name]))) == str(SAVED[name])


@pytest.mark.parametrize("name", ["lm_aliased", "gam_cyclic", "earth_formula", "ppr_formula", "forest_formula"])
def test_plots(name):
    import matplotlib.pyplot as plt

    r.plot(SAVED[name])
    assert any(axes.has_data() for number in plt.get_fignums() for axes in plt.figure(number).axes)
    plt.close("all")


@pytest.mark.parametrize("name", ["glm_pairs", "gam_nested", "earth_formula", "rpart_rates", "multinom_three"])
def test_update_asks_for_the_data_and_fits_the_same_model(name):
    with pytest.raises(ValueError, match="pass data= again"):
        r.update(SAVED[name])
    again, call = r.update(SAVED[name], data=SAVED["d"]), EXPECTED[name].calls[0]
    arguments = {key.replace(".", "_"): value for key, value in dict(call.args).items()}
    np.testing.assert_allclose(flat(r.predict(again, SAVED["new"], **arguments)), call.value, atol=1e-4)


def test_rows_keep_their_names_and_gaps():
    residuals = r.residuals(SAVED["lm_aliased"])
    assert residuals.index[residuals.isna()].tolist() == ["r3", "r5", "r20", "r40"]
    assert r.fitted(SAVED["gam_nb"]).index.equals(SAVED["d"].index)


def test_wrapped_results_have_r_names():
    new = SAVED["new"]
    assert r.predict(SAVED["parsnip_glm"], new, type="prob").columns.tolist() == [".pred_no", ".pred_yes"]
    assert r.predict(SAVED["workflow_lm"], new).index.equals(new.index)
    assert r.predict(SAVED["parsnip_glm"], [{"x": 0.5, "g": "new"}], unseen="missing")[".pred_class"].isna().all()
    assert SAVED["train_rpart"].bestTune.cp.item() == 0.01
    assert np.isnan(r.predict(SAVED["train_lm"], [{"x": 1, "z": 1, "word": "new"}], unseen="missing")).all()
