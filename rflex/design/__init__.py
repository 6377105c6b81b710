"""From a formula and data to checked arrays."""

__all__: list[str] = []
