"""randomForest."""

__all__: list[str] = []
