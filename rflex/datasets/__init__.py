"""The data sets that come with rflex."""
