"""Projection pursuit regression."""

from rflex.pursuit.fit import ppr

__all__ = ["ppr"]
