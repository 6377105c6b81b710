"""Additive models by backfitting, as in R's package gam."""
