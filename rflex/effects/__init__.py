"""Plots of any model's effects, built on predict alone."""

from rflex.effects.termplot import termplot

__all__ = ["termplot"]
