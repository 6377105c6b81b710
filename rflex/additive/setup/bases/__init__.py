"""Builds each basis and its penalties from the data."""
