"""The coordinates of a fit with eliminated random effects: theirs, level by level, and then a basis of the rest."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rflex.additive.fitting.penalties import PenaltyBasis, ownership
from rflex.additive.setup.links import Links, Penalty as TermPenalty
from rflex.additive.smooths.arrow import Arrow
from rflex.additive.smooths.grouped import GroupedMatrix
from rflex.additive.smooths.structured import Matrix, Structured


@dataclass(kw_only=True)
class GroupedBasis(PenaltyBasis):
    """`forward` and `backward` are sparse. `rest` is the basis of the other columns, which follow the first `split`."""

    rest: PenaltyBasis
    split: int
    positions: np.ndarray

    @staticmethod
    def of_rest(penalties: list[TermPenalty], matrix: GroupedMatrix) -> PenaltyBasis:
        assert matrix.positions is not None
        others, kept = matrix.positions[matrix.split :], []
        for penalty in penalties:
            if isinstance(penalty.matrix, np.ndarray):
                first = int(np.searchsorted(others, penalty.columns.start))
                kept.append(penalty._replace(columns=slice(first, first + len(penalty.matrix))))
        return PenaltyBasis.of(kept, Links(None, np.zeros(len(kept)), [], None), len(others))

    @classmethod
    def around(cls, rest: PenaltyBasis, penalties: list[TermPenalty], links: Links, matrix: GroupedMatrix) -> Self:
        from scipy import sparse

        positions, split = matrix.positions, matrix.split
        assert positions is not None
        order, identity = np.argsort(positions), sparse.eye_array(split)
        shares, others = np.zeros((len(penalties), split + rest.n_penalised)), iter(rest.shares)
        for row, penalty in zip(shares, penalties):
            if isinstance(penalty.matrix, np.ndarray):
                row[split:] = next(others)
            else:
                row[order[penalty.columns]] = penalty.matrix.diagonal()
        owner, n_free = ownership(links, len(penalties))
        return cls(
            penalties,
            sparse.block_diag([identity, sparse.coo_array(rest.forward)], format="csr")[order],
            sparse.block_diag([identity, sparse.coo_array(rest.backward)], format="csr")[:, order],
            split + rest.n_penalised,
            [],
            shares,
            None,
            owner,
            links.log_offset,
            n_free,
            log_det_offset=rest.log_det_offset,
            rest=rest,
            split=split,
            positions=positions,
        )

    @property
    def spans(self) -> list[slice | np.ndarray]:
        order = np.argsort(self.positions)
        own = [order[penalty.columns] for penalty in self.penalties if isinstance(penalty.matrix, Structured)]
        return [*own, *(np.arange(self.rest.n_penalised)[span] + self.split for span in self.rest.spans)]

    def column_squares(self, gram: Matrix) -> np.ndarray:
        assert isinstance(gram, Arrow)
        rest = self.rest.column_squares(gram.corner)
        return np.bincount(self.positions, np.append(gram.diagonal()[: self.split], rest))
