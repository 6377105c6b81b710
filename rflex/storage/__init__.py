"""States to plain data and back. docs/saved-models.md describes the format."""
