"""A fitted gamm, and its part `gam`."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Literal, NoReturn

import pandas as pd

from rflex.additive.mixed.lme import Lme
from rflex.additive.mixed.state import GammState
from rflex.additive.model import Gam
from rflex.model import Model
from rflex.state import Absent, ModelState, present

if TYPE_CHECKING:
    from rflex.additive.inference.summary import GamAnova
    from rflex.formatting.anova_table import AnovaTable


def _lacking(name: str) -> property:
    def refuse(self: object) -> NoReturn:
        raise AttributeError(f"the gam of a gamm has no {name}; fit.lme has the likelihood")

    return property(refuse)


class MixedGam(Gam):
    """The smooths and parametric terms of a gamm. Its fitted values and predictions leave out the random effects."""

    deviance = _lacking("deviance")  # type: ignore[assignment]
    null_deviance = _lacking("null deviance")  # type: ignore[assignment]
    aic = _lacking("AIC")  # type: ignore[assignment]
    gcv_ubre = _lacking("score")  # type: ignore[assignment]

    def logLik(self) -> NoReturn:
        raise TypeError("the gam of a gamm has no likelihood; use fit.lme, as in AIC(a.lme, b.lme)")

    def anova(
        self,
        *others: Model[ModelState],
        dispersion: float | None = None,
        test: str | Literal[False] | None = None,
        freq: bool = False,
    ) -> GamAnova | AnovaTable:
        """Wald tests of the terms."""
        if others:
            self.logLik()
        return super().anova(dispersion=dispersion, test=test, freq=freq)

    def vcov(
        self, sandwich: bool = False, freq: bool = False, dispersion: float | None = None, unconditional: bool = False
    ) -> pd.DataFrame:
        if sandwich:
            raise ValueError("the sandwich estimate takes the rows to be independent, so a gamm has none")
        return super().vcov(sandwich, freq, dispersion, unconditional)

    def refit(self, *args: object) -> NoReturn:  # type: ignore[override]
        raise TypeError("update() takes the whole of a gamm, and not its part gam")


class Gamm(Model[GammState]):
    """A generalized additive mixed model, as its two parts `gam` and `lme`."""

    @cached_property
    def lme(self) -> Lme:
        return Lme(present(self.state.lme))

    @cached_property
    def gam(self) -> MixedGam:
        return MixedGam(self.state.gam)

    def _name_a_part(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(
            "a gamm has two parts: give fit.gam to summary, predict and plot, and fit.lme to AIC, anova and intervals"
        )

    summary = predict = plot = anova = logLik = vcov = coef = fitted = get_residuals = _name_a_part

    def r_text(self, digits: int | None = None) -> str:
        lme = self.state.lme
        parts = (
            "$lme",
            f"<{lme.reason}>" if isinstance(lme, Absent) else self.lme.r_text(digits),
            "",
            "$gam",
            self.gam.r_text(digits),
            "",
        )
        return "\n".join([*parts, 'attr(,"class")', '[1] "gamm" "list"'])
