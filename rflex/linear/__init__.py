"""lm and glm."""

from rflex.linear.control import glm_control
from rflex.linear.fit import glm, lm, rstandard, rstudent

__all__ = [
    "glm",
    "glm_control",
    "lm",
    "rstandard",
    "rstudent",
]
