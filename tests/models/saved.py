"""One saved model of each kind, with its outputs beside it, for later releases to open.

`python -m tests.models.saved` adds those that the current format's folder lacks. It never replaces one.
To add to an earlier format, run it with that release's rflex first on the path.
"""

import contextlib
import gzip
import io
import json
import pickle
import warnings
from functools import cache
from pathlib import Path

import joblib
import pandas as pd

import rflex
from rflex.model import FORMAT
from tests.models.saved_kinds import KINDS, WITH_OWN_OUTPUTS
from tests.models.saved_outputs import differences, probes

FOLDER = Path(__file__).parent / "saved_models"
MAKERS = {name: kind.make for name, kind in KINDS.items()}
PROTOCOLS = {"protocol2": 2, "protocol5": 5}
ESSENCE = ("predict new", "fitted()", "oob_times")
NOT_APPLICABLE = (TypeError, ValueError, AttributeError, KeyError, NotImplementedError)


def load(name, format=1):
    content = gzip.decompress((FOLDER / f"format-{format}" / f"{name}.pickle.gz").read_bytes())
    saved = joblib.load(io.BytesIO(content)) if name.endswith("joblib") else pickle.loads(content)
    return saved[0] if format == 1 and name in WITH_OWN_OUTPUTS else saved


@cache
def recorded(name, format=1):
    """The release's `outputs`, and whether `update` gave a model again (`refits`) and the same one (`refits_same`)."""
    return json.loads(gzip.decompress((FOLDER / f"format-{format}" / f"{name}.json.gz").read_bytes()))


def outputs(name, model, format=1, plots=False):
    """The outputs that were recorded for this kind, from a loaded or a fresh model. Compare by `differences`."""
    available = probes(name, model)
    return {key: available[key]() for key in recorded(name, format)["outputs"] if plots or not key.startswith("draw")}


def refit(name, model):
    rflex.set_seed(1)
    return rflex.update(model, data=KINDS[name].data())


def essence(name, model):
    """Enough to tell two fits apart."""
    available = probes(name, model)
    return {key: available[key]() for key in ESSENCE if key in recorded(name)["outputs"]}


def serialised(name, model):
    if name.endswith("joblib"):
        joblib.dump(model, buffer := io.BytesIO())
        return buffer.getvalue()
    return pickle.dumps(model, PROTOCOLS.get(name.rpartition("-")[2], 4))


def survey(name, model):
    record = {"outputs": {}, "refits": False, "refits_same": False}
    for key, probe in probes(name, model).items():
        with contextlib.suppress(*NOT_APPLICABLE):
            record["outputs"][key] = probe()
    if KINDS[name].role != "model":
        return record
    with contextlib.suppress(*NOT_APPLICABLE):
        again = probes(name, refit(name, model))
        record["refits"] = True
        then = {key: value for key, value in record["outputs"].items() if key in ESSENCE}
        record["refits_same"] = not differences({key: again[key]() for key in then}, then)
    return record


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = FOLDER / f"format-{FORMAT}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in MAKERS.items():
        if not (path := folder / f"{name}.pickle.gz").exists():
            with pd.option_context("mode.string_storage", "python"):  # so that it loads without pyarrow
                path.write_bytes(gzip.compress(serialised(name, make()), mtime=0))
        if not (path := folder / f"{name}.json.gz").exists():
            record = json.dumps(survey(name, load(name, FORMAT)), separators=(",", ":"))
            path.write_bytes(gzip.compress(record.encode(), mtime=0))
