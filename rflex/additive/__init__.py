"""mgcv's gam and bam."""
