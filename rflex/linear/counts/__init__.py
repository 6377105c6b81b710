"""Negative binomial regression: `glm_nb`."""
