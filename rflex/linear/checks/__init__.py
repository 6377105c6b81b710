"""Checks of a fitted `lm` or `glm`: influence, residuals, simulation and likelihood profiles."""
