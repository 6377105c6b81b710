"""A fitted local regression, its text and its comparison with others."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_flag
from rflex.design.missing import na_action_name
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import NOT_A_NUMBER, as_character, number_text
from rflex.formatting.rounding import r_round, signif
from rflex.smoothers.local_regression import KdTree
from rflex.smoothers.loess_surface import scaled_points, surface_at
from rflex.unconverted import Model, SummaryOfFit


class Loess(Model):
    """The result of `loess`."""

    n: int
    enp: float
    s: float
    one_delta: float
    two_delta: float
    trace_hat: float
    divisor: np.ndarray
    robust: np.ndarray
    weights: np.ndarray
    pars: NamedList
    xnames: list[str]
    kd: KdTree | None
    model: pd.DataFrame | None
    points: np.ndarray  # a row for each predictor
    response: np.ndarray
    smooth: np.ndarray
    vertex_values: Any
    counted: "Loess | None" = None  # the fit to the rows of positive weight, if there are others

    @functools.cached_property
    def x(self) -> pd.DataFrame:
        return self.rows.label(self.points.T.copy(), self.xnames)

    @functools.cached_property
    def y(self) -> pd.Series:
        return self.rows.label(self.response.copy())

    def fitted(self) -> pd.Series:
        return self.rows.pad(self.smooth)

    def __getitem__(self, name: str) -> Any:
        return self.rows.label(self.smooth.copy()) if name == "fitted" else super().__getitem__(name)

    def stored_residuals(self) -> pd.Series:
        return self.rows.label(self.response - self.smooth)

    def predict(self, newdata: Any = None, se: bool = False, na_action: Any = "na.pass") -> Any:
        """The surface at `newdata`, a table or an array of the predictors, or else at the rows of the fit.

        An interpolated surface is NaN outside the range of the data. With `se` the result has `fit`, `se_fit`,
        `residual_scale` and `df`. `na_action=na_omit` leaves out the rows with missing values.
        """
        se, action = as_flag(se, "se"), na_action_name(na_action)
        if newdata is None:
            if not se:
                return self.fitted()
            rows, points, label = self.rows, self.points, self.rows.pad
        else:
            frame = self.spec.new_frame(newdata, by_position=True).under(action)
            rows, points = frame.rows, frame.predictor_array().T
            label = rows.label
        values, variances = (self if self.counted is None else self.counted).surface(points, se)
        if variances is None or not se:
            return label(values)
        errors, df = label(self.s * np.sqrt(variances)), self._residual_df
        return NamedList({"fit": label(values), "se.fit": errors, "residual.scale": self.s, "df": df})

    def surface(self, points: np.ndarray, with_variances: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """As `surface_at`, for unscaled points, with NaN where there is no surface."""
        if self.kd is None:
            usable = ~np.isnan(points).any(axis=0)
        else:
            usable = ((points >= self._ranges[0]) & (points <= self._ranges[1])).all(axis=0)
        scaled, unusable = scaled_points(self, points), np.flatnonzero(~usable)
        if len(unusable):
            # A point of the fit stands in, which is quicker than moving all the others up.
            scaled[:, unusable] = scaled_points(self, self.points[:, :1])
        values, variances = surface_at(self, scaled, with_variances)
        values[unusable] = np.nan
        if variances is not None:
            variances[unusable] = np.nan
        return values, variances

    @functools.cached_property
    def _ranges(self) -> tuple[np.ndarray, np.ndarray]:
        return self.points.min(axis=1, keepdims=True), self.points.max(axis=1, keepdims=True)

    @property
    def _residual_df(self) -> float:
        return self.one_delta**2 / self.two_delta if self.two_delta else np.nan

    def r_text(self, digits: int | None = None) -> str:
        scale = "Standard Error" if self.pars["family"] == "gaussian" else "Scale Estimate"
        return "\n".join([
            "Call:",
            *self.call.lines(),
            "",
            f"Number of Observations: {self.n} ",
            f"Equivalent Number of Parameters: {number_text(r_round(self.enp, 2), 7)} ",
            f"Residual {scale}: {number_text(signif(self.s, digits or 4), 7)} ",
        ])  # fmt: skip

    def summary(self) -> "LoessSummary":
        return LoessSummary(self)

    def anova(self, *others: Any) -> Any:
        """Approximate F tests between successive fits, against the scale of the one with the most parameters."""
        from scipy.special import fdtrc

        from rflex.formatting.anova_table import AnovaTable

        fits = (self, *others)
        if not others or not all(isinstance(fit, Loess) for fit in others):
            raise TypeError("anova of a loess fit needs other loess fits to compare it with")
        if not all(np.array_equal(fit.response, self.response) for fit in others):
            raise ValueError("the fits must have the same response on the same rows")
        names = ("enp", "s", "one_delta", "two_delta")
        enp, s, one_delta, two_delta = (np.array([fit[name] for fit in fits]) for name in names)
        largest = fits[int(np.argsort(enp, kind="stable")[-1])]
        rss = one_delta * s**2
        rss_change, one_change, two_change = np.abs(np.diff([rss, one_delta, two_delta], prepend=np.nan))
        with np.errstate(all="ignore"):
            f = rss_change / one_change / largest.s**2
            p = fdtrc(one_change**2 / two_change, largest._residual_df, f)
        p[1:][np.isnan(p[1:])] = NOT_A_NUMBER
        heading = [f"Model {i + 1}: {' '.join(fit.call.lines(500))}" for i, fit in enumerate(fits)]
        title = f"\nAnalysis of Variance:   denominator df {number_text(r_round(largest._residual_df, 2), 7)}\n"
        columns = {"ENP": r_round(enp, 2), "RSS": rss, "F-value": f, "Pr(>F)": p}
        return AnovaTable.of(columns, [f"[{i + 1},]" for i in range(len(fits))], [*heading, title])


class LoessSummary(SummaryOfFit):
    """A fit's own components, printed with its settings."""

    def r_text(self, digits: int | None = None) -> str:
        fit, pars = self.fit, self.fit.pars
        rounds = f"\t    iterations = {pars['iterations']}" * (pars["family"] == "symmetric")
        cell = f"\t  cell = {number_text(pars['cell'], 7)}" * (pars["surface"] == "interpolate")
        return "\n".join([
            fit.r_text(digits),
            f"Trace of smoother matrix: {number_text(r_round(fit.trace_hat, 2), 7)}  ({pars['trace_hat']})",
            "",
            "Control settings:",
            f"  span     :  {number_text(pars['span'], 7)} ",
            f"  degree   :  {pars['degree']} ",
            f"  family   :  {pars['family']}{rounds}",
            f"  surface  :  {pars['surface']}{cell}",
            f"  normalize:  {as_character(pars['normalize'])}",
            f" parametric:  {' '.join(map(as_character, pars['parametric']))}",
            f"drop.square:  {' '.join(map(as_character, pars['drop_square']))} ",
        ])  # fmt: skip
