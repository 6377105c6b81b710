"""bam on a Dask frame: its task, and its state. The set-up is in `setup/spread.py`."""
