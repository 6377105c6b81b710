"""Additive models by backfitting, as in R's package gam."""

from rflex.backfitting.fit import backfit
from rflex.backfitting.missing import na_gam_replace
from rflex.backfitting.parts import plot_Gam, preplot
from rflex.backfitting.stepwise import step_Gam

__all__ = ["backfit", "na_gam_replace", "plot_Gam", "preplot", "step_Gam"]
