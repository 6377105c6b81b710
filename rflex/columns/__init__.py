"""Users' vectors and frames, read and checked once, and the labels that results get back."""
