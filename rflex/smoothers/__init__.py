"""One-dimensional smoothers."""

__all__: list[str] = []
