"""lm, glm and glm_nb, and their checks."""
