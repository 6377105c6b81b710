"""ppr: projection pursuit regression."""

__all__: list[str] = []
