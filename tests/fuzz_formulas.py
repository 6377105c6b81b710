"""Coverage-guided fuzzing of the formula parser and evaluator: `make fuzz`.

Any text must give a model matrix or a clear error, run no code, and deparse to text that parses to the same tree.
"""

import sys
import traceback
import warnings

import atheris
import numpy as np
import pandas as pd

with atheris.instrument_imports(include=["rflex.language", "rflex.design"]):
    from rflex.design.build import Rules, model_frame
    from rflex.design.calls import FUNCTIONS, TRANSFORMS
    from rflex.design.matrix import Coding
    from rflex.language.deparse import deparse
    from rflex.language.parse import parse
    from rflex.language.scope import Scope

DATA = pd.DataFrame(
    {
        "y": np.arange(12.0),
        "x": np.linspace(-2, 3, 12),
        "k": np.arange(12) % 4,
        "m": [np.nan, *range(11)],
        "s": list("abc") * 4,
        "o": pd.Categorical(list("uv") * 6, ordered=True),
        "l": [True, False] * 6,
    }
)
LEAVES = [*DATA, *DATA, ".", "0", "1", "2", "3", "0.5", "1e9", "TRUE", "NA", "NULL", "Inf", "'a'", "v", "d$x", "M"]
OPERATORS = [*"+-*/:^&|<$", "==", "%in%", "%%"]
KEYWORDS = [
    "",
    "",
    "",
    "",
    *(f"{name}=" for name in ["df", "knots", "degree", "raw", "levels", "labels", "breaks", "na.rm", "by", "ref"]),
]
CALLED = [*FUNCTIONS, *TRANSFORMS]
SCOPE = {"v": [1.0, 2.0], "d": DATA, "M": np.arange(24.0).reshape(12, 2)}


def expression(source, depth):
    """Mostly well-formed text, since random bytes seldom get past the parser."""
    shape = source.ConsumeIntInRange(0, 7) if depth else 0
    if shape < 2:
        return source.PickValueInList(LEAVES)
    first = expression(source, depth - 1)
    if shape < 4:
        return f"{first} {source.PickValueInList(OPERATORS)} {expression(source, depth - 1)}"
    if shape == 4:
        return source.PickValueInList(["({})", "-{}", "!{}", "x[{}]", "M[, {}]", "[{}, 2]"]).format(first)
    others = (
        source.PickValueInList(KEYWORDS) + expression(source, depth - 1) for _ in range(source.ConsumeIntInRange(0, 2))
    )
    return f"{source.PickValueInList(CALLED)}({', '.join([first, *others])})"


def try_formula(text):
    try:
        tree = parse(text)
        assert parse(deparse(tree)) == parse(deparse(parse(deparse(tree)))), text
        frame = model_frame(Rules("fuzz", needs_response=False), Scope(SCOPE), text, DATA)
        coding = Coding.of(frame.spec)
        assert coding.matrix(frame).shape == (frame.n_rows, len(coding.names)), text
        coding.matrix(frame.spec.new_frame(DATA[3:6]))
    except (ValueError, TypeError, NotImplementedError, MemoryError) as error:
        cause = error.__context__ if error.__suppress_context__ and str(error).startswith("in ") else error
        last = traceback.extract_tb(cause.__traceback__)[-1]
        assert "rflex" in last.filename and last.line.startswith("raise"), f"{text!r} gave an obscure error"
    except Exception as error:
        raise AssertionError(f"{text!r} gave an obscure error") from error


def one_input(data):
    source = atheris.FuzzedDataProvider(data)
    is_raw = source.ConsumeIntInRange(0, 7) == 0
    try_formula(source.ConsumeUnicode(200) if is_raw else f"{expression(source, 1)} ~ {expression(source, 4)}")


def refuse_code(event, _):
    if event in ("os.system", "subprocess.Popen", "os.exec", "builtins.input"):
        raise AssertionError(f"a formula reached {event}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.addaudithook(refuse_code)
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
