"""Plots of any model's effects, built on its methods alone."""
