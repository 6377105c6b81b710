import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from rflex.base._stream import RandomStream

from rflex import RNGkind, RNGversion, data, rbinom, rgamma, rnorm, rpois, runif, sample, set_seed
from rflex.base.random import borrowed_stream, is_seeded


@given(st.integers(0, 2000), st.integers(0, 2000))
def test_skipping_copying_and_pickling_keep_the_place(first, second):
    whole = RandomStream(5).uniforms(first + second + 3)
    stream = RandomStream(5)
    stream.uniforms(first)
    stream.skip(second)
    for twin in (stream.copy(), pickle.loads(pickle.dumps(stream)), stream):
        assert twin.uniforms(3).tolist() == whole[-3:].tolist()


@given(st.integers(0, 700))
def test_recycled_parameters_draw_as_single_ones(n):
    for draw, parameters in ((rnorm, (1, 2)), (runif, (1, 2)), (rpois, (3,)), (rbinom, (9, 0.3)), (rgamma, (2,))):
        set_seed(n)
        single = draw(n, *parameters)
        set_seed(n)
        assert draw(n, *([value, value] for value in parameters)).tolist() == single.tolist()


@given(st.integers(1, 300), st.booleans())
def test_a_full_sample_is_a_permutation(n, weighted):
    set_seed(n)
    assert sorted(sample(range(n), prob=runif(n) if weighted else None)) == list(range(n))


def test_a_block_that_raises_puts_the_stream_back():
    set_seed(1)
    with pytest.raises(KeyError), borrowed_stream():
        runif(700)
        raise KeyError
    assert runif(1)[0] == RandomStream(1).uniforms(1)[0]


def test_threads_share_the_stream_without_loss():
    set_seed(1)
    with ThreadPoolExecutor(4) as pool:
        drawn = np.concatenate(list(pool.map(runif, [5000] * 20)))
    assert np.array_equal(np.sort(drawn), np.sort(RandomStream(1).uniforms(100_000)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("seed", [1, None])
def test_forked_children_have_streams_of_their_own_which_a_seed_repeats(seed):
    def in_a_child():
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            os.write(writer, runif(2).tobytes())
            os._exit(0)
        os.waitpid(child, 0)
        drawn = os.read(reader, 16)
        os.close(reader)
        os.close(writer)
        return drawn

    def family():
        set_seed(seed)
        assert is_seeded() == (seed is not None)
        return in_a_child(), in_a_child(), runif(2).tobytes()

    first = family()
    assert len(set(first)) == 3
    assert (family() == first) == (first[2] == RandomStream(1).uniforms(2).tobytes()) == (seed is not None)


def test_sample_keeps_the_kind_of_its_values():
    assert set(sample(data("mtcars").index, 3)) <= set(data("mtcars").index)
    assert isinstance(sample(data("iris").Species, 3), pd.Categorical)
    assert sorted(sample(range(10, 0, -3))) == [1, 4, 7, 10]
    assert set(sample([1, "a"])) == {1, "a"}


def test_counts_are_integers_unless_one_is_invalid():
    assert rpois(3, 2).dtype == rbinom(3, 2, 0.5).dtype == np.int64
    with pytest.warns(UserWarning, match="NAs produced"):
        assert np.isnan(rpois(2, [1, -1])).tolist() == [False, True]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: sample(10), TypeError, r"range\(1, 10 \+ 1\)"),
        (lambda: sample(data("cars")), TypeError, "d.index"),
        (lambda: sample([], 1, True), ValueError, "empty"),
        (lambda: sample([1, 2], -1), ValueError, "size"),
        (lambda: sample([1, 2], prob=[1, np.nan]), ValueError, "prob"),
        (lambda: sample([1, 2], replce=True), TypeError, "did you mean 'replace'"),
        (lambda: sample([1, 2], 1e15, True), MemoryError, "size"),
        (lambda: runif(-1), ValueError, "n must"),
        (lambda: runif(1e15), MemoryError, "n="),
        (lambda: rnorm(2, "a"), TypeError, "mean"),
        (lambda: rgamma(2, 1, rate=2, scale=2), ValueError, "not both"),
        (lambda: set_seed("1"), TypeError, "seed"),
        (lambda: RNGkind("Wichmann-Hill"), NotImplementedError, "Mersenne"),
        (lambda: RNGversion("new"), ValueError, "version"),
    ],
)
def test_bad_input_raises_and_leaves_the_stream(call, error, words):
    set_seed(1)
    with pytest.raises(error, match=words):
        call()
    assert runif(1)[0] == RandomStream(1).uniforms(1)[0]
