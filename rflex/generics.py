"""Functions that work on any fitted model."""

__all__: list[str] = []
