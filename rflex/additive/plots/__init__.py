"""The plots of a gam."""
