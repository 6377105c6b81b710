"""Threads, forks, long loops, scarce memory and edited models."""

import ctypes
import dataclasses
import gc
import multiprocessing
import pickle
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import rflex
from rflex import predict
from tests.models.catalogue import ARGUMENTS, EVERY_MODEL, SIX, assert_same_predictions, fit, frame

pytestmark = pytest.mark.filterwarnings("ignore")
ROOT = Path(__file__).parents[2]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and /proc")
# Threads share one stream, so each fit here is made to need none of it.
WITHOUT_STREAM = {"nnet": {"Wts": np.linspace(-0.5, 0.5, 13)}, "randomForest": {"random_state": 1}}


def run_python(code):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], cwd=ROOT, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def predictions(model, seed, n=3000):
    data = frame(n, seed)
    arguments = ARGUMENTS.get(model, {}) | WITHOUT_STREAM.get(model, {})
    fitted = getattr(rflex, model)(
        "y ~ s(x) + z + g" if model in ("gam", "bam", "backfit") else "y ~ .", data, **arguments
    )
    return predict(fitted, data).to_numpy()


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_fits_in_several_threads_equal_fits_in_one(model):
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(predictions, [model] * 8, range(8)))
    for seed, result in enumerate(together):
        np.testing.assert_allclose(result, predictions(model, seed), rtol=0, atol=1e-9)


@on_linux
@pytest.mark.parametrize("model", SIX)
def test_a_forked_child_can_fit_after_its_parent_has_used_threads(model):
    expected = predictions(model, 1, 30_000)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result = pool.apply_async(predictions, (model, 1, 30_000)).get(timeout=120)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-9)


class HeapCounts(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = [("counts", ctypes.c_size_t * 10)]


def allocated_bytes():
    """What malloc has handed out, and Python's blocks at their largest. Resident memory jumps by 2 MB pages."""
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapCounts
    counts = mallinfo2().counts
    return counts[4] + counts[7] + 512 * sys.getallocatedblocks()


@pytest.mark.skipif(sys.platform != "linux" or not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="needs glibc")
@pytest.mark.limits_memory
@pytest.mark.parametrize("model", SIX)
def test_ten_thousand_small_fits_do_not_grow_memory(model):
    data = frame(40)
    arguments = {"ntree": 2} if model == "randomForest" else {"maxit": 2} if model == "nnet" else {}

    def repeat(times):
        for _ in range(times):
            predict(fit(model, data, "y ~ X + z", **arguments), data)
        gc.collect()
        return allocated_bytes()

    settled = repeat(300)
    assert repeat(10_000) - settled < 1_000_000


@on_linux
@pytest.mark.limits_memory
def test_sizes_beyond_the_memory_limit_raise_memory_error_and_the_next_fit_works():
    printed = run_python("""
        import os, resource
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        from rflex import *
        from tests.models.catalogue import EVERY_MODEL, fit, frame
        resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
        small, large = frame(), frame(200_000)
        large["many"] = (large.index % 20_000).astype("category")
        for model, data, formula, arguments in [
            ("randomForest", small, "y ~ .", {"ntree": 10**9}),
            ("randomForest", large, "y ~ x", {"proximity": True}),
            ("nnet", small, "y ~ .", {"size": 20_000, "MaxNWts": 10**6}),
            ("lm", large, "y ~ many:x + many", {}),
            ("gam", large, "y ~ s(x) + many + many:z", {}),
            ("earth", large, "y ~ many", {}),
            ("ppr", large, "y ~ many", {}),
        ]:
            try:
                fit(model, data, formula, **arguments)
            except MemoryError as error:
                print(model, error)
            fit(model, small)
    """)
    assert [("GB" in line) for line in printed.splitlines()] == [True] * 7, printed


LONG_CALLS = {
    "gam": "gam('y ~ s(x, k=200) + te(x, z, k=20)', big, family='scat', method='REML')",
    "earth": "earth('y ~ .', wide, degree=3, nk=900, thresh=0, fast_k=0, penalty=-1)",
    "nnet": "nnet('y ~ .', big, size=30, linout=True, maxit=10**6, reltol=0, trace=False)",
    "ppr": "many = frame(2 * 10**6); arm(); ppr('cbind(y, x * z) ~ .', many, nterms=100, optlevel=3)",
    "rpart": "rpart('g ~ many', big.assign(many=(big.index % 45).astype('category')))",
    "randomForest": "randomForest('y ~ .', wide, ntree=10**5, keep_forest=False)",
    "predict": "forest = randomForest('y ~ .', big[:3000], ntree=3000); many = frame(5 * 10**6); "
    "arm(); predict(forest, many)",
}


@on_linux
@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=list(LONG_CALLS))
def test_ctrl_c_ends_a_long_call_and_the_next_fit_works(call):
    """Each call would run for minutes, so being interrupted at all shows that its kernels listen."""
    printed = run_python(f"""
        import signal, numpy as np
        from rflex import *
        from tests.models.catalogue import EVERY_MODEL, fit, frame
        big = frame(100_000)
        wide = big.assign(**{{f"u{{j}}": np.random.default_rng(j).normal(size=len(big)) for j in range(30)}})
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        fit("gam", big[:99])
        def arm():
            signal.setitimer(signal.ITIMER_REAL, 0.7)
        try:
            {"" if "arm()" in call else "arm(); "}{call}
        except KeyboardInterrupt:
            print("interrupted", len(predict(fit("randomForest", big[:5000]))))
    """)
    assert printed.endswith("interrupted 5000\n")


def arrays_within(holder, seen):
    """(holder, key) for each numeric array that a model holds, however deep."""
    if id(holder) in seen or isinstance(holder, rflex.language.call.Call):
        return
    seen.add(id(holder))
    if isinstance(holder, dict | list | tuple):
        items = holder.items() if isinstance(holder, dict) else enumerate(holder)
    else:
        is_ours = type(holder).__module__.startswith("rflex.") or dataclasses.is_dataclass(holder)
        items = getattr(holder, "__dict__", {}).items() if is_ours else ()
    for key, value in list(items):
        if isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.size:
            yield holder, key, value
        else:
            yield from arrays_within(value, seen)


def edited_copies(saved):
    for position in range(len(list(arrays_within(pickle.loads(saved), set())))):
        for edit in ("huge", "negative", "zero", "short", "narrow"):
            model = pickle.loads(saved)
            holder, key, array = list(arrays_within(model, set()))[position]
            if edit in ("huge", "negative", "zero"):
                array[...] = np.array({"huge": 2**30 + 100, "negative": -(2**30) - 100, "zero": 0}[edit]).astype(
                    array.dtype
                )
            elif not isinstance(holder, tuple):
                cut = array[: len(array) // 2] if edit == "short" else array[..., : array.shape[-1] // 2]
                (holder if isinstance(holder, dict | list) else vars(holder))[key] = cut.copy(order="K")
            yield model


@pytest.mark.parametrize("model", [*SIX, "backfit"])
def test_predict_survives_any_edit_of_a_models_arrays(model):
    """It may raise or return nonsense. `make sanitize` turns a stray read that does not crash into a failure too."""
    data = frame()
    original = fit(model, data)
    expected = predict(original, data)
    tried = 0
    for edited in edited_copies(pickle.dumps(original)):
        tried += 1
        try:
            assert len(predict(edited, data)) == len(data)
        except (ValueError, IndexError, TypeError, ArithmeticError, np.linalg.LinAlgError):
            continue
    assert tried >= 5
    assert_same_predictions(predict(original, data), expected)


def test_a_model_is_imported_when_it_is_asked_for():
    code = """
        import sys, rflex
        rflex.model.Components
        wanted = ("rflex.trees", "rflex.additive", "scipy", "matplotlib")
        print([name for name in wanted if name in sys.modules])
        rflex.rpart
        print([name for name in wanted if name in sys.modules])
        from rflex import *
        print([name for name in wanted if name in sys.modules])
    """
    assert run_python(code).splitlines() == ["[]", "['rflex.trees']", "['rflex.trees', 'rflex.additive']"]
