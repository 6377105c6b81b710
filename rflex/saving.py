"""`save_model` and `load_model`."""

from os import PathLike
from pathlib import Path
from typing import Any

from rflex.arguments import as_flag, public
from rflex.model import Components, Model


@public
def save_model(fit: Components, path: str | PathLike[str], rows: bool = True) -> None:
    """Save a model or a summary in a file of plain data, which every later rflex opens.

    Parameters
    ----------
    fit : model or summary
    path : str or path
        A file that is already there is replaced only once the new one is complete.
    rows : bool
        False leaves out all that the model holds for each row of its data. It still predicts for new data.

    Returns
    -------
    None

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(ppr("Volume ~ .", data("trees"), nterms=1), f"{folder}/fit.rflex", rows=False)
    ...     load_model(f"{folder}/fit.rflex").predict({"Girth": 10, "Height": 70}).round(1).tolist()
    [14.5]
    """
    from rflex.storage.archive import write_archive

    if not isinstance(fit, Components):
        raise TypeError(f"save_model() needs a model of rflex's and then a path; got a {type(fit).__name__} first")
    if not as_flag(rows, "rows"):
        if not isinstance(fit, Model):
            raise TypeError("rows=False applies to a model, and not to its summary")
        fit = fit.without_rows()
    write_archive(fit, Path(path))


@public
def load_model(path: str | PathLike[str]) -> Any:
    """Open a file from `save_model`. Nothing in it is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    model or summary
        What was saved.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(ppr("Volume ~ .", data("trees"), nterms=1), f"{folder}/fit.rflex")
    ...     load_model(f"{folder}/fit.rflex").xnames
    ['Girth', 'Height']
    """
    from rflex.storage.archive import read_archive

    model = read_archive(Path(path))
    if not isinstance(model, Components):
        raise ValueError(f"{path} is damaged: it holds a {type(model).__name__}, and no model")
    return model
