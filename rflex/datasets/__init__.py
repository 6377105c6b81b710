"""The data sets that come with rflex."""

from rflex.datasets.loading import data

__all__ = ["data"]
