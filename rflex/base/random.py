"""The one random stream that `set_seed` starts and every draw and fit shares."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rflex.arguments import as_number, match_choice, public, warn
from rflex.base._stream import RandomStream

LARGEST_SEED = 2**31 - 1


class _SharedStream:
    def __init__(self) -> None:
        self.stream = RandomStream()
        self.shadow: RandomStream | None = None
        self.seeded = False
        self.n_forks = 0  # since the stream was seeded
        self.start_process()

    def count_fork(self) -> None:
        self.n_forks += 1

    def start_process(self) -> None:
        """A forked child must repeat neither its parent's draws nor a sibling's, and may inherit a held lock."""
        self.lock = threading.RLock()
        if self.seeded:
            place = (self.stream.uniforms(4) * 2**32).astype(np.int64).tolist()
            self.stream.seed(int(np.random.SeedSequence([*place, self.n_forks]).generate_state(1)[0]))
        else:
            self.stream.seed(int.from_bytes(os.urandom(4)))
        self.shadow, self.n_forks = None, 0


_shared = _SharedStream()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_shared.count_fork, after_in_child=_shared.start_process)


class borrowed_stream:
    """Lends R's stream to this thread alone. If the block raises, the stream goes back to where it was."""

    __slots__ = ("_before", "_lock")

    def __enter__(self) -> RandomStream:
        self._lock = _shared.lock
        self._lock.acquire()
        self._before = _shared.stream.copy()
        return _shared.stream

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        if error_type is not None:
            _shared.stream.assign(self._before)
        else:
            _shared.shadow = None
        self._lock.release()


@contextmanager
def shadow_stream() -> Iterator[RandomStream]:
    """Lend the copy that R's C code draws from when it does not save the stream, as a forest's `predict` does not.

    The copy keeps its own position until the stream is seeded or borrowed again.
    """
    with _shared.lock:
        if _shared.shadow is None:
            _shared.shadow = _shared.stream.copy()
        yield _shared.shadow


@contextmanager
def seeded_stream(seed: int) -> Iterator[None]:
    """Run a block as after `set_seed(seed)`, and then put the stream back where it was."""
    with borrowed_stream() as stream:
        before = stream.copy()
        stream.seed(seed)
        yield
        stream.assign(before)


def random_seed() -> np.ndarray:
    """R's `.Random.seed`: the code of the generators, the position in the block of words, and the block."""
    with borrowed_stream() as stream:
        _, (_, rounding), (words, position) = stream.__reduce__()
    return np.array([403 if rounding else 10403, position, *words], dtype=np.uint32).view(np.int32)


def is_seeded() -> bool:
    """Whether `set_seed` has started the stream."""
    return _shared.seeded


def _wants_rounding(kind: str | None, normal_kind: str | None, sample_kind: str | None) -> bool | None:
    for name, given, only in (("kind", kind, "Mersenne-Twister"), ("normal_kind", normal_kind, "Inversion")):
        if given is not None and not (given and (given == "default" or only.startswith(str(given)))):
            raise NotImplementedError(f"{name}={given!r} is not implemented; rflex has R's default, {only!r}")
    if sample_kind is None:
        return None
    if match_choice(sample_kind, ("Rejection", "Rounding", "default"), "sample_kind") != "Rounding":
        return False
    warn("non-uniform 'Rounding' sampler used")
    return True


@public
def set_seed(
    seed: float | None, kind: str | None = None, normal_kind: str | None = None, sample_kind: str | None = None
) -> None:
    """Start R's random stream. Every later draw and fit takes from it what it takes in R.

    A forked process gets a stream of its own, which follows from the seed and the order of the forks.

    Parameters
    ----------
    seed : int or None
        A fraction is dropped. None starts the stream at random, as if it had never been seeded.
    kind, normal_kind : str, optional
        Only R's defaults, "Mersenne-Twister" and "Inversion".
    sample_kind : "Rejection" or "Rounding", optional
        "Rounding" is `sample` as it was before R 3.6.0. The choice outlasts later seeds.

    Returns
    -------
    None

    References
    ----------
    Matsumoto and Nishimura (1998), Mersenne Twister: a 623-dimensionally equidistributed uniform pseudo-random number
    generator, ACM Transactions on Modeling and Computer Simulation 8.

    Examples
    --------
    >>> set_seed(1)
    >>> rprint(runif(3))
    [1] 0.2655087 0.3721239 0.5728534
    """
    number = int.from_bytes(os.urandom(4)) if seed is None else int(as_number(seed, "seed"))
    if seed is not None and abs(number) > LARGEST_SEED:
        raise ValueError(f"seed must be an integer from -{LARGEST_SEED} to {LARGEST_SEED}; got {seed}")
    rounding = _wants_rounding(kind, normal_kind, sample_kind)
    with _shared.lock:
        _shared.stream.seed(number)
        _shared.shadow = None
        _shared.seeded, _shared.n_forks = seed is not None, 0
        if rounding is not None:
            _shared.stream.rounding = rounding


@public
def RNGkind(kind: str | None = None, normal_kind: str | None = None, sample_kind: str | None = None) -> np.ndarray:
    """Choose how `sample` draws, and return the three kinds as they were before.

    Parameters
    ----------
    kind, normal_kind, sample_kind : str, optional
        As in `set_seed`. As in R, giving `kind` seeds the stream anew from its next uniform.

    Returns
    -------
    ndarray
        The earlier kinds of uniform draws, normal draws and sampling.

    Examples
    --------
    >>> RNGkind().tolist()
    ['Mersenne-Twister', 'Inversion', 'Rejection']
    """
    rounding = _wants_rounding(kind, normal_kind, sample_kind)
    with borrowed_stream() as stream:
        before = np.array(["Mersenne-Twister", "Inversion", "Rounding" if stream.rounding else "Rejection"])
        if kind is not None:
            stream.seed(stream.uniforms(1)[0] * (2**32 - 1))
        if rounding is not None:
            stream.rounding = rounding
    return before


@public
def RNGversion(vstr: str) -> np.ndarray:
    """Draw as a given version of R did by default, and return the three kinds as they were before.

    Parameters
    ----------
    vstr : str
        A version from "1.7.0" on. Those before "3.6.0" choose `sample_kind="Rounding"`.

    Returns
    -------
    ndarray
        The earlier kinds of uniform draws, normal draws and sampling.

    Examples
    --------
    >>> _ = RNGversion("4.5.3")
    """
    found = re.fullmatch(r"(\d+)\.(\d+)(\.\d+)*", str(vstr))
    if not found:
        raise ValueError(f"vstr must be a version of R such as '3.5.0'; got {vstr!r}")
    version = int(found[1]), int(found[2])
    if version < (1, 7):
        raise NotImplementedError(f"R {vstr} had other generators; rflex has those of R 1.7.0 and later")
    return RNGkind("default", "default", "Rounding" if version < (3, 6) else "Rejection")
