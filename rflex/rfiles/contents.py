"""From a file to Python objects, with errors that name the file."""

import contextlib
import os
from collections.abc import Iterator, Mapping

import numpy as np

from rflex.arguments import suggestion
from rflex.hints import Opened
from rflex.language.scope import Scope
from rflex.rfiles.models.catalogue import read_model
from rflex.rfiles.objects import Malformed, RObject
from rflex.rfiles.serialization import read_file
from rflex.rfiles.values import is_classed_list, python_value
from rflex.state import present

FilePath = str | os.PathLike[str]


@contextlib.contextmanager
def _naming(what: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except Malformed as error:
        raise ValueError(f"{what} is damaged or incomplete: {error}") from None
    except ValueError as error:
        raise ValueError(f"{what} cannot be opened: {error}") from None
    except RecursionError:
        raise ValueError(f"{what} cannot be opened: its lists or calls are nested too deeply") from None
    except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError) as error:
        # A model has hundreds of parts that could disagree. Those that reach a kernel are checked by name.
        raise ValueError(f"{what} is damaged or incomplete: its parts do not fit together ({error!r})") from error


def _read(file: FilePath, encoding: str | None, max_bytes: int) -> tuple[RObject, bool]:
    with open(os.fspath(file), "rb") as stream, _naming(str(file)):
        return read_file(stream, max_bytes, encoding)


def converted(found: RObject, caller: Scope, what: str) -> object:
    def convert(item: RObject) -> object:
        return read_model(item, caller) if is_classed_list(item) else python_value(item, convert)

    with _naming(what):
        return present(convert(found))


def read_object(file: FilePath, encoding: str | None, max_bytes: int, caller: Scope) -> object:
    found, is_workspace = _read(file, encoding, max_bytes)
    if is_workspace:
        raise ValueError(f"{file} was written by R's save(), and not by saveRDS(); open it with load()")
    return converted(found, caller, str(file))


def read_workspace(file: FilePath, encoding: str | None, max_bytes: int, caller: Scope) -> "Workspace":
    found, is_workspace = _read(file, encoding, max_bytes)
    if not is_workspace:
        raise ValueError(f"{file} was written by R's saveRDS(), and not by save(); open it with readRDS()")
    with _naming(str(file)):
        # The caller's variables as they are now, since its frame may be gone when an object is asked for.
        return Workspace(str(file), dict(found.pairs()), Scope(*map(dict, caller.namespaces)))


class Workspace(Mapping[str, Opened]):
    """The objects of an `.RData` file, as `objects["name"]` or `objects.name`, with `.` or `_` in the name."""

    def __init__(self, file: str, saved: dict[str, RObject], caller: Scope) -> None:
        self._file, self._saved, self._caller = file, saved, caller
        self._converted: dict[str, object] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._saved)

    def __len__(self) -> int:
        return len(self._saved)

    def _stored_name(self, name: object) -> str | None:
        return str(name) if name in self._saved else next((key for key in self if key.replace(".", "_") == name), None)

    def __contains__(self, name: object) -> bool:
        return self._stored_name(name) is not None

    def __getitem__(self, name: str) -> Opened:
        if (key := self._stored_name(name)) is None:
            raise KeyError(f"{self._file} has no object {name!r}{suggestion(str(name), self)}")
        if key not in self._converted:
            # As in R, a formula finds the workspace's own variables.
            caller = Scope(self._saved, *self._caller.namespaces)
            self._converted[key] = converted(self._saved[key], caller, f"{key!r} in {self._file}")
        return self._converted[key]

    def __getattr__(self, name: str) -> Opened:
        if name.startswith("_") or name not in self:
            raise AttributeError(f"the workspace has no object {name!r}")
        return self[name]

    def __repr__(self) -> str:
        return f"<{self._file}: {', '.join(self)}>"
