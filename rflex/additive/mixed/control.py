"""nlme's options. They steer its optimiser, and gamm here converges more tightly than any of them can ask."""

from rflex.arguments import as_options, public
from rflex.formatting.named_list import NamedList
from rflex.hints import Options

_ALWAYS_MET = (
    "maxIter msMaxIter msMaxEval tolerance msTol rel_tol x_tol sing_tol niterEM opt optimMethod returnObject _relStep "
    "minAbsParApVar gradHess apVar"
)
_ONLY_DEFAULTS = {"msVerbose": False, "natural": True, "sigma": None, "allow_n_lt_q": False}


@public
def lmeControl(**options: object) -> NamedList:
    """Options for `control` in `gamm`, which always converges tightly and so meets them all.

    Parameters
    ----------
    **options
        `maxIter`, `msMaxIter`, `msMaxEval`, `tolerance`, `msTol`, `rel_tol`, `x_tol`, `sing_tol`, `niterEM`, `opt`,
        `optimMethod`, `returnObject`, `_relStep`, `minAbsParApVar`, `gradHess` and `apVar`. Only the defaults of
        `msVerbose`, `natural`, `sigma` and `allow_n_lt_q` are implemented.

    Returns
    -------
    NamedList

    Examples
    --------
    >>> lmeControl(niterEM=0, msMaxIter=200).msMaxIter
    200
    """
    return read_control(options)


def read_control(control: Options | None) -> NamedList:
    options = as_options(control, [*_ALWAYS_MET.split(), *_ONLY_DEFAULTS], "control")
    for name, default in _ONLY_DEFAULTS.items():
        if options.get(name, default) != default:
            raise NotImplementedError(f"control supports only {name}={default!r}; got {options[name]!r}")
    return NamedList(options)
