"""Scatterplot smoothers. `splines` and `local_regression` hold their array-level parts, which backfitting uses too."""

from rflex.smoothers.curves import ksmooth, lowess, supsmu
from rflex.smoothers.loess_fit import loess, loess_control
from rflex.smoothers.spline_fit import smooth_spline

__all__ = ["ksmooth", "loess", "loess_control", "lowess", "smooth_spline", "supsmu"]
