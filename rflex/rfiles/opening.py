"""`readRDS` and `load`."""

import sys
from os import PathLike
from typing import TYPE_CHECKING

from rflex.arguments import as_count, public
from rflex.hints import Opened
from rflex.language.scope import Scope

if TYPE_CHECKING:
    from rflex.rfiles.contents import Workspace

MAX_BYTES = 2**31


@public
def readRDS(file: str | PathLike[str], *, encoding: str | None = None, max_bytes: int = MAX_BYTES) -> Opened:
    """Open a model or data that R's `saveRDS` wrote. Nothing in the file is run.

    A model becomes the one that rflex's function of the same name returns, with R's numbers as they were stored.

    Parameters
    ----------
    file : str or path
    encoding : str, optional
        That of text which the file does not mark. By default it is the one that the file names, or else UTF-8.
    max_bytes : int
        A file whose contents take more memory than this, 2 GiB by default, is refused.

    Returns
    -------
    object
        A model, a DataFrame, an array or a list, as the file holds.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> saved = bytes.fromhex("580a 00000002 00040503 00020300 0000000d 00000002 00000004 00000007")  # c(4L, 7L)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "x.rds").write_bytes(saved)
    ...     readRDS(f"{folder}/x.rds").tolist()
    [4, 7]
    """
    from rflex.rfiles.contents import read_object

    return read_object(file, encoding, as_count(max_bytes, "max_bytes", minimum=1), Scope.of(sys._getframe(2)))


@public
def load(file: str | PathLike[str], *, encoding: str | None = None, max_bytes: int = MAX_BYTES) -> "Workspace":
    """Open an `.RData` or `.rda` file from R's `save`, as a named list of its objects. No variable is assigned.

    Each object is converted, as by `readRDS`, when it is first asked for.

    Parameters
    ----------
    file : str or path
    encoding, max_bytes
        As for `readRDS`.

    Returns
    -------
    Workspace
        The file's objects, by name.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> saved = b"RDX2\\n" + bytes.fromhex(  # k <- 7L
    ...     "580a 00000002 00040503 00020300 00000402 00000001 00040009 00000001 6b 0000000d 00000001 00000007 000000fe"
    ... )
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "k.RData").write_bytes(saved)
    ...     load(f"{folder}/k.RData")["k"]
    7
    """
    from rflex.rfiles.contents import read_workspace

    return read_workspace(file, encoding, as_count(max_bytes, "max_bytes", minimum=1), Scope.of(sys._getframe(2)))
