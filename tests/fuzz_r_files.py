"""Coverage-guided fuzzing of the reader of R's files and of the converters: `make fuzz`.

Any bytes must give a value or a ValueError, and run no code. So must a model with some of its parts changed, which then
must predict or raise, and never crash.
"""

import contextlib
import copy
import io
import sys
import warnings
from pathlib import Path

import atheris
import numpy as np

import rflex
from rflex.language.scope import Scope

with atheris.instrument_imports(include=["rflex.rfiles"]):
    from rflex.rfiles.contents import converted
    from rflex.rfiles.models import catalogue
    from rflex.rfiles.objects import NULL, RObject
    from rflex.rfiles.serialization import read_file

    for converter in (*catalogue.CONVERTERS.values(), "general"):
        __import__(f"rflex.rfiles.models.{converter.partition('.')[0]}")

FILES = Path(__file__).parent / "rfiles" / "files"
PLAIN = (FILES / "values-2.rds").read_bytes()
SAVED = {}
for name in "models", "special":
    with open(FILES / f"{name}.RData", "rb") as file:
        SAVED |= read_file(file, 2**31, None)[0].pairs()
NEW = converted(SAVED["gaps"], Scope(), "gaps")
MODELS = [saved for saved in SAVED.values() if catalogue.class_of(saved) in catalogue.CONVERTERS]
NUMBERS = [0, 1, -1, 2, 3, 7, 54, 1000, 2**31 - 1, -(2**31), 0.5, 1e300, np.inf, np.nan]


def damaged(saved, source):
    """A copy with one part changed, somewhere within."""
    saved = copy.copy(saved)
    n_items = len(saved) if saved.kind in ("list", "call", "pairlist") else 0
    place = source.ConsumeIntInRange(0, n_items + len(saved.attributes))
    if place < n_items:
        saved.content = list(saved.content)
        saved.content[place] = damaged(saved.content[place], source)
    elif place < n_items + len(saved.attributes):
        name = list(saved.attributes)[place - n_items]
        saved.attributes = saved.attributes | {name: damaged(saved.attributes[name], source)}
    elif not len(saved) or not (way := source.ConsumeIntInRange(0, 7)):
        return source.PickValueInList([NULL, RObject("character", ["x"]), RObject("double", np.ones(1))])
    elif way == 1 and not isinstance(saved.content, RObject):
        saved.content = saved.content[:-1]
    elif saved.kind in ("logical", "integer", "double"):
        saved.content = saved.stored().copy()
        number = np.array(source.PickValueInList(NUMBERS), dtype=float).astype(saved.content.dtype)
        saved.content[source.ConsumeIntInRange(0, len(saved) - 1) if way > 2 else slice(None)] = number
    elif saved.kind == "character":
        saved.content = list(saved.texts())
        saved.content[source.ConsumeIntInRange(0, len(saved) - 1)] = source.PickValueInList([None, "", *saved.content])
    return saved


def try_model(source):
    saved = source.PickValueInList(MODELS)
    for _ in range(source.ConsumeIntInRange(1, 2)):
        saved = damaged(saved, source)
    with contextlib.suppress(ValueError):
        model = converted(saved, Scope(), "the model")
        with contextlib.suppress(Exception):
            model.predict(NEW)


def try_bytes(source):
    start = source.ConsumeIntInRange(0, len(PLAIN))
    end = start + source.ConsumeIntInRange(0, 16)
    content = PLAIN[:start] + source.ConsumeBytes(source.remaining_bytes()) + PLAIN[end:]
    with contextlib.suppress(ValueError):
        converted(read_file(io.BytesIO(content), 2**24, None)[0], Scope(), "the file")


def one_input(data):
    source = atheris.FuzzedDataProvider(data)
    (try_model if source.ConsumeBool() else try_bytes)(source)


def refuse_code(event, _):
    if event in ("os.system", "subprocess.Popen", "os.exec", "builtins.input", "pickle.find_class"):
        raise AssertionError(f"a file reached {event}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    assert len(rflex.predict(converted(SAVED["rpart_rates"], Scope(), "a model"), NEW)) == len(NEW)
    sys.addaudithook(refuse_code)
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
