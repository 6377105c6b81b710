"""nnet and multinom."""

__all__: list[str] = []
