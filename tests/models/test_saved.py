import gzip
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rflex.model
from tests.models.catalogue import COMPANIONS, SIX, fit, frame
from tests.models.saved import FOLDER, MAKERS, outputs

pytestmark = pytest.mark.filterwarnings("ignore")
SAVED = sorted(FOLDER.glob("format-*/*.pickle.gz"))


def test_every_kind_loads_in_a_new_process_with_identical_text_and_predictions():
    models = {name: make() for name, make in MAKERS.items()}
    saved = pickle.dumps(models)
    code = (
        "import pickle, sys; from tests.models.saved import outputs; models = pickle.load(sys.stdin.buffer);"
        "pickle.dump({name: outputs(model) for name, model in models.items()}, sys.stdout.buffer)"
    )
    done = subprocess.run([sys.executable, "-c", code], input=saved, cwd=Path(__file__).parents[2], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    np.testing.assert_equal(pickle.loads(done.stdout), {name: outputs(model) for name, model in models.items()})


@pytest.mark.parametrize("path", SAVED, ids=[f"{path.parent.name}-{path.name.partition('.')[0]}" for path in SAVED])
def test_a_model_saved_by_an_earlier_release_opens_whole(path):
    model, (text, predictions) = pickle.loads(gzip.decompress(path.read_bytes()))
    text_now, predictions_now = outputs(model)
    assert text_now == text
    assert np.ravel(predictions_now).tolist() == pytest.approx(np.ravel(predictions).tolist(), rel=1e-10, nan_ok=True)


def test_the_current_format_has_a_saved_model_of_every_kind():
    assert {path.name for path in FOLDER.glob(f"format-{rflex.model.FORMAT}/*")} == {
        f"{name}.pickle.gz" for name in MAKERS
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
