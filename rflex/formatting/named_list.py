"""R's named list."""

from collections.abc import Iterable
from typing import Any

from rflex.arguments import suggestion


class NamedList(dict[str, Any]):
    """A dict whose items are attributes too. A key may be spelt with R's `.` or with `_`."""

    def _stored_key(self, name: object) -> str | None:
        wanted = str(name).replace(".", "_").removesuffix("_")
        return next((key for key in self if str(key).replace(".", "_").removesuffix("_") == wanted), None)

    def __missing__(self, name: str) -> Any:
        key = self._stored_key(name)
        if key is None:
            raise KeyError(f"no component {name!r}{suggestion(str(name), map(str, self))}")
        return self[key]

    def __getattr__(self, name: str) -> Any:
        key = name if name in self else self._stored_key(name)
        if key is None:
            raise AttributeError(
                f"no component {name!r}{suggestion(name, (str(key).replace('.', '_') for key in self))}"
            )
        return self[key]

    def __setattr__(self, name: str, value: object) -> None:
        self[self._stored_key(name) or name] = value

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *(str(key).replace(".", "_") for key in self)]

    def __repr__(self) -> str:
        from rflex.formatting.printing import r_text

        return r_text(self)
