"""The rows of a fit in blocks. A fitter only adds up what a function gives for each, so they may lie anywhere."""

import functools
from collections.abc import Callable
from typing import Generic, TypeVar, cast

import numpy as np

from rflex.design.coded import BLOCK_ROWS, Matrix
from rflex.families.family import Response
from rflex.numerics.merging import add
from rflex.numerics.threads import parallel_map, row_blocks, single_threaded_blas

Part = TypeVar("Part")
Result = TypeVar("Result")


class Block:
    """Some rows, ready to fit. `x` holds the intercept's column if there is one."""

    def __init__(
        self, x: Matrix, response: Response, offset: np.ndarray | None = None, etastart: np.ndarray | None = None
    ) -> None:
        self.x, self.response, self.offset, self.etastart = x, response, offset, etastart
        # What a task last computed, and for which argument, so that the next need not.
        self.latest: dict[str, tuple[object, np.ndarray, np.ndarray]] = {}

    @functools.cached_property
    def is_binary(self) -> bool:
        return not np.count_nonzero(self.response.y * (1 - self.response.y))

    def take(self, rows: slice | np.ndarray) -> "Block":
        others = (None if part is None else part[rows] for part in (self.offset, self.etastart))
        return Block(self.x[rows], Response(*(part[rows] for part in self.response)), *others)


class Blocks(Generic[Part]):
    """All rows of positive weight. `sample` is some of them, and `is_held` says that a pass costs no reading."""

    sample: Part
    is_held = False

    def total(self, task: Callable[[Part], Result]) -> Result:
        """The sum by `add` of a pure, picklable function over the blocks."""
        raise NotImplementedError

    def changed(self, change: Callable[[Part], Part]) -> "Blocks[Part]":
        """What a pure, picklable function makes of each block."""
        return _Changed(self, change)


class _Changed(Blocks[Part]):
    def __init__(self, source: Blocks[Part], change: Callable[[Part], Part]) -> None:
        self.source, self.change, self.sample = source, change, change(source.sample)

    def total(self, task: Callable[[Part], Result]) -> Result:
        return self.source.total(functools.partial(_after, self.change, task))


def _after(change: Callable[[Part], Part], task: Callable[[Part], Result], block: Part) -> Result:
    return task(change(block))


class HeldBlocks(Blocks[Block]):
    """Blocks in this process, which threads share. They do not depend on the number of threads."""

    is_held = True

    def __init__(self, blocks: list[Block], n_jobs: int | None = None) -> None:
        self.blocks, self.n_jobs = blocks, n_jobs
        if blocks:
            self.sample = blocks[0]

    def total(self, task: Callable[[Block], Result]) -> Result:
        if len(self.blocks) == 1:
            return task(self.sample)
        with single_threaded_blas():
            return functools.reduce(add, parallel_map(task, self.blocks, self.n_jobs), cast(Result, None))

    def changed(self, change: Callable[[Block], Block]) -> "HeldBlocks":
        return HeldBlocks([change(block) for block in self.blocks], self.n_jobs)


def held_blocks(rows: Block, n_jobs: int | None = None) -> HeldBlocks:
    """Without the rows of weight zero, whose means must not steer a fit."""
    n_used = np.count_nonzero(rows.response.weights)
    if n_used < len(rows.x):
        rows = rows.take(rows.response.weights != 0)
    return HeldBlocks(cut(rows) if n_used else [], n_jobs)


def cut(rows: Block) -> list[Block]:
    # A block's tables of crossed factors, or its triangle, must not outweigh its rows.
    size = max(BLOCK_ROWS, 0 if isinstance(rows.x, np.ndarray) else rows.x.layout.n_sums, rows.x.shape[1] ** 2 // 64)
    return [rows] if len(rows.x) <= size else [rows.take(part) for part in row_blocks(len(rows.x), size)]
