"""Base R: the random stream, numbers as text, printing, factors and tables."""

__all__: list[str] = []
