"""The settings of `glm`'s iteration."""

from typing import NamedTuple

from rflex.arguments import as_count, as_flag, as_number, as_options, public
from rflex.formatting.named_list import NamedList
from rflex.hints import Options


class Control(NamedTuple):
    epsilon: float = 1e-8
    maxit: int = 25
    trace: bool = False


def control_options(control: Options | None, epsilon: float | None, maxit: int | None, trace: int | None) -> Options:
    """Settings that are given directly overrule those in `control`."""
    direct = {name: value for name, value in zip(Control._fields, (epsilon, maxit, trace)) if value is not None}
    return as_options(control, Control._fields, "control") | direct


@public
def glm_control(epsilon: float = 1e-8, maxit: int = 25, trace: bool = False) -> NamedList:
    """The settings of `glm`'s iteration.

    Parameters
    ----------
    epsilon : float
        It stops when the deviance D changes by less than epsilon (|D| + 0.1).
    maxit : int
        The most iterations.
    trace : bool
        Print the deviance after each.

    Returns
    -------
    NamedList
        The options, to pass as `control=`.

    Examples
    --------
    >>> glm_control(maxit=50).maxit
    50
    """
    return NamedList(
        epsilon=as_number(epsilon, "epsilon", above=0),
        maxit=as_count(maxit, "maxit", minimum=1),
        trace=as_flag(trace, "trace"),
    )
