import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rflex.model
from tests.models.catalogue import COMPANIONS, SIX, fit, frame
from tests.models.saved import FOLDER, MAKERS, essence, load, outputs, recorded, refit
from tests.models.saved_outputs import differences

pytestmark = pytest.mark.filterwarnings("ignore")
SAVED = [
    (path.name.removesuffix(".pickle.gz"), int(path.parent.name.removeprefix("format-")))
    for path in sorted(FOLDER.glob("format-*/*.pickle.gz"))
]
# Outputs that the saving release got wrong. Other tests hold their right values.
MENDED = {"backfit-rows": ("/preplot()/g/x/labels/",), "gam-sp": ("/aic:",)}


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


def test_the_current_format_has_a_saved_model_of_every_kind():
    assert {path.name for path in FOLDER.glob(f"format-{rflex.model.FORMAT}/*")} == {
        f"{name}.{content}.gz" for name in MAKERS for content in ("pickle", "json")
    }


@pytest.mark.parametrize("model", SIX + COMPANIONS)
def test_a_pickle_carries_nothing_that_the_formula_did_not_use(model):
    data = frame().assign(salary=123456.789, patient="Confidential")
    saved = pickle.dumps(fit(model, data, "y ~ X + z + g - salary", subset="patient != ''"))
    assert b"Confidential" not in saved
    assert np.float64(123456.789).tobytes() not in saved


@pytest.mark.parametrize("model", SIX)
def test_a_newer_format_is_refused(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(rflex.model, "FORMAT", rflex.model.FORMAT + 1)
        saved = pickle.dumps(fit(model, frame()))
    with pytest.raises(ValueError, match="newer rflex.*upgrade"):
        pickle.loads(saved)
