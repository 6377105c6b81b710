"""tree: the classification and regression trees of S."""
