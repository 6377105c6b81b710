"""One saved model of each kind, with its outputs beside it, for later releases to open.

`python -m tests.models.saved [PREFIX ...]` adds a file in the current format for each kind that is new, or that holds a
tag which no file has yet. It never replaces one.
"""

import contextlib
import gzip
import io
import json
import pickle
import sys
import warnings
import zipfile
from functools import cache
from pathlib import Path

import joblib

import rflex
from rflex.model import FORMAT, Components
from rflex.storage.manifest import encode
from tests.models.saved_kinds import KINDS, WITH_OWN_OUTPUTS
from tests.models.saved_outputs import differences, probes

FOLDER = Path(__file__).parent / "saved_models"
MAKERS = {name: kind.make for name, kind in KINDS.items()}
WITH_OWN_CODE = ("lm-own-function", "gam-callers-values", "gam-own-basis", "bam-terms")
IN_FILES = [
    name for name in MAKERS if name not in WITH_OWN_CODE and not name.endswith(("joblib", "protocol2", "protocol5"))
]
ESSENCE = ("predict new", "fitted()", "oob_times")
NOT_APPLICABLE = (TypeError, ValueError, AttributeError, KeyError, NotImplementedError)


def formats(name):
    return [format for format in range(1, FORMAT + 1) if (FOLDER / f"format-{format}" / f"{name}.json.gz").exists()]


def load(name, format):
    if format > 1:
        return rflex.load_model(FOLDER / f"format-{format}" / f"{name}.rflex")
    content = gzip.decompress((FOLDER / f"format-{format}" / f"{name}.pickle.gz").read_bytes())
    saved = joblib.load(io.BytesIO(content)) if name.endswith("joblib") else pickle.loads(content)
    return saved[0] if name in WITH_OWN_OUTPUTS else saved


@cache
def recorded(name, format=None):
    """The release's `outputs`, and whether `update` gave a model again (`refits`) and the same one (`refits_same`)."""
    return json.loads(
        gzip.decompress((FOLDER / f"format-{format or formats(name)[0]}" / f"{name}.json.gz").read_bytes())
    )


def outputs(name, model, format=None, plots=False):
    """The outputs that were recorded for this kind, from a loaded or a fresh model. Compare by `differences`."""
    if not formats(name):  # an estimator or a table, which only a pickle holds
        return survey(name, model)["outputs"]
    available = probes(name, model)
    return {key: available[key]() for key in recorded(name, format)["outputs"] if plots or not key.startswith("draw")}


def refit(name, model):
    rflex.set_seed(1)
    return rflex.update(model, data=KINDS[name].data())


def essence(name, model):
    """Enough to tell two fits apart."""
    available = probes(name, model)
    return {key: available[key]() for key in ESSENCE if key in recorded(name)["outputs"]}


def tags_in(manifest):
    return {record["$"] for record in json.loads(manifest)["records"]}


def stored_tags():
    manifests = (zipfile.Path(path, "manifest.json").read_bytes() for path in FOLDER.glob(f"format-{FORMAT}/*.rflex"))
    return set().union(*map(tags_in, manifests))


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
    folder, known = FOLDER / f"format-{FORMAT}", stored_tags()
    folder.mkdir(exist_ok=True)
    for name in IN_FILES:
        if name.startswith(tuple(sys.argv[1:]) or "") and not (path := folder / f"{name}.rflex").exists():
            model = MAKERS[name]()
            if isinstance(model, Components) and (tags_in(encode(model)[0]) - known or not formats(name)):
                rflex.save_model(model, path)
                known = stored_tags()
                record = json.dumps(survey(name, load(name, FORMAT)), separators=(",", ":"))
                (folder / f"{name}.json.gz").write_bytes(gzip.compress(record.encode(), mtime=0))
