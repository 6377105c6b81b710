"""The model that `fit=False` sets up, which `G=` then fits."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from rflex.additive.setup.given_numbers import as_numbers, read_penalty
from rflex.additive.setup.links import GivenSp, Links, given_values
from rflex.additive.setup.terms import Setup
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.additive.smooths.smooth import Smooth
from rflex.arguments import as_count
from rflex.design.frame import ModelFrame
from rflex.design.terms import Formula
from rflex.families.family import Family
from rflex.formatting.labelled_array import LabelledArray
from rflex.language.call import Call

ALTERABLE = "X", "y", "w", "offset", "S", "rank", "sp"
LOG_OF_ZERO_SP = -30.0


class Prefit:
    """R's `G`. The components `X`, `y`, `w`, `offset`, `S`, `rank` and `sp` may be altered, but not their sizes."""

    _call: Call
    _setup: Setup
    family: Family

    def __init__(self, call: Call, setup: Setup, family: Family) -> None:
        vars(self).update(_call=call, _setup=setup, family=family)

    def __setattr__(self, name: str, value: object) -> None:
        if name not in ALTERABLE:
            raise AttributeError(f"cannot assign {name!r}; the components that may change are {', '.join(ALTERABLE)}")
        super().__setattr__(name, value)

    def __getitem__(self, name: str) -> object:
        return getattr(self, name.replace(".", "_"))

    def __setitem__(self, name: str, value: object) -> None:
        setattr(self, name, value)

    def __repr__(self) -> str:
        return f"<set-up of {self.formula}: {self.n} rows, {len(self.term_names)} coefficients; fit it with G=>"

    @cached_property
    def X(self) -> np.ndarray:
        names, width = self._setup.terms.coding.names, self._setup.matrix.n_columns
        return LabelledArray.of(self._setup.matrix.dense().copy(), [None, names + [""] * (width - len(names))])

    @cached_property
    def y(self) -> np.ndarray:
        assert self._setup.frame.response is not None
        return self._setup.frame.response.values.copy()

    @cached_property
    def w(self) -> np.ndarray:
        return np.ones(self.n) if self._setup.frame.weights is None else self._setup.frame.weights.copy()

    @cached_property
    def offset(self) -> np.ndarray:
        return np.zeros(self.n) if self._setup.frame.offset is None else self._setup.frame.offset.copy()

    @cached_property
    def S(self) -> list[np.ndarray]:
        return [penalty.matrix.copy() for penalty in self._setup.penalties]

    @cached_property
    def rank(self) -> list[int]:
        return [penalty.rank for penalty in self._setup.penalties]

    @cached_property
    def sp(self) -> pd.Series:
        return pd.Series(-1.0, self._setup.links.names)

    @property
    def n(self) -> int:
        return self._setup.frame.n_rows

    @property
    def off(self) -> np.ndarray:
        return _locked(np.array([penalty.columns.start + 1 for penalty in self._setup.penalties]))

    @property
    def L(self) -> np.ndarray | None:
        return None if self._setup.links.matrix is None else _locked(self._setup.links.matrix)

    @property
    def lsp0(self) -> np.ndarray:
        return _locked(self._setup.links.log_offset)

    @property
    def smooth(self) -> list[Smooth]:
        return [smooth.copy(frame_spec=self._setup.frame.spec) for smooth in self._setup.terms.smooths]

    @property
    def nsdf(self) -> int:
        return self._setup.terms.n_parametric

    @property
    def term_names(self) -> list[str]:
        return self._setup.terms.names

    @property
    def cmX(self) -> pd.Series:
        return pd.Series(self._setup.terms.column_means(self._setup.frame), self.term_names, copy=True)

    @property
    def mf(self) -> pd.DataFrame:
        return self._setup.frame.to_pandas()

    @property
    def formula(self) -> Formula:
        return self._setup.frame.terms.formula

    def resumed(self, call: Call, sp: GivenSp, search: tuple[str, ...]) -> tuple[Call, Setup]:
        """The first call with the `search` arguments of the second, and the set-up as it has been altered."""
        if call.function != self._call.function:
            raise ValueError(f"G was set up by {self._call.function}(), so that must fit it")
        if others := [name for name in call.arguments if name not in (*search, "G", "sp", "fit")]:
            raise ValueError(f"{others[0]} belongs in the call that makes G; with G= give only sp, {', '.join(search)}")
        changes = {name: call.arguments.get(name) for name in search if name in call.arguments | self._call.arguments}
        if "AR_start" not in call.arguments:
            changes.pop("AR_start", None)  # it describes the rows, so the first call's stands
        whole = self._call.changed(changes | {"fit": None}, call.expressions)
        setup = self._with_penalties()._replace(frame=self._frame(), links=self._links(self.sp if sp is None else sp))
        if "X" in vars(self) and not np.array_equal(self.X, original := self._setup.matrix.dense()):
            if setup.reporting is not None:
                raise NotImplementedError("G.X cannot be altered in a model with t2 terms")
            altered = _like(self.X, original, "G.X")
            setup = setup._replace(matrix=ModelMatrix.of(altered), altered_matrix=altered)
        return whole, setup

    def _frame(self) -> ModelFrame:
        frame, ones = self._setup.frame, np.ones(self.n)
        weights, offset, response = _like(self.w, ones, "G.w"), _like(self.offset, ones, "G.offset"), frame.response
        assert response is not None
        if (weights < 0).any():
            raise ValueError("G.w must not be negative")
        if not np.array_equal(self.y, response.values):
            response = type(response)(_like(self.y, response.values, "G.y"), name=response.name)
        return replace(
            frame,
            response=response,
            weights=None if frame.weights is None and (weights == 1).all() else weights,
            offset=None if frame.offset is None and not offset.any() else offset,
        )

    def _with_penalties(self) -> Setup:
        penalties, smooths = list(self._setup.penalties), [smooth.copy() for smooth in self._setup.terms.smooths]
        if not len(self.S) == len(self.rank) == len(penalties):
            raise ValueError(f"G.S and G.rank must keep their {len(penalties)} entries; add penalties with paraPen=")
        for j, old in enumerate(penalties):
            if np.array_equal(self.S[j], old.matrix) and self.rank[j] == old.rank:
                continue
            matrix = read_penalty(self.S[j], len(old.matrix), f"G.S[{j}]")
            rank = as_count(self.rank[j], f"G.rank[{j}]", minimum=1)
            if rank != (true_rank := np.linalg.matrix_rank(matrix, hermitian=True)):
                raise ValueError(f"G.S[{j}] has rank {true_rank}, but G.rank[{j}] is {rank}; set that too")
            penalties[j] = old._replace(matrix=matrix, rank=rank)
            if old.smooth is not None:
                smooth = smooths[old.smooth]
                smooth.S[j + 1 - smooth.first_sp], smooth.rank[j + 1 - smooth.first_sp] = matrix, rank
        return self._setup._replace(penalties=penalties, terms=replace(self._setup.terms, smooths=smooths))

    def _links(self, sp: GivenSp) -> Links:
        links = self._setup.links
        values = given_values(sp, links.names)
        if (is_free := values < 0).all():
            return links
        matrix = np.eye(len(values)) if links.matrix is None else links.matrix
        logs = np.log(values, out=np.full(len(values), LOG_OF_ZERO_SP), where=values > 0)
        names = [name for name, free in zip(links.names, is_free) if free]
        log_offset = links.log_offset + matrix[:, ~is_free] @ logs[~is_free]
        return Links(matrix[:, is_free], log_offset, names, links.full_names or links.names)


def _locked(values: np.ndarray) -> np.ndarray:
    view = values.view()
    view.flags.writeable = False
    return view


def _like(given: object, original: np.ndarray, name: str) -> np.ndarray:
    values = as_numbers(given, name)
    if values.shape != original.shape:
        raise ValueError(f"{name} must keep its shape, {original.shape}; got {values.shape}")
    return values
