"""lm and glm, and the families and anova tables that other models share."""

__all__: list[str] = []
