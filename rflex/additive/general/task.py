"""One model of a general family to fit, in the coordinates of its penalties."""

from functools import partial

import numpy as np

from rflex.additive.fitting.identify import identified, is_well_conditioned, triangle_of
from rflex.additive.fitting.penalties import PenaltyBasis
from rflex.additive.fitting.task import Task
from rflex.additive.general.setup import JointSetup
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.families.family import Response
from rflex.families.general.family import GeneralFamily
from rflex.families.general.likelihood import Design
from rflex.formatting.named_list import NamedList
from rflex.language.call import Call
from rflex.numerics.memory import require_memory


class GeneralTask(Task):
    """Predictor a uses the coordinates `used[a]` of the basis, and `spread` takes the basis to the `design`.

    The family's extra parameters are further predictors, with a column of ones each.
    """

    family: GeneralFamily

    def __init__(
        self, call: Call, joint: JointSetup, family: GeneralFamily, y: np.ndarray, gamma: float, control: NamedList
    ) -> None:
        self.setup, self.terms, self.blocks = joint
        self.call, self.family, self.y, self.gamma, self.control = call, family, y, gamma, control
        self.n, self.method, self.scale, self.origin, self.prior = len(y), "REML", 1.0, 0.0, None
        self.response = Response(y, *[np.ones(self.n)] * 3)
        width, n_extra = self.terms.n_columns, len(family.extra_names)
        require_memory(8 * width * (width * (12 + 5 * len(self.setup.penalties)) + 3 * self.n), "the model's size")
        self.columns = [*self.terms.predictor_columns, *np.arange(width - n_extra, width)[:, None]]
        self.offsets = self.terms.offsets(self.setup.frame) + [None] * n_extra
        matrices = [family.felt(self._own_matrix(a), y) for a in range(family.n_predictors)]
        matrices += [np.ones((self.n, 1))] * n_extra
        self.basis = self._identified(matrices)
        maps = [self.basis.forward[columns] for columns in self.columns]
        # Making the unpenalised columns orthogonal leaves rounding in the predictors that a coordinate is not for.
        sizes = np.array([np.sqrt(np.einsum("ij,ij->j", x, x)) @ np.abs(own) for x, own in zip(matrices, maps)])
        self.used = [np.flatnonzero(own > 1e-12 * sizes.max(axis=0)) for own in sizes]
        self.design = Design([(x @ own[:, used]).T for x, own, used in zip(matrices, maps, self.used)], self.offsets)
        self.spread = np.eye(self.basis.forward.shape[1])[np.concatenate(self.used)]
        self.likelihood = family.likelihood(self.design, y)

    def _own_matrix(self, predictor: int) -> np.ndarray:
        blocks = [block for part, block in zip(self.terms.parts, self.blocks) if predictor in part.predictors]
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)

    def _identified(self, matrices: list[np.ndarray]) -> PenaltyBasis:
        """Aliased columns are found once, in the matrix that has the predictors one below another."""
        width = self.terms.n_columns
        basis, gram = PenaltyBasis.of(self.setup.penalties, self.setup.links, width), np.zeros((width, width))
        for x, columns in zip(matrices, self.columns):
            gram[columns[:, None], columns] += x.T @ x
        if not np.isfinite(gram).all():
            raise ValueError("the model's cross-products overflow; rescale the predictors")
        gram = basis.forward.T @ gram @ basis.forward
        if is_well_conditioned(basis, gram):
            return basis

        def stacked(rows: slice) -> np.ndarray:
            block, predictor = np.zeros((self.n, width)), rows.start // self.n
            block[:, self.columns[predictor]] = matrices[predictor]
            return block

        matrix = ModelMatrix(len(matrices) * self.n, width, stacked, self.n)
        basis = identified(basis, partial(triangle_of, matrix, None), gram, "drop")[0]
        if not basis.forward.shape[1]:
            raise ValueError("no column of the model matrix has any effect on the likelihood")
        return basis

    def predictors(self, beta: np.ndarray) -> np.ndarray:
        """The linear predictors in columns, for coefficients in the basis."""
        coefficients, eta = self.basis.forward @ beta, np.zeros((self.family.n_predictors, self.n))
        for part, block in zip(self.terms.parts, self.blocks):
            eta[list(part.predictors)] += block @ coefficients[part.columns]
        for values, offset in zip(eta, self.offsets):
            values += 0.0 if offset is None else offset
        return eta.T

    def shared_once(self) -> np.ndarray | None:
        """As `spread`, with each shared column kept only in the last predictor that has it; None if there is none."""
        if len(self.terms.parts) == self.family.n_predictors:
            return None
        last = np.zeros(self.terms.n_columns, int)
        for predictor, columns in enumerate(self.columns):
            last[columns] = predictor
        backward, forward = self.basis.backward, self.basis.forward
        return np.vstack([backward[used] * (last == a) @ forward for a, used in enumerate(self.used)])
