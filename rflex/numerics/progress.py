"""The progress bar of long fits."""

import sys
import threading
import time
from typing import Any, Self

DELAY_SECONDS = 2.0


class Progress:
    """A bar on standard error, in terminals and notebooks only, that appears once the work has run for two seconds.

    Use it as `with Progress(ntree, "randomForest", unit="tree") as progress:`, and call `progress.advance()` from any
    thread. `total` is None if it is unknown. The bar is erased at the end, and short work never imports tqdm.
    """

    def __init__(self, total: int | None, label: str, unit: str = "step") -> None:
        self._total = total
        self._label = label
        self._unit = unit
        self._done = 0
        self._due = time.monotonic() + DELAY_SECONDS
        self._lock = threading.Lock()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, steps: int = 1) -> None:
        with self._lock:
            self._done += steps
            if self._bar is not None:
                self._bar.update(steps)
            elif time.monotonic() >= self._due:
                self._bar = self._open_bar()

    def _open_bar(self) -> Any:
        from tqdm import tqdm

        # With `disable=None` tqdm draws on terminals only; a notebook's standard error is none, but shows the bar well.
        disable = False if "ipykernel" in sys.modules else None
        return tqdm(
            desc=self._label, total=self._total, initial=self._done, unit=self._unit, leave=False, disable=disable
        )
