"""A fitted gam with a general family, under R's names."""

import copy

import numpy as np

from rflex.additive.general.predict import predict_general
from rflex.additive.general.state import GeneralState
from rflex.additive.model import Gam
from rflex.design.terms import Formula, Terms
from rflex.families.family import Family
from rflex.hints import RowMatrix, RowVector


class GeneralGam(Gam):
    """What differs from one predictor to another is a list, or a matrix with a column for each."""

    state: GeneralState

    _predict = staticmethod(predict_general)  # type: ignore[assignment]

    hat = weights = df_null = None  # type: ignore[assignment]

    @property
    def family(self) -> Family:
        """That of a Cox model holds its baseline hazard in `data`."""
        family = copy.copy(self.state.family)
        if family.has_baseline and self.state.has_rows:
            vars(family)["data"] = self.state.baseline.table(self.state.observed.response)
        return family

    @property
    def formula(self) -> Formula | list[Formula]:  # type: ignore[override]
        formulas = [part.formula for part in self.state.additive_terms.parts]
        return formulas if len(formulas) > 1 else formulas[0]

    @property
    def terms(self) -> Terms:
        """The variables of all the formulas, with their parametric terms."""
        terms, coding = self.spec.terms, self.state.additive_terms.coding
        positions = {variable.expr: position for position, variable in enumerate(terms.variables)}
        own = tuple(tuple(positions[part.expr] for part in parts) for parts in coding.parts)
        return terms._replace(terms=own, labels=tuple(coding.labels))

    @property
    def nsdf(self) -> int | np.ndarray:  # type: ignore[override]
        counts = [part.terms.n_parametric for part in self.state.additive_terms.parts]
        return np.array(counts) if len(counts) > 1 else counts[0]

    @property
    def y(self) -> RowVector:
        y = self.state.observed.response
        return self._by_row(y[:, 0] if self.state.family.has_baseline else y)

    @property
    def prior_weights(self) -> RowVector:
        frame = self.state.frame
        return self._by_row(np.ones(frame.n_rows) if frame.weights is None else frame.weights)

    @property
    def offset(self) -> RowVector | list[RowVector]:  # type: ignore[override]
        frame = self.state.frame
        offsets = [np.zeros(frame.n_rows) if own is None else own for own in self.state.additive_terms.offsets(frame)]
        return list(map(self._by_row, offsets)) if len(offsets) > 1 else self._by_row(offsets[0])

    def influence(self) -> RowVector:
        return self.hatvalues()

    def effect_type(self) -> str | None:
        """Survival would need a time."""
        return None if self.state.family.has_baseline else "response"

    def stored_residuals(self) -> RowVector:
        return self.rows.label(self.state.residuals("deviance"))

    def get_residuals(self, type: str = "deviance") -> RowVector | RowMatrix:  # type: ignore[override]
        """The "deviance" residuals, or those of another type that the family has."""
        values = self.state.residuals(type)
        is_by_coefficient = values.ndim > 1 and self.state.family.has_baseline
        return self.rows.pad(values, self.state.names if is_by_coefficient else None)
