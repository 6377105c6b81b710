import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import rflex.model
from rflex.model import Components
from rflex.storage.manifest import encode
from tests.models.catalogue import EVERY_MODEL, fit, frame
from tests.models.saved import IN_FILES, MAKERS, essence, formats, load, outputs, recorded, refit, stored_tags, tags_in
from tests.models.saved_kinds import KINDS
from tests.models.saved_outputs import differences, probes

pytestmark = pytest.mark.filterwarnings("ignore")
SAVED = [(name, format) for name in MAKERS for format in formats(name)]
# Outputs that the saving release got wrong. Other tests hold their right values.
MENDED = {"backfit-rows": ("/preplot()/g/x/labels/",), "gam-sp": ("/aic:",), "lm-responses": ("/fits/0:", "/fits/1:")}


def test_every_kind_loads_in_a_new_process_with_identical_outputs():
    models = {name: make() for name, make in MAKERS.items()}
    saved = pickle.dumps(models)
    code = (
        "import pickle, sys; from tests.models.saved import outputs; models = pickle.load(sys.stdin.buffer);"
        "pickle.dump({name: outputs(name, model) for name, model in models.items()}, sys.stdout.buffer)"
    )
    done = subprocess.run([sys.executable, "-c", code], input=saved, cwd=Path(__file__).parents[2], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    for name, loaded in pickle.loads(done.stdout).items():
        assert json.dumps(loaded) == json.dumps(outputs(name, models[name])), name


@pytest.mark.parametrize(("name", "format"), SAVED)
def test_a_model_saved_by_an_earlier_release_opens_whole(name, format):
    now = outputs(name, load(name, format), format, plots=True)
    changed = differences(now, recorded(name, format)["outputs"])
    assert [line for line in changed if not line.startswith(MENDED.get(name, ()))] == []


@pytest.mark.parametrize(("name", "format"), [saved for saved in SAVED if recorded(*saved)["refits"]])
def test_a_model_saved_by_an_earlier_release_refits_as_a_fresh_one(name, format):
    fresh = MAKERS[name]()
    again = refit(name, load(name, format))
    expected = fresh if recorded(name, format)["refits_same"] else refit(name, fresh)
    assert (then := essence(name, expected))
    assert differences(essence(name, again), then) == []


def test_every_record_that_a_model_holds_is_in_a_kept_file():
    models = (MAKERS[name]() for name in IN_FILES)
    held = set().union(*(tags_in(encode(model)[0]) for model in models if isinstance(model, Components)))
    assert held - stored_tags() == set()


@pytest.mark.parametrize("name", IN_FILES)
def test_a_file_gives_back_the_same_model(name, tmp_path):
    model = MAKERS[name]()
    if not isinstance(model, Components):
        return
    rflex.save_model(model, tmp_path / "fit")
    with zipfile.ZipFile(tmp_path / "fit") as archive:
        assert b"rflex." not in archive.read("manifest.json")
    assert json.dumps(outputs(name, rflex.load_model(tmp_path / "fit"))) == json.dumps(outputs(name, model))


@pytest.mark.parametrize("name", [name for name in IN_FILES if KINDS[name].role == "model"])
def test_without_rows_each_output_is_the_same_or_says_why_not(name, tmp_path):
    model = MAKERS[name]()
    rflex.save_model(model, tmp_path / "fit", rows=False)
    whole, light = probes(name, model), probes(name, rflex.load_model(tmp_path / "fit"))
    for key in recorded(name)["outputs"]:
        try:
            assert key.startswith("draw") or differences(light[key](), whole[key](), key) == []
        except ValueError as error:
            assert "rows=False" in str(error), key
            assert not key.startswith(("predict new", "print", "call", "coef")), key


@pytest.mark.parametrize("model", ("gam", "earth", "nnet", "rpart", "lm", "glm", "bam"))
def test_without_rows_a_file_holds_nothing_for_each_row(model, tmp_path):
    data = frame(3001).set_axis([f"patient {i}" for i in range(3001)])
    data.iloc[0, 1] = data.iloc[0, 0] = np.nan if model != "earth" else 1
    fitted = fit(model, data.round(1), weights=np.linspace(1, 2, 3001))
    rflex.save_model(fitted, tmp_path / "fit", rows=False)
    with zipfile.ZipFile(tmp_path / "fit") as archive:
        assert b"patient" not in archive.read("manifest.json")
    with np.load(tmp_path / "fit") as members:
        assert max(max(members[name].shape, default=0) for name in members if name != "manifest.json") < 3000


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_a_pickle_carries_nothing_that_the_formula_did_not_use(model):
    data = frame().assign(salary=123456.789, patient="Confidential")
    saved = pickle.dumps(fit(model, data, "y ~ X + z + g - salary", subset="patient != ''"))
    assert b"Confidential" not in saved
    assert np.float64(123456.789).tobytes() not in saved


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(rflex.model, "FORMAT", rflex.model.FORMAT + 1)
        saved = pickle.dumps(fit("ppr", frame()))
    with pytest.raises(ValueError, match="newer rflex.*upgrade"):
        pickle.loads(saved)
