"""What `predict` does with a level that the fit never saw. Every model's `predict` takes `unseen=` for it."""

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar

from rflex.arguments import match_choice

_IS_MISSING: ContextVar[bool | None] = ContextVar("unseen levels are missing", default=None)


@contextlib.contextmanager
def unseen_levels(choice: object) -> Iterator[None]:
    """Apply "error" or "missing" to the new data that this thread reads within the block."""
    token = _IS_MISSING.set(match_choice(choice, ("error", "missing"), "unseen") == "missing")
    try:
        yield
    finally:
        _IS_MISSING.reset(token)


def unseen_are_missing() -> bool:
    return bool(_IS_MISSING.get())


def unseen_are_chosen() -> bool:
    """Whether the caller gave `unseen=`, for a model whose own default is not to raise."""
    return _IS_MISSING.get() is not None


def refuse_unseen(name: str, levels: Sequence[str]) -> None:
    """Raise, unless the levels are to be NA."""
    if not unseen_are_missing():
        raise ValueError(
            f"factor {name!r} has new level{'s' * (len(levels) > 1)} {', '.join(map(repr, levels[:5]))}, unseen at "
            'the fit; predict(..., unseen="missing") treats a new level as NA'
        )
