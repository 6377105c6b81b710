"""Plots of any model's effects, built on predict alone."""

__all__: list[str] = []
