"""Plots of any model's effects, built on its methods alone."""

from rflex.effects.plotmo import plotmo
from rflex.effects.termplot import termplot

__all__ = ["plotmo", "termplot"]
