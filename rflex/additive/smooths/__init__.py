"""Smooth terms: how they are written, their bases and their constraints."""

from rflex.additive.smooths.basis import Basis, Construction, register_basis

__all__ = ["Basis", "Construction", "register_basis"]
