"""Opens R's files: `serialization` reads the format, `values` converts data, and `models` builds each model's state."""
