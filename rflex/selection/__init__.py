"""Choosing among models: single-term tables, stepwise search and cross-validation, on the models' own methods."""

from rflex.selection.cross_validation import cv_glm
from rflex.selection.single_terms import add1, addterm, drop1, dropterm
from rflex.selection.stepwise import step, stepAIC
from rflex.selection.trials import extractAIC

__all__ = ["add1", "addterm", "cv_glm", "drop1", "dropterm", "extractAIC", "step", "stepAIC"]
