"""Base R: the random stream, numbers as text, printing, factors and tables."""
