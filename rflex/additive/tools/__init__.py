"""mgcv's helper functions, which build, summarise, sample or extend a model."""
