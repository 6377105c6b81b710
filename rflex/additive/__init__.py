"""mgcv's gam and bam."""

__all__: list[str] = []
