"""mgcv's helper functions, which build, summarise or sample the parts of a model."""
