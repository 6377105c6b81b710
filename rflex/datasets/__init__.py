"""The bundled data sets."""

__all__: list[str] = []
