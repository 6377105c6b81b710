"""The inner fits, the criteria of smoothness, and the searches over them."""
