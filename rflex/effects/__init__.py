"""Plots of any model's effects, built on its methods alone."""

from rflex.effects.class_densities import plotd
from rflex.effects.plotmo import plotmo
from rflex.effects.residuals import plotres
from rflex.effects.termplot import termplot

__all__ = ["plotd", "plotmo", "plotres", "termplot"]
