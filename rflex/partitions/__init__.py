"""Data that stays in the partitions of a Dask DataFrame. Nothing imports this folder until such a frame is passed.

`frame.spread_frame` is `model_frame` for one. Its result runs a task on the model frame of each partition and merges
what they return, which is all that a fitter needs. `results` gives values for each row as lazy Dask collections.
"""
