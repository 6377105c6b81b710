"""A converter for each of R's models. `catalogue` chooses one by class; the rest are in the folder above."""
