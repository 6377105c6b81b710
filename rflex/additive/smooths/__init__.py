"""Smooth terms as they are written and as a fit keeps them, and their columns on any rows. `setup` builds them."""

from rflex.additive.smooths.basis import Basis
from rflex.additive.smooths.construction import Construction

__all__ = ["Basis", "Construction"]
