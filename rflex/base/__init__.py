"""Base R: the random stream, numbers as text, printing, factors and tables."""

from rflex.base.random import set_seed

__all__ = ["set_seed"]
