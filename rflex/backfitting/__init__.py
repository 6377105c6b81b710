"""Additive models by backfitting, as in R's gam package."""

__all__: list[str] = []
