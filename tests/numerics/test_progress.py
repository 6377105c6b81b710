import io
import sys

import pytest

from rflex.numerics import progress
from rflex.numerics.threads import parallel_map


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "delay", "shown"), [(Terminal, 0, True), (Terminal, 1e6, False), (io.StringIO, 0, False)]
)
def test_bar_needs_a_terminal_and_long_work(monkeypatch, capsys, stream, delay, shown):
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    monkeypatch.setattr(sys, "stderr", stream())
    with progress.Progress(40, "growing", unit="tree") as bar:
        parallel_map(lambda _: bar.advance(), range(40))
    assert ("growing" in sys.stderr.getvalue()) == shown
    assert capsys.readouterr().out == ""
