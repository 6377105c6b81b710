"""The tree models, and what they share."""
